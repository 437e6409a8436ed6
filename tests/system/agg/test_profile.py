"""Where all the time goes, when no rank waits for another."""

import pytest

from rig import scenario, self_timed


@pytest.mark.timed
@pytest.mark.slow
def test_the_profile_and_the_breakdown_have_what_the_program_timed(rig):
    job, report = rig.watch(scenario("all_alike", 1))
    planted, whole = self_timed(job.out), report["useful_seconds"][0]
    own = {entry["function"]: entry["seconds"] for entry in report["profile"]}
    shares = report["breakdown"]
    assert own["integrate"] == pytest.approx(planted["integrate"], rel=0.15)
    assert own["rest"] + own["write_output"] == pytest.approx(planted["rest"] + planted["write_output"], rel=0.1)
    assert own["compress"] > 0
    assert sum(shares.values()) == pytest.approx(1)
    assert shares["computing"] == pytest.approx(planted["integrate"] / whole, abs=0.07)
    assert shares["io"] == pytest.approx(planted["write_output"] / whole, abs=0.1)
    assert report["io"]["written_bytes"] >= 40 << 17

    [finding] = report["findings"]
    assert (finding["reason"], finding["cause"]["function"]) == ("all_in_io", "write_output")
    below_main = {node["name"]: node["seconds"] for node in report["call_tree"] if node["depth"] == 1}
    assert below_main["integrate"] == pytest.approx(own["integrate"], rel=0.2)
    assert "in I/O" in job.err
