"""One job over two nodes, which are network namespaces. The second one's monotonic clock is 1,000 s ahead."""

import json
import os
import subprocess
import uuid

import pytest

from checks import assert_nothing_lost
from rig import WAITLINE, program, self_timed, until

ADDRESSES = ("192.0.2.1", "192.0.2.2")


class Nodes:
    def __init__(self, rig):
        self.rig = rig
        self.names = [f"waitline-{uuid.uuid4().hex[:8]}" for _ in ADDRESSES]

    def create(self):
        for name in self.names:
            subprocess.run(["ip", "netns", "add", name], check=True)
        self.on(0, "ip", "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", self.names[1])
        for node, address in enumerate(ADDRESSES):
            self.on(node, "ip", "address", "add", f"{address}/24", "dev", "wire")
            for device in ("lo", "wire"):
                self.on(node, "ip", "link", "set", device, "up")
        remote_shell = self.rig.folder / "remote-shell"
        remote_shell.write_text(
            f'#!/bin/sh\nshift\nexec env -i PATH="$PATH" ip netns exec {self.names[1]} '
            'unshare --uts --time --monotonic 1000 --fork sh -c "hostname second && $*"\n'
        )
        remote_shell.chmod(0o755)

    def on(self, node, *command):
        return subprocess.check_output(["ip", "netns", "exec", self.names[node], *command], text=True)

    def processes(self, node):
        return subprocess.run(["ip", "netns", "pids", self.names[node]], capture_output=True, text=True).stdout.split()

    def watch(self, options, *arguments, clock=""):
        settings = {"OMPI_MCA_plm_rsh_agent": str(self.rig.folder / "remote-shell"), "OMPI_MCA_btl": "self,tcp"}
        job = ["mpirun", "--bind-to", "none", "-x", f"WAITLINE_CLOCK={clock}", "--host", ",".join(ADDRESSES)]
        watch = [WAITLINE, "run", "--json", "report.json", *options, "--", *job, program("programs/across_nodes.c")]
        return self.rig.start(
            ["ip", "netns", "exec", self.names[0], *watch, *arguments],
            settings | {"OMPI_MCA_oob_tcp_if_include": "wire"},
        )

    def live_report(self):
        def get(path):
            return json.loads(self.on(0, "curl", "-s", "--noproxy", "*", f"http://127.0.0.1:10477/api/v1/jobs{path}"))

        return get("/" + get("")["jobs"][0]["id"])


@pytest.fixture
def nodes(rig):
    if subprocess.run(["unshare", "--net", "--time", "true"], capture_output=True).returncode != 0:
        pytest.skip("network and time namespaces need root")
    made = Nodes(rig)
    try:
        made.create()
        yield made
    finally:
        for node, name in enumerate(made.names):
            for process in made.processes(node):
                os.kill(int(process), 9)
            subprocess.run(["ip", "netns", "delete", name], check=False)


@pytest.mark.parametrize(("aggregators", "clock"), [(1, "monotonic"), (2, "")])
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
