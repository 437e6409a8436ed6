"""The course of a run: its steps, its memory, its files and its end."""

import contextlib
import json
import signal
import sys
import uuid
from pathlib import Path

import pytest

from checks import side_by_side
from rig import WAITLINE, line_of, program, scenario, until
from slurm import Slurm

SOURCE = "programs/course.c"
LEAKING_SCRIPT = """import time
kept = []
def remember():
    kept.append(bytearray(b"x") * 4_000_000)
while True:
    remember()
    time.sleep(0.04)"""


def course(kind, steps):
    return scenario("course", 2, kind, steps)


def first_of(report):
    return [(one["reason"], one["cause"]["function"], one["causing_ranks"]) for one in report["findings"][:1]]


@pytest.mark.timed
def test_slower_steps_are_named_with_their_code_and_another_phase_is_not(rig):
    steps = {"slows": 190, "phases": 280}
    reports = side_by_side(rig, lambda own, kind: own.watch(course(kind, steps[kind]))[1], list(steps))
    assert (first_of(reports["slows"]), first_of(reports["phases"])) == ([("slowing_down", "search_history", [1])], [])
    assert (reports["slows"]["steps"]["count"], reports["phases"]["steps"]["count"]) == (190, 80)
    assert reports["slows"]["findings"][0]["saving_seconds"] == pytest.approx(3.5, rel=0.25)


def test_an_earlier_run_foretells_the_end_and_a_killed_waitline_leaves_its_report(rig):
    (rig.folder / "job.sh").write_text(" ".join(course("steady", "$STEPS")))
    assert rig.watch(["sh", "job.sh"], environment={"STEPS": "30"})[1]["steps"]["count"] == 30
    earlier = rig.report()
    (rig.folder / "report.json").write_text(json.dumps(earlier | {"steps": {"count": 10**5}}))
    job = rig.start_watch(["sh", "job.sh"], environment={"STEPS": str(10**5)})
    report = until(lambda: (found := rig.report_on_disk())["job"]["state"] == "running" and found["steps"] and found)
    job.kill_session()
    steps = report["steps"]
    assert (steps["planned"], steps["ends_at_seconds"] > 10**5 * 0.01) == (10**5, True)
    assert rig.report_on_disk()["job"]["state"] == "running"


def test_a_job_that_will_pass_its_time_limit_is_warned_and_then_explained(rig):
    limit = {"SLURM_JOB_START_TIME": "1000", "SLURM_JOB_END_TIME": "4600"}
    job = rig.start_watch(course("steady", 10**6), "--steps", 10**6, environment=limit)
    warning = rig.web.finding_when(lambda finding: finding["reason"] == "past_time_limit")
    assert "of 1000000 steps" in warning["summary"]
    job.send_signal(signal.SIGTERM)
    job.finish(None)
    assert rig.report()["findings"][0]["summary"].startswith("The job was ended at its time limit of 60 min.")


def test_the_line_that_keeps_memory_is_named_and_not_the_one_that_gives_it_back(rig):
    rig.start_watch(course("leaks", 10**4))
    finding = rig.web.finding_when(lambda one: one["reason"] == "growing_memory" and one["cause"]["line"])
    assert finding["cause"]["line"] == line_of(SOURCE, "void keep_snapshot")


@pytest.mark.slow
def test_memory_that_is_given_back_is_no_finding(rig):
    _, report = rig.watch(course("scratch", 700))
    assert (report["findings"], report["minor_findings"]) == ([], [])
    assert all(6e6 < peak < 6e7 for peak in report["memory"]["peak_bytes_by_rank"])


@pytest.mark.slow
def test_the_line_of_python_that_keeps_memory_is_named(rig):
    rig.start_watch([sys.executable, "-c", f"exec(compile({LEAKING_SCRIPT!r}, 'leak.py', 'exec'))"])
    finding = rig.web.finding_when(lambda one: one["reason"] == "growing_memory" and one["cause"]["line"])
    assert (finding["cause"]["function"], finding["cause"]["line"]) == ("remember", 4)


