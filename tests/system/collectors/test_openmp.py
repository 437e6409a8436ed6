"""What OpenMP threads lose, under GCC's runtime and under LLVM's."""

import json
import os
import re
import subprocess

import pytest

from checks import slow
from rig import ROOT, forbidding, line_of, mpirun, program, self_timed

SOURCE = "programs/teams.c"
LLVM = "-Wl,--no-as-needed,-l:libomp.so.5,--as-needed"
RUNTIMES = pytest.mark.parametrize("runtime", [(), (LLVM,)], ids=["gcc", "llvm"])
# Spinning threads would crowd this machine.
PASSIVE = {"OMP_WAIT_POLICY": "passive"}


def teams(*flags):
    return program(SOURCE, "-fopenmp", *flags)


def total(report, metric):
    return report["metrics"][metric]["total"]


@RUNTIMES
@pytest.mark.parametrize(
    ("kind", "metric", "reason", "function"),
    [
        ("loop", "wait_omp_barrier", "uneven_threads", "relax"),
        ("lopsided", "wait_omp_barrier", "uneven_threads", "relax"),
        ("critical", "wait_omp_lock", "lock", "deposit"),
        ("serial", "omp_idle", "serial", "sort_cells"),
    ],
)
@pytest.mark.timed
def test_a_loss_is_measured_and_its_code_named(rig, runtime, kind, metric, reason, function):
    job, report = rig.watch(mpirun(1, teams(*runtime), kind, 30), environment=PASSIVE)
    planted = self_timed(job.out)
    assert total(report, metric) == pytest.approx(planted[metric], rel=0.1)
    [finding] = report["findings"]
    assert (finding["reason"], finding["cause"]["function"]) == (reason, function)
    assert finding["cause"]["line"] == line_of(SOURCE, f"SLEEPS({function})")
    assert finding["saving_seconds"] == pytest.approx(sum(planted.values()) / 2, rel=0.2)
    lost = sum(planted.values()) / (2 * report["useful_seconds"][0])
    assert report["efficiency"]["threads"] == pytest.approx(1 - lost, abs=0.05)
    assert sum(report["breakdown"].values()) == pytest.approx(1)
    assert report["complete"]


@pytest.mark.parametrize("runtime", [(), pytest.param((LLVM,), marks=pytest.mark.slow)], ids=["gcc", "llvm"])
@pytest.mark.parametrize(
    ("kind", "steps", "function", "efficiency", "words"),
    [
        ("depend", 50, "deposit", 0.5, "one after another"),
        ("copy", 30, "sort_cells", 7 / 12, "more work than the rest"),
        ("narrow", 30, "relax", 3 / 8, "with a smaller team"),
    ],
)
@pytest.mark.timed
@pytest.mark.slow
def test_rarer_waits_are_no_computing(rig, runtime, kind, steps, function, efficiency, words):
    _, report = rig.watch(mpirun(1, teams(*runtime), kind, steps), environment=PASSIVE)
    finding = report["findings"][0]
    assert (finding["cause"]["function"], words in finding["summary"]) == (function, True)
    assert report["efficiency"]["overall"] == pytest.approx(efficiency, abs=0.1)


@pytest.mark.timed
@pytest.mark.slow
def test_a_dynamic_loop_is_told_of_its_long_iteration(rig):
    [finding] = rig.watch(mpirun(1, teams(), "long", 40), environment=PASSIVE)[1]["findings"]
    assert (finding["cause"]["function"], "schedule(dynamic)" in finding["advice"]) == ("relax", False)


@pytest.mark.timed
@pytest.mark.slow
def test_one_wide_region_does_not_make_the_later_ones_serial(rig):
    _, report = rig.watch(mpirun(1, teams(), "once_wide", 20), environment=PASSIVE)
    assert (report["findings"], report["job"]["threads"]) == ([], 2)
    assert report["efficiency"]["threads"] > 0.9


@pytest.mark.timed
def test_a_rank_that_waits_for_anothers_thread_is_told_of_its_function(rig):
    _, report = rig.watch(mpirun(2, teams(), "far"), environment=PASSIVE)
    [finding] = report["findings"]
    assert (finding["reason"], finding["causing_ranks"], finding["cause"]["function"]) == (
        "uneven_threads",
        [1],
        "relax",
    )
    assert 0 in finding["waiting_ranks"]
    [thread] = finding["cause"]["threads"]
    assert f"thread {thread} of rank 1 had more work than the rest of its team" in finding["summary"]


