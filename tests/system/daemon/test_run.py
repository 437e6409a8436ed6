"""`waitline run` leaves a command as it is, and reports on it however it ends."""

import json
import os
import shlex
import shutil
import signal
import subprocess

import pytest

from checks import assert_explains, wait_of
from rig import ROOT, WAITLINE, mpirun, scenario, self_timed, until


def test_input_output_and_status_are_the_commands_own(rig):
    job = rig.start_watch(["sh", "-c", 'cat; echo "$@"; exit 7', "sh", "--json", "--", "a b"], stdin=subprocess.PIPE)
    job.communicate(b"typed\n")
    assert (job.returncode, job.out) == (7, "typed\n--json -- a b\n")


def test_the_command_inherits_no_file_and_no_signal_setting(rig):
    for command in (["ls", "/proc/self/fd"], ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]):
        assert rig.start_watch(command).finish().out == rig.start(command).finish().out


def test_a_launcher_whose_ranks_are_not_seen_is_never_shown_as_healthy(rig):
    job, report = rig.watch(mpirun(1, "no-such-program"), status=None)
    assert "No process got through MPI_Init" in " ".join(job.err.split())
    assert (report["efficiency"]["parallel"], report["complete"]) == (None, False)
    assert "too soon" in rig.watch(["true"])[1]["verdict"]["text"]


def test_a_command_that_dies_of_a_signal_takes_waitline_with_it(rig):
    rig.watch(["sh", "-c", "kill -USR1 $$"], status=-signal.SIGUSR1)


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--", "no-such-program"], 127, "cannot run 'no-such-program'"),
        (["--json", "no/folder/x.json", "--", "touch", "ran"], 125, "no/folder/x.json"),
        (["--listen", "0.0.0.0:1", "--", "touch", "ran"], 125, "not a loopback address"),
        (["--listen", "localhost:http", "--", "touch", "ran"], 2, "needs a port"),
        (["--jsno", "x", "--", "touch", "ran"], 2, "--jsno"),
        ([], 2, "A command to watch"),
    ],
)
def test_bad_usage_names_its_cause_before_the_job_starts(rig, arguments, status, cause):
    assert cause in rig.start([WAITLINE, "run", *arguments]).finish(status).err
    assert not (rig.folder / "ran").exists()


@pytest.mark.parametrize(
    ("ending", "note"),
    [
        ("abort", "MPI_Abort with code 3"),
        ("kill", "MPI_Finalize"),
        pytest.param("skip", "MPI_Finalize", marks=pytest.mark.slow),
    ],
)
@pytest.mark.timed
def test_a_job_that_ends_badly_keeps_its_status_and_gets_its_report(rig, ending, note):
    unwatched = rig.start(scenario("ending", 2, ending)).finish(None)
    job, report = rig.watch(scenario("ending", 2, ending), status=unwatched.returncode)
    assert job.returncode != 0
    assert report["job"]["state"] == "aborted"
    assert note in " ".join(report["notes"])
    assert_explains(wait_of(report, "late_sender", 1), self_timed(job.out)["late_sender"])


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["to the group, as by Ctrl-C", "to waitline alone"])
def test_an_interrupt_reaches_the_job_and_leaves_no_process(rig, send):
    job = rig.start_watch(scenario("ending", 2, "hang"))
    rig.hear("hanging")
    send(job.pid, signal.SIGINT)
    job.finish(None)
    assert until(lambda: not job.session(), seconds=10)
    assert "abort is already in progress" not in job.err.lower()
    assert rig.report()["job"]["state"] == "aborted"


def test_the_job_outlives_a_killed_waitline(rig):
    job = rig.start_watch(scenario("late_sender", 2))
    rig.hear("running")
    job.kill()
    rig.tell("stop")
    assert until(lambda: "late_sender" in job.out and not job.session())


def test_two_runs_at_once_do_not_collide(rig):
    jobs = [
        rig.start([WAITLINE, "run", "--json", f"{ranks}.json", "--", *scenario("late_sender", ranks)])
        for ranks in (2, 3)
    ]
    until(lambda: all("live at" in job.err for job in jobs))
    rig.tell("stop")
    assert len({job.finish().err.splitlines()[0] for job in jobs}) == 2
    for ranks in (2, 3):
        assert json.loads((rig.folder / f"{ranks}.json").read_text())["job"]["ranks_seen"] == ranks


def test_each_job_of_a_script_gets_a_report(rig):
    script = f"{shlex.join(scenario('late_sender', 2, 1))} && {shlex.join(scenario('late_sender', 3, 20))}"
    _, report = rig.watch(["sh", "-c", script])
    assert report["traffic"]["messages"] == 20
    assert json.loads((rig.folder / "report-2.json").read_text())["traffic"]["messages"] == 1


def test_an_installed_copy_works_from_a_folder_with_a_space(rig):
    rig.start(["cmake", "--install", ROOT / "build", "--prefix", rig.folder / "first"]).finish()
    shutil.move(rig.folder / "first", rig.folder / "my tools")
    rig.start(["my tools/bin/waitline", "run", "--json", "report.json", "--", *scenario("late_sender", 2, 1)]).finish()
    assert rig.report()["traffic"]["messages"] == 1


@pytest.mark.slow
def test_a_run_that_was_stopped_misses_no_aggregator(rig):
    job = rig.start_watch(scenario("late_sender", 2))
    rig.web.report_when(lambda report: report["traffic"]["messages"] > 0)
    job.send_signal(signal.SIGSTOP)
    # Longer than a collector waits for an answer.
    rig.start(scenario("late_sender", 2, 110)).finish()
    job.send_signal(signal.SIGCONT)
    rig.tell("stop")
    assert "no answer" not in job.finish().err
    assert rig.report()["notes"] == []
