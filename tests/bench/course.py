"""Whether real applications' steps are their own, and how well their end is foretold at a fifth of the run."""

import shutil

from applications import prepare_water
from measure import Figure
from rig import ROOT, mpirun, until

RUNS = 2
FOAM_CASE = "/usr/share/doc/openfoam-examples/examples/incompressible/pisoFoam/LES/pitzDaily"
FOAM_HALVES = "FoamFile{version 2.0; format ascii; class dictionary; object decomposeParDict;} numberOfSubdomains 2; method simple; coeffs{n (2 1 1);}"
ENVIRONMENT = {"WM_PROJECT_DIR": "/usr/share/openfoam", "OMP_NUM_THREADS": "1", "GMX_MAXBACKUP": "-1"}


def lammps(_, steps):
    script = ROOT / "examples/unbalanced.lammps"
    return mpirun(
        2, "lmp", "-in", script, "-log", "none", "-var", "length", 32, "-var", "steps", steps, "-var", "seconds", 600
    )


def gromacs(rig, steps):
    prepare_water(rig)
    return mpirun(2, "gmx_mpi", "mdrun", "-nsteps", steps, "-pin", "off", "-notunepme", "-noconfout")


def openfoam(rig, steps):
    shutil.copytree(FOAM_CASE, rig.folder, dirs_exist_ok=True)
    (rig.folder / "system/decomposeParDict").write_text(FOAM_HALVES)
    with (rig.folder / "system/controlDict").open("a") as controls:
        controls.write(f"\ndeltaT 1e-5;\nendTime {steps}e-5;\n#remove functions\n")
    for tool in ("blockMesh", "decomposePar"):
        rig.start([tool], ENVIRONMENT).finish()
    return mpirun(2, "pisoFoam", "-parallel")


def error_of_forecast(rig, command, count):
    job = rig.start_watch(command, "--steps", count, environment=ENVIRONMENT)
    # Asking often would slow the very steps from which the end is foretold.
    early = until(lambda: (steps := rig.web.report()["steps"]) and steps["count"] >= count / 5 and steps, pause=0.5)
    job.finish()
    report = rig.report()
    # GROMACS has a turn for ten steps, and its load balancing may add a few.
    assert abs(report["steps"]["count"] / count - 1) < 0.03
    assert {one["reason"] for one in report["findings"]}.isdisjoint({"slowing_down", "growing_memory"})
    return early["ends_at_seconds"] / report["steps"]["over_time"][-1][0] - 1


def forecasts(rig):
    # Each run takes about a minute. In a few seconds, an application has not left its start behind.
    for application, steps, count in ((lammps, 7000, 7000), (gromacs, 6000, 601), (openfoam, 2000, 2000)):
        command = application(rig, steps)
        errors = [error_of_forecast(rig, command, count) for _ in range(RUNS)]
        detail = f"{count} steps for its {steps}; errors {', '.join(f'{error:+.2f}' for error in errors)}"
        yield Figure(f"error_of_end_of_{application.__name__}", max(map(abs, errors)), 0.1, detail)
