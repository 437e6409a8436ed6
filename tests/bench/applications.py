"""What watching costs real applications."""

import os
import time
from pathlib import Path

from measure import Figure, interleaved
from rig import ROOT, mpirun

WATER = {
    "topol.top": '#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n[system]\nwater\n[molecules]\n',
    "grompp.mdp": "nsteps = 1000\ndt = 0.001\ncoulombtype = PME\ngen-vel = yes\ngen-seed = 1\n",
}


def run(rig, command, is_watched):
    """The seconds from start to report, and the first process's CPU time over its children's."""
    began = time.monotonic()
    job = rig.start_watch(command) if is_watched else rig.start(command)
    os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
    took = time.monotonic() - began
    ticks = [int(field) for field in Path(f"/proc/{job.pid}/stat").read_text().rpartition(")")[2].split()[11:15]]
    job.finish()
    assert not is_watched or rig.report()["complete"]
    return took, sum(ticks[:2]) / sum(ticks[2:])


def wall_time(rig, name, command):
    times = interleaved(7, plain=lambda: run(rig, command, False)[0], watched=lambda: run(rig, command, True)[0])
    detail = "; ".join(
        f"{kind} {times[kind]:.2f} s, from {min(one[kind] for one in times.samples):.2f} to {max(one[kind] for one in times.samples):.2f}"
        for kind in ("watched", "plain")
    )
    return Figure(f"wall_time_of_{name}", times.ratio("watched", "plain"), None, detail)


def lammps(rig):
    # A shorter box than the demo's makes more calls a second.
    command = mpirun(4, "lmp", "-in", ROOT / "examples/unbalanced.lammps", "-log", "none", "-var", "length", 32)
    share = interleaved(3, share=lambda: run(rig, command, True)[1])["share"]
    assert "PairLJCut" in rig.report()["findings"][0]["cause"]["function"]
    yield Figure("own_cpu_vs_lammps", share, 0.005, "the demo, from start to report")
    yield wall_time(rig, "lammps", [*command, "-var", "steps", "250"])


def prepare_water(rig):
    for name, text in WATER.items():
        (rig.folder / name).write_text(text)
    rig.start(["gmx", "solvate", "-cs", "spc216.gro", "-box", 5, "-o", "conf.gro", "-p", "topol.top"]).finish()
    rig.start(["gmx", "grompp", "-maxwarn", 5]).finish()


def gromacs(rig):
    prepare_water(rig)
    command = mpirun(1, "-x", "OMP_NUM_THREADS=2", "gmx_mpi", "mdrun", "-pin", "off", "-notunepme", "-noconfout")
    yield wall_time(rig, "threaded_gromacs", command)
    assert rig.report()["job"]["threads"] == 2
