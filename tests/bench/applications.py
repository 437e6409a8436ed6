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
    assert not is_watched or rig.report()["events"]["dropped"] == 0
    return took, sum(ticks[:2]) / sum(ticks[2:])


def wall_time(rig, name, command, target=None):
    times = interleaved(7, plain=lambda: run(rig, command, False)[0], watched=lambda: run(rig, command, True)[0])
    detail = "; ".join(
        f"{kind} {times[kind]:.2f} s, from {min(one[kind] for one in times.samples):.2f} to {max(one[kind] for one in times.samples):.2f}"
        for kind in ("watched", "plain")
    )
    return Figure(f"wall_time_of_{name}", times.ratio("watched", "plain"), target, detail)


def lammps(rig):
    # A shorter box than the demo's makes more calls a second.
    command = mpirun(4, "lmp", "-in", ROOT / "examples/unbalanced.lammps", "-log", "none", "-var", "length", 32)
    share = interleaved(3, share=lambda: run(rig, command, True)[1])["share"]
    assert "PairLJCut" in rig.report()["findings"][0]["cause"]["function"]
    yield Figure("own_cpu_vs_lammps", share, 0.004, "the demo, from start to report")
    yield wall_time(rig, "lammps", [*command, "-var", "steps", "250"])


def nwchem(rig):
    """Four water molecules whose integrals stay in memory: a flood of calls from thousands of paths, on all cores."""
    corners = [(x, y) for x in (0, 3) for y in (0, 3)]
    atoms = [f"O {x} {y} 0\nH {x + 0.76} {y + 0.59} 0\nH {x - 0.76} {y + 0.59} 0.1" for x, y in corners]
    blocks = {
        "geometry noautosym noautoz": "\n".join(atoms),
        "basis": "* library 6-311g**",
        "scf": "semidirect memsize 40000000 filesize 0",
    }
    body = "".join(f"{head}\n{text}\nend\n" for head, text in blocks.items())
    (rig.folder / "waters.nw").write_text(f"start waters\nmemory 1200 mb\n{body}task scf\n")
    # Bound, as Open MPI has two ranks by default.
    command = ["mpirun.openmpi", "--oversubscribe", "-n", 2, "nwchem.openmpi", "waters.nw"]
    yield wall_time(rig, "nwchem", command, 1.25)
    assert rig.report()["events"]["analysed"] > 500_000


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
