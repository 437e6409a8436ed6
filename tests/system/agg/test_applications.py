"""Debian's own builds give the same results watched as unwatched."""

import re
from pathlib import Path

import pytest

from checks import assert_nothing_lost
from rig import ROOT, mpirun


@pytest.mark.timed
def test_lammps(rig):
    script = (ROOT / "examples/unbalanced.lammps").read_text().partition("timer timeout")[0] + "thermo 20\nrun 100\n"
    (rig.folder / "in.lammps").write_text(script)
    command = mpirun(4, "lmp", "-in", "in.lammps", "-log", "none")
    watched, report = rig.watch(command)
    results = [
        re.findall(r"^ +\d+(?: +-?[\d.]+){5} *$", job.out, re.MULTILINE)
        for job in (watched, rig.start(command).finish())
    ]
    assert results[0] == results[1]
    assert len(results[0]) == 6
    assert_nothing_lost(report)
    assert report["useful_seconds"][0] > 3 * report["useful_seconds"][3]


@pytest.mark.timed
@pytest.mark.slow
def test_hpcc(rig):
    # Debian's example input, for a smaller matrix. Containers often leave out /usr/share/doc.
    lines = [
        "",
        "",
        "HPL.out",
        8,
        1,
        400,
        1,
        80,
        0,
        1,
        2,
        2,
        16.0,
        1,
        2,
        1,
        4,
        1,
        2,
        1,
        1,
        1,
        1,
        1,
        1,
        2,
        64,
        0,
        0,
        1,
        8,
        "#",
        0,
        1200,
        0,
        40,
    ]
    (rig.folder / "hpccinf.txt").write_text("".join(f"{line}\n" for line in lines))
    output = Path(rig.folder / "hpccoutf.txt")

    def results():
        summary = dict(re.findall(r"^(\w+)=(\S+)$", output.read_text(), re.MULTILINE))
        output.unlink()
        exact = (
            "Success",
            "HPL_N",
            "HPL_Anorm1",
            "HPL_Xnorm1",
            "HPL_RnormI",
            "MPIRandomAccess_Errors",
            "PTRANS_residual",
        )
        return {name: summary[name] for name in exact}

    _, report = rig.watch(mpirun(4, "hpcc"))
    watched = results()
    rig.start(mpirun(4, "hpcc")).finish()
    assert watched == results()
    assert watched["Success"] == "1"
    assert_nothing_lost(report)
    assert report["traffic"]["messages"] > 10_000


@pytest.mark.slow
def test_the_demo_blames_the_force_computation_until_lammps_balances(rig):
    phases = ["-var", "seconds", 10, "-var", "balanced_seconds", 120]
    job = rig.start_watch(mpirun(4, "lmp", "-in", ROOT / "examples/unbalanced.lammps", "-log", "none", *phases))
    first = rig.web.report_when(lambda report: report["job"]["elapsed_seconds"] > 7)["findings"][0]
    assert "PairLJCut::compute" in first["cause"]["function"]
    assert (first["active"], first["reason"]) == (True, "more_work")
    # Both are overloaded, but the one that happens to share its core delays the others far more.
    assert first["causing_ranks"] in ([0], [1], [0, 1])
    rig.web.finding_when(lambda finding: finding["id"] == first["id"] and not finding["active"], seconds=100)
    assert job.poll() is None