@pytest.mark.timed
def test_a_spinning_thread_waits_and_a_program_without_mpi_is_a_job(rig):
    job, report = rig.watch(
        [teams("-DALONE", "-Wl,--as-needed"), "lock", 30], environment={"OMP_WAIT_POLICY": "active"}
    )
    assert (report["job"]["ranks"], report["job"]["threads"], report["job"]["state"]) == (1, 2, "finished")
    assert total(report, "wait_omp_lock") == pytest.approx(self_timed(job.out)["wait_omp_lock"], rel=0.1)
    assert report["breakdown"]["computing"] < 0.15
    assert report["profile"][0]["function"] == "deposit"


@pytest.mark.timed
@pytest.mark.parametrize("has_mpi", [False, *slow(True)])
def test_a_team_is_idle_before_its_first_region_and_only_one_thread_sleeps(rig, has_mpi):
    command = mpirun(1, teams()) if has_mpi else [teams("-DALONE", "-Wl,--as-needed")]
    _, report = rig.watch([*command, "crunch", 40, 1500], environment=PASSIVE)
    half_of_start = pytest.approx(0.75 / report["job"]["elapsed_seconds"], abs=0.06)
    assert (report["breakdown"]["blocked"], report["breakdown"]["threads_idle"]) == (half_of_start, half_of_start)
    assert report["verdict"]["text"].startswith("The threads were idle or waiting for")
    early = round(0.75 / report["history"]["interval_seconds"])
    for part in ("blocked", "threads_idle"):
        assert report["history"]["breakdown"][part][early] == pytest.approx(0.5, abs=0.1)


@pytest.mark.timed
@pytest.mark.parametrize("has_mpi", [False, *slow(True)])
def test_serial_code_before_the_first_region_is_named(rig, has_mpi):
    command = mpirun(1, teams()) if has_mpi else [teams("-DALONE", "-Wl,--as-needed")]
    _, report = rig.watch([*command, "even", 60, 0, 2000], environment=PASSIVE)
    finding = report["findings"][0]
    assert (finding["reason"], finding["cause"]["function"]) == ("serial", "read_mesh")
    assert (finding["seconds"], finding["saving_seconds"]) == pytest.approx((1, 1), abs=0.35)
    [(began, ended)] = finding["spells"]
    assert ended - began > 1.8


@pytest.mark.timed
@pytest.mark.slow
def test_serial_code_is_found_beside_a_hog(rig):
    for cpu in (0, 1):
        rig.start(["taskset", "-c", cpu, "sha256sum", "/dev/zero"])
    command = ["taskset", "-c", "0,1", teams("-DALONE", "-Wl,--as-needed"), "crunch_alone", 100]
    findings = rig.watch(command, environment=PASSIVE)[1]["findings"]
    assert ("serial", "crunch") in [(one["reason"], one["cause"]["function"]) for one in findings]


@pytest.mark.timed
def test_fortran(rig):
    _, report = rig.watch([program("programs/teams.F90", "-fopenmp", "-Wl,--as-needed")], environment=PASSIVE)
    assert report["metrics"]["wait_omp_barrier"]["by_region"]["omp barrier"] == pytest.approx(1, rel=0.15)
    assert total(report, "wait_omp_lock") == pytest.approx(0.2, rel=0.25)


@pytest.mark.timed
def test_even_threads_get_no_finding(rig):
    _, report = rig.watch(mpirun(1, teams(), "even", 200), environment=PASSIVE)
    assert (report["findings"], report["notes"]) == ([], [])
    assert report["efficiency"]["threads"] > 0.9


@pytest.mark.timed
@pytest.mark.parametrize("binder", ["--map-by slot:PE=2", *slow("taskset")])
def test_threads_bound_to_one_core_are_one_finding_with_the_option_that_binds_them(rig, binder):
    command = mpirun(1, "taskset", "-c", min(os.sched_getaffinity(0)), teams(), "crunch", 10**6)
    if binder != "taskset":
        command[command.index("none")] = "hwthread"
    job = rig.start_watch(command)
    finding = rig.web.finding_when(lambda finding: finding["placement"] and finding["seconds"] > 1)
    assert "2 threads are bound to 1 CPU" in finding["summary"]
    assert (binder in finding["advice"], "--bind-to none" in finding["advice"]) == (True, binder != "taskset")
    assert len(rig.web.report()["findings"]) == 1
    job.kill_session()


