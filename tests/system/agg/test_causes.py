"""Causes that are easily taken for others."""

import pytest

from checks import assert_nothing_lost, assert_same_waits, slow, wait_of
from rig import Service, scenario

# With a single copy, one side can move the message alone.
NO_SINGLE_COPY = {"OMPI_MCA_btl_vader_single_copy_mechanism": "none"}


@pytest.mark.timed
@pytest.mark.parametrize("call", ["isend", *slow("irecv")])
def test_a_message_that_stands_still_is_blamed_on_the_code_that_kept_its_rank_out_of_mpi(rig, call):
    command = scenario("causes", 2, call)
    _, report = rig.watch(command, "--otf2", "archive", "--aggregators", 2, environment=NO_SINGLE_COPY)
    assert_nothing_lost(report)
    [finding] = report["findings"]
    assert (finding["reason"], finding["causing_ranks"], finding["cause"]["function"]) == (
        "no_progress",
        [0],
        "update_interior",
    )
    assert wait_of(report, "wait_progress", 1) == pytest.approx(30 * 0.040, rel=0.15)
    assert finding["saving_seconds"] == pytest.approx(30 * 0.040, rel=0.2)
    assert report["breakdown"]["mpi_other"] < 0.1
    assert_same_waits(rig.replay("archive"), report)


@pytest.mark.timed
@pytest.mark.parametrize("kind", ["large_frame", "large_frame_asleep"])
@pytest.mark.slow
def test_callers_are_found_beyond_large_frames_and_frame_pointers(rig, kind):
    _, report = rig.watch(scenario("causes", 2, kind, 40))
    assert report["findings"][0]["cause"]["function"] == "refine"
    assert [node["name"] for node in report["call_tree"] if node["depth"] == 0] == ["main"]
    caused = {node["name"]: node["caused_seconds"] for node in report["call_tree"] if node["depth"] == 1}
    assert caused["refine"] > 0.7 * report["findings"][0]["seconds"]
    assert caused["advance"] < 0.15 * caused["refine"]


@pytest.mark.timed
@pytest.mark.parametrize("has_met_aggregator", [False, *slow(True)])
@pytest.mark.slow
def test_a_job_that_runs_while_the_aggregator_is_down_gets_its_function(rig, has_met_aggregator):
    service = Service(rig, collector=has_met_aggregator)
    service.start_job(scenario("late_sender", 2, 1)).finish()
    service.aggregator.terminate()
    service.aggregator.finish()
    if not has_met_aggregator:
        service.start_collector(service.socket)
    service.start_job(scenario("causes", 2, "large_frame_asleep", 130 if has_met_aggregator else 40)).finish()
    service.start_aggregator()
    [finding] = service.web.final_report()["findings"]
    assert (finding["reason"], finding["cause"]["function"]) == ("blocked", "refine")
