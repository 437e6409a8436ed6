"""One job over two nodes."""

import pytest

from checks import assert_nothing_lost
from rig import self_timed, until


@pytest.mark.parametrize(("aggregators", "clock"), [(1, "monotonic"), (2, "")])
@pytest.mark.timed
def test_a_wait_across_nodes_is_right_within_two_milliseconds(rig, nodes, aggregators, clock):
    timed = self_timed(nodes.watch(["--aggregators", aggregators], clock=clock).finish().out)
    report = rig.report()
    assert timed["second_clock"] - timed["first_clock"] == pytest.approx(1000, abs=5)
    assert_nothing_lost(report)
    assert timed["MPI_Recv"] > 1
    assert report["metrics"]["late_sender"]["by_region"]["MPI_Recv"] == pytest.approx(timed["MPI_Recv"], abs=0.002)
    assert [node["ranks"] for node in report["nodes"]] == [[0], [1]]
    assert report["nodes"][1]["name"] == "second"
    assert 0 < report["nodes"][1]["clock_uncertainty_seconds"] < 0.002
    assert until(lambda: not nodes.processes(0) + nodes.processes(1))


@pytest.mark.timed
@pytest.mark.slow
def test_a_cut_link_is_reported_and_loses_nothing(rig, nodes):
    job = nodes.watch(["--aggregators", 2], "go-on")
    until(lambda: "live at" in job.err and nodes.live_report()["traffic"]["messages"] > 10)
    listeners = [line.split()[3] for line in nodes.on(0, "ss", "-Hltnp").splitlines() if '"waitline"' in line]
    ports = ", ".join(address.rpartition(":")[2] for address in listeners)
    nodes.on(
        1,
        "nft",
        f"add table ip cut; add chain ip cut out {{ type filter hook output priority 0; tcp dport {{ {ports} }} drop; }}",
    )
    assert "on second has been silent" in until(lambda: nodes.live_report()["notes"][0], pause=0.2)
    nodes.on(1, "nft", "delete table ip cut")
    until(lambda: nodes.live_report()["complete"], pause=0.2)
    rig.tell("stop")
    timed = self_timed(job.finish().out)
    assert_nothing_lost(rig.report())
    assert rig.report()["traffic"]["messages"] == timed["messages"]


def test_ranks_on_a_node_that_was_left_out_are_named(rig, nodes):
    nodes.watch(["--nodes", "one"]).finish()
    assert rig.report()["job"]["unseen_ranks"] == [1]
    assert "--nodes many" in rig.report()["notes"][-1]


def test_a_launcher_in_a_script_is_followed(rig, nodes):
    nodes.watch([], in_script=True).finish()
    assert_nothing_lost(rig.report())
