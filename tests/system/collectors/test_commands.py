"""Any command is a job, with all its processes and threads, on any kernel."""

import functools
import http.server
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from checks import slow, spent
from rig import WAITLINE, Service, forbidding, line_of, mpirun, program, scenario, until

KERNELS = {"with perf": [], "without perf": ["perf"]}


def plain():
    return program("programs/plain.c")


def watch_on(rig, kernel, command):
    job = rig.start_watch(command, under=forbidding(*KERNELS[kernel])).finish()
    return job, rig.report()


def members(report):
    return {(member["kind"], member["name"]): member for member in report["members"]}


@pytest.mark.timed
@pytest.mark.parametrize("kernel", ["with perf", *slow("without perf")])
def test_brief_threads_and_workers_and_a_daemon_are_in_the_one_profile(rig, kernel):
    job, report = watch_on(rig, kernel, ["sh", "-c", '"$0" threads workers daemon; sleep 0.1', plain()])
    assert (report["job"]["type"], report["notes"], report["findings"]) == ("program", [], [])
    # A process is not stopped in its first moments, so there it is only its program.
    for function in ("short_thread", "long_loop", "short_worker" if kernel == "with perf" else "$ plain"):
        assert spent(report, function) == pytest.approx(1, abs=0.4), function
    assert {("thread", "plain"), ("worker", "plain"), ("command", "plain threads workers daemon")} <= set(
        members(report)
    )
    assert "Most time went to" in report["verdict"]["text"]
    assert not re.search("rank|message", job.err, re.IGNORECASE)


@pytest.mark.timed
@pytest.mark.parametrize("flags", [["-DWITH_MPI"], *slow([])], ids=["rank", "program"])
def test_time_in_the_kernel_lies_on_the_code_that_made_the_call(rig, flags):
    _, report = rig.watch([program("programs/plain.c", *flags), "kernel"])
    in_kernel, between = spent(report, "read_zeros"), spent(report, "between_reads")
    # Each has half of the time, and 80 samples are good to 0.06. Without the stops, the first has none.
    assert in_kernel / (in_kernel + between) == pytest.approx(0.47, abs=0.27)
    assert in_kernel + between == pytest.approx(2.4, abs=0.7)


@pytest.mark.timed
def test_a_scripts_steps_and_a_ranks_brief_threads_join_the_report_of_its_mpi_job(rig):
    ranks = " ".join(mpirun(1, program("programs/plain.c", "-DWITH_MPI"), "threads"))
    _, report = rig.watch(["sh", "-c", f"{plain()} loop; {ranks}; true"])
    assert (report["job"]["type"], report["notes"], list(rig.folder.glob("report-*"))) == ("mpi", [], [])
    assert spent(report, "long_loop") == pytest.approx(1, abs=0.3)
    assert spent(report, "short_thread") == pytest.approx(0.9, abs=0.4)
    assert members(report)["command", "plain loop"]["cpu_seconds"] == pytest.approx(1, abs=0.3)


def test_tasks_that_never_call_mpi_are_one_job(rig, mpi):
    _, report = rig.watch(mpirun(2, plain(), "loop", mpi=mpi))
    job = report["job"]
    assert (job["type"], job["program"], job["ranks_seen"], job["state"]) == ("program", "plain", 2, "finished")
    assert (report["profile"][0]["function"], list(rig.folder.glob("report-*"))) == ("long_loop", [])


def test_children_that_end_with_their_parents_are_counted_once(rig):
    _, report = rig.watch(
        ["sh", "-c", """for run in 1 2; do sh -c '"$0" loop; :' "$0" & done; wait; sleep 0.3""", plain()]
    )
    assert (report["notes"], report["breakdown"]["not_seen"]) == ([], 0)


def test_a_command_that_fails_is_aborted(rig):
    _, report = rig.watch(["false"], status=1)
    assert (report["job"]["program"], report["job"]["state"]) == ("false", "aborted")


@pytest.mark.slow
def test_the_services_watch_a_task_of_slurm_and_find_it_again(rig):
    service = Service(rig)
    step = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}
    service.start_job(["sh", "-c", 'SLURM_TASK_PID=$$ exec "$0" forever', plain()], **step)
    service.web.report_when(lambda report: spent(report, "long_loop") > 0, "7.0")
    service.collector.terminate()
    service.collector.finish()
    service.start_collector(service.socket)
    report = service.web.report_when(lambda report: spent(report, "long_loop") > 0, "7.0-2")
    assert (report["job"]["slurm"]["job"], report["job"]["state"]) == ("7", "running")


def test_a_task_that_fails_under_the_services_is_aborted(rig):
    service = Service(rig)
    for status, state in enumerate(("finished", "aborted")):
        step = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": str(status), "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}
        task = f"until [ -e end{status} ]; do sleep 0.05; done; exit {status}"
        job = service.start_job(["sh", "-c", 'SLURM_TASK_PID=$$ exec sh -c "$0"', task], **step)
        service.web.job_id(f"7.{status}")
        rig.tell(f"end{status}")
        # Before it is reaped, since older kernels then forget its status.
        assert service.web.final_report(f"7.{status}")["job"]["state"] == state
        job.finish(status)


