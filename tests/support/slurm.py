"""Debian's Slurm on the two nodes, with a munge of its own."""

import os
import tempfile
from pathlib import Path

from nodes import ADDRESSES
from rig import until

SETTINGS = """
ClusterName=test
SlurmctldHost=first({addresses[0]})
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
TmpFS={folder}/tmp-%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
MpiDefault=pmix
NodeName=first NodeAddr={addresses[0]} CPUs=2 RealMemory=8000
NodeName=second NodeAddr={addresses[1]} CPUs=2 RealMemory=8000
PartitionName=all Nodes=ALL Default=YES State=UP
"""


class Slurm:
    def __init__(self, rig, nodes, *settings):
        self.rig, self.nodes = rig, nodes
        self.temporary = tempfile.TemporaryDirectory(prefix="slurm-")  # its sockets need short paths
        folder = Path(self.temporary.name)
        folder.chmod(0o755)
        for name in ("state", "tmp-first", "tmp-second", "spool-first", "spool-second"):
            (folder / name).mkdir()
        (folder / "slurm.conf").write_text(
            SETTINGS.format(folder=folder, addresses=ADDRESSES) + "\n".join(settings) + "\n"
        )
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        self.environment = {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "wire",
            "PMIX_MCA_gds": "hash",
        }

        files = [f"--{kind}-file={folder}/{kind}" for kind in ("key", "pid", "seed")]
        rig.start(["munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files])
        until((folder / "munge.socket").exists)
        self.start(0, "slurmctld", "-D")
        for node in (0, 1):
            self.start(node, "slurmd", "-D")
        until(lambda: self.start(0, "sinfo", "-ht", "idle", "-o", "%D").finish(None).out == "2\n", pause=0.5)

    def start(self, node, *command, **environment):
        named = ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', ("first", "second")[node]]
        return self.rig.start(
            ["nsenter", f"--net=/run/netns/{self.nodes.names[node]}", *named, *command], self.environment | environment
        )

    def batch(self, script, *options, succeeds=True, **environment):
        """Runs a script on both nodes. Returns its job's id and output."""
        (self.rig.folder / "job.sh").write_text(f"#!/bin/sh\n{script}\n")
        job = self.start(
            0,
            "sbatch",
            "--parsable",
            "--wait",
            "--nodes=2",
            "--ntasks=2",
            "--job-name=planted",
            "--output=%A.out",
            *options,
            "job.sh",
            **environment,
        )
        number = job.finish(None).out.strip()
        output = (self.rig.folder / f"{number}.out").read_text()
        assert (job.returncode == 0) == succeeds, output
        return number, output