@RUNTIMES
@pytest.mark.parametrize(
    ("kind", "note"),
    [("tasks", "OpenMP tasks"), ("nested", "Nested"), ("elsewhere", "another thread"), ("short", None)],
)
def test_other_constructs_run_unharmed_and_are_noted(rig, runtime, kind, note):
    _, report = rig.watch(mpirun(1, teams(*runtime), kind, 10), environment=PASSIVE)
    assert [note in text for text in report["notes"]] == ([True] if note else [])
    assert report["events"]["analysed"] < 20
    assert kind != "tasks" or total(report, "wait_omp_barrier") == 0


@pytest.mark.parametrize("way", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_a_users_own_tool_keeps_working(rig, way):
    tool = program("programs/openmp_tool.c", "-shared", "-fPIC", "-Wl,--as-needed")
    job, report = rig.watch(mpirun(1, teams(LLVM), "even", 20), environment=PASSIVE | {way: tool})
    assert "the tool runs" in job.out
    assert re.search("has another tool", " ".join(report["notes"]))


@pytest.fixture
def script_with_library(rig):
    library = rig.folder / "libteams.so"
    command = ["gcc", "-g", "-O1", "-fopenmp", "-shared", "-fPIC", "-DALONE", ROOT / "tests" / SOURCE, "-o", library]
    subprocess.run(command, check=True)
    return f"from ctypes import *; run = CDLL('{library}').main; {{}}; run(3, (c_char_p * 3)(b'', b'uneven', b'10'))"


def test_a_library_that_a_rank_loads_is_watched_from_its_next_mpi_call(rig, script_with_library):
    script = "from mpi4py import MPI; " + script_with_library.format("MPI.COMM_WORLD.Barrier()")
    job, report = rig.watch(mpirun(1, "/usr/bin/python3", "-c", script), environment=PASSIVE)
    assert total(report, "wait_omp_barrier") == pytest.approx(self_timed(job.out)["wait_omp_barrier"], rel=0.2)


def test_a_script_that_loads_an_openmp_library_gets_one_report(rig, script_with_library):
    rig.watch(["/usr/bin/python3", "-c", script_with_library.format("pass")], environment=PASSIVE)
    assert [json.loads(file.read_text())["job"]["type"] for file in rig.folder.glob("report*.json")] == ["python"]


@pytest.mark.timed
@pytest.mark.slow
def test_a_script_has_its_threads_finding_in_its_one_report(rig, script_with_library):
    script = "import time; time.sleep(0.3); " + script_with_library.format("pass").replace("b'10'", "b'30'")
    _, report = rig.watch(["/usr/bin/python3", "-c", script], environment=PASSIVE | {"LD_PRELOAD": "libomp.so.5"})
    assert (report["job"]["type"], report["findings"][0]["reason"]) == ("python", "uneven_threads")
    assert list(rig.folder.glob("report-*")) == []


def test_without_sampling_the_waits_are_measured_and_the_report_says_what_is_missing(rig):
    under = forbidding("perf", "ptrace")
    job = rig.start_watch(mpirun(1, teams(), "uneven", 10), environment=PASSIVE, under=under).finish()
    assert "stacks cannot be sampled" in rig.report()["profile_caveat"]
    assert total(rig.report(), "wait_omp_barrier") == pytest.approx(self_timed(job.out)["wait_omp_barrier"], rel=0.2)


def test_a_program_without_mpi_hears_nothing_of_mpi(rig):
    command = [teams("-DALONE", "-Wl,--as-needed"), "even", 1]
    job, report = rig.watch(command, "--otf2", rig.folder / "trace", environment=PASSIVE)
    assert (report["job"]["type"], report["notes"], report["profile_caveat"]) == ("program", [], "")
    assert [line for line in job.err.splitlines() if "MPI" in line and "no archive" not in line] == []
    assert "it has no archive, since it made no MPI call" in job.err
