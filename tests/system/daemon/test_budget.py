"""A job whose calls would cost more than the budget is analysed in stretches."""

import pytest

from rig import WAITLINE, Service, scenario, self_timed

MOST_SECONDS_AROUND_A_CALL = 200e-9


def assert_estimates_hold(report, output):
    own = self_timed(output)
    first = report["findings"][0]
    assert (first["cause"]["function"], first["causing_ranks"]) == ("refine", [1])
    assert first["seconds"] == pytest.approx(own["waited"], rel=0.25)
    assert report["metrics"]["wait_nxn"]["total"] == pytest.approx(own["waited"], rel=0.25)
    assert report["traffic"]["messages"] == pytest.approx(own["messages"], rel=0.25)
    # The program's own timing of a call lies around the probe's, which counts what lies between as useful.
    assert 0 < (report["useful_seconds"][1] - own["useful"]) / (own["messages"] / 2) < MOST_SECONDS_AROUND_A_CALL
    profile = {entry["function"]: entry["seconds"] for entry in report["profile"]}
    assert profile["refine"] == pytest.approx(profile["relax"], rel=0.2)
    assert profile["refine"] + profile["relax"] > 0.75 * sum(report["useful_seconds"])
    assert f"analysed in {100 * report['job']['analysed_share']:.0f} % of its time" in report["notes"][-1]
    assert report["steps"] is None


@pytest.mark.timed
def test_a_service_pauses_a_flood_and_estimates_the_pause(rig):
    service = Service(rig)
    job = service.start_job(scenario("chatter", 2, 8)).finish()
    report = service.web.final_report()
    assert 0.4 < report["job"]["analysed_share"] < 0.8
    assert_estimates_hold(report, job.out)


@pytest.mark.slow
def test_the_nodes_of_a_flood_pause_together_and_its_finding_holds_throughout(rig):
    service = Service(rig, "--whole-up-to", 0, "--budget", 0.03, aggregators=2)
    service.start_collector(other := f"{service.socket}-b", "--node", "b")
    first, program = scenario("chatter", 1, 60), scenario("chatter", 1, 60)[-2:]
    job = service.start_job([*first, ":", "-n", 1, "env", f"WAITLINE_SOCKET={other}", *program]).finish()
    report = service.web.final_report()
    assert len(report["nodes"]) == 2
    assert report["job"]["analysed_share"] < 0.5
    assert_estimates_hold(report, job.out)
    assert len(report["findings"][0]["spells"]) == 1
    assert report["events"]["unmatched"] < 100


@pytest.mark.slow
@pytest.mark.parametrize("options", [("--budget", 0), ("--otf2", "archives"), None])
def test_every_event_is_kept_where_nobody_has_asked_for_less(rig, options):
    if options:
        service = Service(rig, *options)
        job = service.start_job(scenario("chatter", 2, 8), WAITLINE_RING_RECORDS="4194304").finish()
        report = service.web.final_report()
    else:
        job, report = rig.watch(scenario("chatter", 2, 8), environment={"WAITLINE_RING_RECORDS": "4194304"})
    assert report["job"]["analysed_share"] == 1
    assert report["traffic"]["messages"] == self_timed(job.out)["messages"]


@pytest.mark.parametrize("share", ["2", "2%", "nan", "-1", "0.00001", ""])
def test_a_budget_that_is_no_share_is_refused(rig, share):
    refused = rig.start([WAITLINE, "run", "--budget", share, "--", "true"]).finish(2)
    assert "such as 0.02 for 2 %" in refused.err
