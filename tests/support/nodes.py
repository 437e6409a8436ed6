"""Two nodes, which are network namespaces. Under mpirun, the second one's monotonic clock is 1,000 s ahead."""

import json
import shlex
import subprocess
import uuid

from rig import WAITLINE, program, tool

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
            f'#!/bin/sh\nshift\nexec env -i PATH="$PATH" HOME="$HOME" ip netns exec {self.names[1]} '
            'unshare --uts --time --monotonic 1000 --fork sh -c "hostname second && $*"\n'
        )
        remote_shell.chmod(0o755)

    def on(self, node, *command):
        return subprocess.check_output(["ip", "netns", "exec", self.names[node], *command], text=True)

    def processes(self, node):
        return subprocess.run(["ip", "netns", "pids", self.names[node]], capture_output=True, text=True).stdout.split()

    def watch(self, options, *arguments, clock="", in_script=False, mpi="openmpi"):
        shell = str(self.rig.folder / "remote-shell")
        settings = {"OMPI_MCA_plm_rsh_agent": shell, "PRTE_MCA_plm_ssh_agent": shell, "OMPI_MCA_btl": "self,tcp"}
        job = [tool("mpirun", mpi), "--bind-to", "none", "-x", f"WAITLINE_CLOCK={clock}", "--host", ",".join(ADDRESSES)]
        job += [program("programs/across_nodes.c", mpi=mpi), *arguments]
        if in_script:
            (self.rig.folder / "job.sh").write_text(shlex.join(job))
            job = ["sh", "job.sh"]
        watch = [WAITLINE, "run", "--json", "report.json", *options, "--", *job]
        return self.rig.start(
            ["ip", "netns", "exec", self.names[0], *watch], settings | {"OMPI_MCA_oob_tcp_if_include": "wire"}
        )

    def live_report(self):
        def get(path):
            return json.loads(self.on(0, "curl", "-s", "--noproxy", "*", f"http://127.0.0.1:10477/api/v1/jobs{path}"))

        return get("/" + get("")["jobs"][0]["id"])