def test_the_rank_that_crashes_is_named_and_not_those_that_the_launcher_ends(rig, mpi):
    rig.start_watch(scenario("course", 3, "crashes", 100, mpi=mpi)).finish(None)
    first = rig.report()["findings"][0]
    assert (first["reason"], first["causing_ranks"], "signal 11" in first["summary"]) == ("crashed", [1], True)


def test_a_script_that_fails_names_the_process_that_was_killed(rig):
    (rig.folder / "work.py").write_text("import os, time\ntime.sleep(1)\nos.kill(os.getpid(), 9)")
    first = rig.watch(["sh", "-c", f"{sys.executable} work.py; exit $?"], status=137)[1]["findings"][0]
    assert first["summary"].startswith("A child process, work.py, was killed by signal 9")
    assert first["cause"]["line"] in (2, 3)


@pytest.mark.timed
@pytest.mark.parametrize(
    ("kind", "reason", "function", "path"),
    [
        ("tiny_writes", "small_io", "write_cell", "/cells.*"),
        pytest.param("tiny_files", "small_io", "write_frame", "/frame-*-*.txt", marks=pytest.mark.slow),
        pytest.param("mpi_io", "all_in_io", "write_field", "MPI)", marks=pytest.mark.slow),
    ],
)
def test_time_in_files_is_input_and_output_even_where_it_does_not_sleep(rig, kind, reason, function, path):
    _, report = rig.watch(course(kind, 170))
    assert first_of(report) == [(reason, function, [0, 1])]
    assert (report["files"][0]["path"].endswith(path), report["files"][0]["where"]["function"]) == (True, function)
    assert report["breakdown"]["io"] > 0.6


@pytest.mark.slow
def test_a_name_whose_memory_is_used_again_at_once_makes_no_file_of_its_own(rig):
    (rig.folder / "out").mkdir()
    script = "for i in range(60000):\n  with open(f'out/r{i}.txt', 'w') as file: file.write(str(i))"
    first, *others = rig.watch([sys.executable, "-c", script])[1]["files"]
    assert first["path"].endswith("/out/r*.txt")
    assert sum(other["seconds"] for other in others) < 0.1 * first["seconds"]


@contextlib.contextmanager
def memory_cgroup(limit):
    """Below this process's own, of either version."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    is_old = "memory" in groups
    folder = Path(f"/sys/fs/cgroup/{'memory' * is_old}/{groups['memory' * is_old]}/waitline-{uuid.uuid4().hex}")
    folder.mkdir()
    try:
        (folder / ("memory.limit_in_bytes" if is_old else "memory.max")).write_text(str(limit))
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', folder / "cgroup.procs"]
    finally:
        until(lambda: folder.rmdir() or True)


@pytest.mark.slow
def test_a_kill_by_a_memory_cgroup_is_foretold_and_explained(rig):
    with memory_cgroup(1500 << 20) as within:
        job = rig.start_watch(course("leaks", 10**4), under=within).finish(None)
    killed, growing = rig.report()["findings"][:2]
    assert (killed["reason"], "It ran out of memory" in killed["summary"]) == ("killed", True)
    assert (growing["reason"], growing["cause"]["function"]) == ("growing_memory", "keep_snapshot")
    assert (rig.report()["memory"]["limit_bytes"], "until the limit" in job.err) == (1500 << 20, True)


@pytest.mark.slow
def test_slurms_time_limit_is_foretold_and_explained(rig, nodes):
    command = f"exec {WAITLINE} run --json report.json --steps 100000 srun {program(SOURCE)} steady 100000"
    _, output = Slurm(rig, nodes).batch(command, "--time=1", succeeds=False)
    assert "after its time limit" in output
    assert rig.report()["findings"][0]["summary"].startswith("The job was ended at its time limit of 60 s.")


@pytest.mark.slow
def test_what_was_asked_of_slurm_and_not_used_is_shown(rig, nodes):
    command = f"{WAITLINE} run --json report.json srun {program(SOURCE)} steady 300"
    slurm = Slurm(rig, nodes)
    slurm.batch(command, "--time=4:00:00", "--cpus-per-task=2", "--mem=4000M")
    fitting = ["--ntasks-per-node=1 --cpus-per-task=1", "--mem=100M", "--time=0:02:00"]
    assert rig.report()["allocation"]["fitting"] == [f"#SBATCH {option}" for option in fitting]
