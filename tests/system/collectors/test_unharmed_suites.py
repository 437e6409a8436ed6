"""Other people's tests end the same alone, under a dormant probe and watched. docs/limits.md has their numbers."""

import collections
import concurrent.futures
import os
import re
import subprocess
import uuid

import pytest

import suites
from modes import start_in_mode
from rig import Rig

pytestmark = pytest.mark.slow

# Each has the fewest tests that must pass alone, so that a suite which no longer builds cannot pass for harmless.
SUITES = {
    "libgomp-c": (250, lambda: suites.libgomp("gcc", "libgomp.c/*.c", "libgomp.c-c++-common/*.c")),
    "libgomp-fortran": (250, lambda: suites.libgomp("gfortran", "libgomp.fortran/*.[fF]*")),
    "mpich-c": (120, lambda: suites.mpich_tests("pt2pt", "coll", "comm")),
    "mpich-threads": (20, lambda: suites.mpich_tests("threads/pt2pt", "threads/comm")),
    "mpich-fortran": (60, lambda: suites.mpich_tests("f*/pt2pt", "f*/coll", "f*/comm")),
    "mpi4py-openmpi": (40, lambda: suites.mpi4py_tests("openmpi")),
    "mpi4py-mpich5": (40, lambda: suites.mpi4py_tests("mpich5")),
    "cpython": (6, suites.cpython_tests),
    "glibc": (80, suites.glibc_tests),
}
# A test that differs runs alone so many more times. If it differs there too, it is not steady enough to tell.
REPEATS = 5


def result_of(case, mode, rig):
    """The status, and the verdicts in any order, since ranks print at once."""
    for log in rig.folder.glob("rank.*.log"):
        log.unlink()
    job = start_in_mode(rig, mode, case.command, case.environment)
    try:
        job.wait(case.seconds * (1 if mode == "alone" else 10))
    except subprocess.TimeoutExpired:
        return "too slow", []
    finally:
        job.kill_session()
    output = "\n".join(file.read_text(errors="replace") for file in [*job.files, *rig.folder.glob("rank.*.log")])
    return job.returncode, sorted(re.findall(case.verdicts, output))


def judge(case, folder):
    """Returns the outcome, and how many tests it stands for."""
    folder.mkdir()
    with Rig(folder) as rig:
        if case.build and rig.start(case.build).wait() != 0:
            return "does not build", 1
        alone = result_of(case, "alone", rig)
        counts = [int(verdict.split()[1]) for verdict in alone[1] if verdict.startswith("Ran ")]
        # A module with some failures still has a verdict for each of its tests.
        if alone[0] != 0 and not counts:
            return "fails or is slow alone", 1
        results = {mode: result_of(case, mode, rig) for mode in ("dormant", "watched")}
        others = {mode: result for mode, result in results.items() if result != alone}
        if not others:
            return "same", max(counts, default=1)
        if any(result_of(case, "alone", rig) != alone for _ in range(REPEATS)):
            return "unsteady alone", 1
        return f"DIFFERS: {case.name} in {folder}: alone {alone}, {others}", 1


@pytest.mark.parametrize("suite", SUITES)
def test_a_suite_shows_no_difference(suite, tmp_path, capsys):
    fewest, list_cases = SUITES[suite]
    # MPI tests take all cores each, and CPython's mostly sleep.
    workers = {"cpython": 3}.get(suite, 1 if suite.startswith("mpi") else os.cpu_count())
    with concurrent.futures.ThreadPoolExecutor(workers) as pool:
        outcomes = list(pool.map(lambda case: judge(case, tmp_path / uuid.uuid4().hex[:8]), list_cases()))
    programs = collections.Counter(outcome for outcome, _ in outcomes)
    tests = sum(count for outcome, count in outcomes if outcome == "same")
    with capsys.disabled():
        print(f"\n{suite}: {tests} tests are the same; programs: {dict(programs)}")
    assert [outcome for outcome in programs if outcome.startswith("DIFFERS")] == []
    assert programs["same"] >= fewest
