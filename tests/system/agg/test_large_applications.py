"""Debian's GROMACS and Quantum ESPRESSO give the same results watched as unwatched."""

import itertools
import re
from pathlib import Path

import pytest

from checks import assert_nothing_lost
from rig import mpirun

pytestmark = pytest.mark.slow


def test_gromacs(rig):
    places = list(itertools.product(range(12), repeat=3))
    atoms = [
        f"{number:5}AR      AR{number:5}{0.38 * x + 0.01 * (number % 3):8.3f}{0.38 * y:8.3f}{0.38 * z:8.3f}"
        for number, (x, y, z) in enumerate(places, 1)
    ]
    (rig.folder / "conf.gro").write_text("\n".join(["argon", str(len(atoms)), *atoms, "4.56 4.56 4.56\n"]))
    (rig.folder / "topol.top").write_text(
        "[defaults]\n1 2\n[atomtypes]\nAR 39.948 0 A 0.34 0.99\n[moleculetype]\nAR 1\n[atoms]\n1 AR 1 AR AR 1 0\n"
        f"[system]\nargon\n[molecules]\nAR {len(atoms)}\n"
    )
    (rig.folder / "grompp.mdp").write_text("nsteps = 500\ndt = 0.002\ngen-vel = yes\ngen-temp = 90\ngen-seed = 1\n")
    rig.start(["gmx", "grompp", "-maxwarn", 5]).finish()

    def command(name):
        return mpirun(4, "gmx_mpi", "mdrun", "-ntomp", 1, "-dlb", "no", "-reprod", "-pin", "off", "-c", name)

    _, report = rig.watch(command("watched.gro"))
    rig.start(command("plain.gro")).finish()
    assert (rig.folder / "watched.gro").read_text() == (rig.folder / "plain.gro").read_text()
    assert_nothing_lost(report)
    assert report["traffic"]["messages"] > 1000

    _, hybrid = rig.watch(
        mpirun(1, "gmx_mpi", "mdrun", "-ntomp", 2, "-pin", "off"), environment={"OMP_NUM_THREADS": "2"}
    )
    assert (hybrid["job"]["threads"], hybrid["notes"]) == (2, [])
    assert hybrid["metrics"]["wait_omp_barrier"]["total"] > 0
    assert 0 < hybrid["efficiency"]["threads"] < 1


def test_quantum_espresso(rig):
    potential = min(Path("/usr/share/espresso/pseudo").glob("Si.pz-vbc*"))
    (rig.folder / "si.in").write_text(
        f"&control\npseudo_dir='{potential.parent}'\n/\n&system\nibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc=16\n/\n"
        f"&electrons\n/\nATOMIC_SPECIES\nSi 28.086 {potential.name}\nATOMIC_POSITIONS alat\nSi 0 0 0\nSi 0.25 0.25 0.25\n"
        "K_POINTS automatic\n3 3 3 1 1 1\n"
    )
    command = mpirun(2, "pw.x", "-in", "si.in")
    watched, report = rig.watch(command)
    energies = [re.findall(r"total energy += +(\S+)", job.out) for job in (watched, rig.start(command).finish())]
    assert energies[0] == energies[1] != []
    assert_nothing_lost(report)