def test_a_task_tells_its_failure_where_the_kernel_forgets_it(rig):
    service = Service(rig, collector=False)
    # Linux has had the ioctl for the status of a reaped process since 6.15.
    collector = service.start_collector(service.socket, under=forbidding("ioctl"))
    step = {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}
    task = "until [ -e end ]; do sleep 0.05; done; exit 3"
    job = service.start_job(["sh", "-c", 'SLURM_TASK_PID=$$ exec bash -c "$0"', task], **step)
    service.web.job_id("7.0")
    collector.send_signal(signal.SIGSTOP)
    rig.tell("end")
    job.finish(3)
    collector.send_signal(signal.SIGCONT)
    assert service.web.final_report("7.0")["job"]["state"] == "aborted"


def test_a_stop_cuts_no_call_short_and_takes_no_signal(rig):
    job = rig.start_watch([program("programs/whole_calls.c"), "enough"], under=forbidding("perf"))
    rig.web.report_when(lambda report: spent(report, "transfer") > 0.5 < spent(report, "receive"))
    rig.tell("enough")
    job.finish()


def test_a_debugger_can_attach_between_two_stops(rig):
    job = rig.start_watch([plain(), "forever"], under=forbidding("perf"))
    [thread] = rig.web.report_when(lambda report: report["members"][0]["id"] and spent(report, "long_loop"))["members"]
    until(
        lambda: (
            "long_loop" in subprocess.run(["eu-stack", "-p", str(thread["id"])], capture_output=True).stdout.decode()
        )
    )
    job.terminate()
    job.finish(-15)


@pytest.mark.timed
def test_a_finding_has_its_function_without_perf(rig):
    _, report = watch_on(rig, "without perf", scenario("causes", 2, "large_frame", 40))
    assert report["findings"][0]["cause"]["function"] == "refine"
    assert "cannot be sampled" not in report["profile_caveat"]


def test_a_program_that_cannot_be_sampled_has_its_time_and_the_reason(rig):
    subprocess.run(
        ["gcc", "-static", "-pthread", Path(__file__).parents[2] / "programs/plain.c", "-o", rig.folder / "fixed"],
        check=True,
    )
    _, report = watch_on(rig, "without perf", ["./fixed", "loop"])
    assert report["profile"][0]["function"] == "$ fixed"
    assert "only in a process that has loaded the probe" in report["profile_caveat"]


def test_attach_and_stacks_take_any_process(rig):
    (rig.folder / "parent.py").write_text(
        "import subprocess, sys\ndef start():\n    subprocess.run(sys.argv[1:])\nstart()"
    )
    job = rig.start([sys.executable, "parent.py", plain(), "forever"])
    rig.hear("running")
    napping = (
        rf"3 threads of plain, asleep: .*\n(    .*\n)+    nap \(plain.c:{line_of('programs/plain.c', 'sleep(99)')}\)"
    )

    def stacks():
        text = rig.start([WAITLINE, "stacks", job.pid]).finish().out
        return text if re.search(napping, text) and "long_loop" in text else None

    text = until(stacks)
    assert text.startswith("1 thread of plain, running")
    assert re.search(r"1 thread of parent.py, asleep: .*\n.*wait(.|\n)*    start \(parent.py:3\)", text)
    child = re.search(r"running: (\d+)", text)[1]
    rig.start([WAITLINE, "attach", "--for", 1, "--json", "report.json", child]).finish()
    assert (rig.report()["profile"][0]["function"], rig.report()["job"]["state"]) == ("long_loop", "running")
    assert "there is no process 0" in rig.start([WAITLINE, "stacks", 0]).finish(1).err


def test_a_stripped_program_says_so_or_gets_its_names_from_the_users_server(rig):
    build = re.search(r"Build ID: (\w+)", subprocess.check_output(["readelf", "-n", plain()], text=True))[1]
    (folder := rig.folder / "buildid" / build).mkdir(parents=True)
    shutil.copy(plain(), folder / "debuginfo")
    subprocess.run(["strip", plain(), "-o", rig.folder / "bare"], check=True)
    _, report = rig.watch(["./bare", "loop"])
    assert report["profile_caveat"].startswith("bare is stripped")
    assert report["profile"][0]["named_caller"] == "$ bare"
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=rig.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1"}
        environment = urls | {"DEBUGINFOD_CACHE_PATH": str(rig.folder / "cache")}
        # A download that is too slow for one run is in the cache for the next.
        until(lambda: spent(rig.watch(["./bare", "loop"], environment=environment)[1], "long_loop"))
        server.shutdown()
