"""Python's functions and lines, in scripts, pools and ranks."""

import os
import re
import subprocess
import sys

import pytest

from checks import slow, spent
from rig import LIBRARIES, ROOT, WAITLINE, Service, line_of, mpirun, program, scenario, until

POOLS = ROOT / "tests/programs/pools.py"
OTHER_PYTHONS = ["3.8", "3.9", "3.10", "3.12", "3.13", "3.13t", "3.14", "3.14t"]
needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core is never idle")


def causes_in(report):
    return [(finding["reason"], finding["cause"]["function"]) for finding in report["findings"]]


def assert_straggler(report):
    assert (causes_in(report), report["notes"]) == ([("uneven_workers", "fit")], [])
    [finding] = report["findings"]
    assert finding["cause"]["line"] == line_of("programs/pools.py", "time.sleep(seconds)")
    assert (finding["cause"]["file"], finding["cause"]["worker"] > 0) == (str(POOLS), True)
    assert finding["saving_seconds"] == pytest.approx(1.8, abs=0.4)
    assert finding["saving_if_removed_seconds"] == pytest.approx(2.5, abs=0.5)


@pytest.mark.timed
@pytest.mark.parametrize("kind", ["joblib", "plain", *slow("threads")])
def test_a_script_is_a_job_and_its_straggler_is_named(rig, kind):
    _, report = rig.watch([sys.executable, POOLS, kind, "straggler"])
    assert_straggler(report)
    assert (report["job"]["type"], report["job"]["program"], report["job"]["state"]) == (
        "python",
        "pools.py",
        "finished",
    )
    assert spent(report, "fit") == pytest.approx(3.9 if kind == "plain" else 5.1, rel=0.15)
    assert max(report["call_tree"], key=lambda node: node["seconds"])["name"] == "fit"
    assert report["breakdown"]["threads_idle"] > 0.35


@pytest.mark.timed
@needs_two_cores
@pytest.mark.parametrize(
    ("kind", "tasks", "causes"),
    [
        ("fork", "busy", []),
        ("threads", "busy", [("gil", "crunch")]),
        ("fork", "slow_input", [("unfed_workers", "read_input")]),
        pytest.param("threads", "busy_straggler", [("uneven_workers", "crunch")], marks=pytest.mark.slow),
    ],
)
def test_what_keeps_a_pool_from_working_is_told_apart(rig, kind, tasks, causes):
    _, report = rig.watch([sys.executable, POOLS, kind, tasks])
    assert causes_in(report) == causes
    if tasks == "busy_straggler":
        assert report["findings"][0]["saving_seconds"] < 0.3 < 2 < report["findings"][0]["saving_if_removed_seconds"]


@pytest.mark.timed
def test_a_ranks_cause_is_its_own_python_line(rig):
    command = mpirun(2, "/usr/bin/python3", ROOT / "tests/programs/slow_rank.py")
    _, report = rig.watch(command, environment={"PYTHONPATH": str(ROOT / "build/python")})
    assert causes_in(report) == [("more_work", "summarise")]
    cause, where = report["findings"][0]["cause"], report["findings"][0]["where"]
    assert (cause["line"], cause["region"]) == (line_of("programs/slow_rank.py", "stdev"), "summary")
    assert (where["call"], where["line"]) == ("comm.allreduce", line_of("programs/slow_rank.py", ".allreduce"))
    assert report["profile"][0]["file"].endswith("statistics.py")


SCRIPT = """import subprocess, time, zlib
def größe():
    data, end = bytes(range(256)) * 4000, time.thread_time() + 0.5
    while time.thread_time() < end: zlib.compress(data)
größe()
subprocess.run(["sleep", "0.5"])
raise SystemExit(3)"""


@pytest.mark.timed
def test_native_code_and_commands_stand_below_their_python_lines(rig):
    (rig.folder / "a b.py").write_text(SCRIPT)
    _, report = rig.watch(["sh", "-c", '"$0" -c pass; "$0" "a b.py"', sys.executable], status=3)
    tree = [node["name"] for node in report["call_tree"]]
    assert tree[tree.index("größe") + 1].startswith(("deflate", "libz."))
    assert spent(report, "$ sleep 0.5") > 0.3
    assert (report["job"]["state"], list(rig.folder.glob("report-*"))) == ("aborted", [])


@pytest.mark.parametrize("version", ["system", *slow(*OTHER_PYTHONS)])
def test_awaits_sub_interpreters_and_library_calls_lie_on_the_users_lines(rig, version):
    python = "/usr/bin/python3" if version == "system" else LIBRARIES / f"python{version}/bin/python"
    job, report = rig.watch([python, ROOT / "tests/programs/everyday"])
    calls = {(line["function"], line["line"]): line["calls"] for line in report["own_lines"] if line["seconds"] > 0.15}
    assert (report["notes"], ("fetch", line_of("programs/everyday", "await asyncio.sleep")) in calls) == ([], True)
    assert calls["summarise", line_of("programs/everyday", "stdev")] == "stdev"
    assert re.search(r"summarise \(everyday:\d+\), calling stdev", job.err)
    assert spent(report, "inside") > 0.15


def test_a_python_that_a_program_loads_later_is_read(rig):
    (rig.folder / "host.c").write_text("""#include <dlfcn.h>
        int main(int argc, char** argv) {
          void* python = dlopen("libpython3.11.so.1.0", RTLD_NOW | RTLD_GLOBAL);
          ((void (*)(void))dlsym(python, "Py_Initialize"))();
          return ((int (*)(char*))dlsym(python, "PyRun_SimpleString"))(argv[1]);
        }""")
    subprocess.run(["gcc", "host.c", "-o", "host"], cwd=rig.folder, check=True)
    _, report = rig.watch(["./host", "import time\ndef nap(): time.sleep(1)\nnap()"])
    assert report["profile"][0]["function"] == "nap"


@pytest.mark.timed
@pytest.mark.slow
def test_python_lines_stand_above_compiled_code_that_calls_mpi(rig):
    library = program("programs/solver.c", "-shared", "-fPIC", "-g0")
    _, report = rig.watch(mpirun(2, "/usr/bin/python3", ROOT / "tests/programs/driver.py", library))
    assert {finding["cause"]["function"] for finding in report["findings"]} == {"assemble", "smooth"}
    assert {finding["where"]["file"] for finding in report["findings"]} == {str(ROOT / "tests/programs/driver.py")}


def test_a_script_that_only_starts_a_job_leaves_the_report_to_that(rig):
    launcher = "import subprocess, sys, time; time.sleep(0.5); subprocess.run(sys.argv[1:])"
    _, report = rig.watch([sys.executable, "-c", launcher, *scenario("late_sender", 2, 2)])
    assert (report["job"]["type"], list(rig.folder.glob("report-*"))) == ("mpi", [])


def test_attach_reads_a_python_that_has_no_probe(rig):
    (rig.folder / "nap.py").write_text("import time\ndef nap():\n    open('up', 'w')\n    time.sleep(99)\nnap()")
    script = rig.start(["/usr/bin/python3", "nap.py"])
    rig.hear("up")
    rig.start([WAITLINE, "attach", "--for", 1, "--json", "report.json", script.pid]).finish()
    first = rig.report()["profile"][0]
    assert (first["function"], first["line"], rig.report()["job"]["state"], script.poll()) == (
        "nap",
        4,
        "running",
        None,
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs a namespace")
def test_a_python_with_process_ids_of_its_own(rig):
    _, report = rig.watch(
        ["unshare", "--pid", "--fork", "--mount-proc", sys.executable, POOLS, "threads", "straggler"], as_root=True
    )
    assert spent(report, "fit") > 3


def test_a_python_that_cannot_be_read_says_so_and_runs(rig):
    hide = "import ctypes, time; ctypes.CDLL(None).prctl(4, 0); time.sleep(1); print('done')"
    job = rig.start_watch([sys.executable, "-c", hide]).finish()
    assert job.out == "done\n"
    assert "may not read that process" in rig.report()["notes"][0]
    assert rig.report()["breakdown"]["not_seen"] > 0.7


def test_a_script_that_crashes_is_aborted(rig):
    _, report = rig.watch([sys.executable, "-c", "import time; time.sleep(0.3); 1 / 0"], status=1)
    assert (report["job"]["state"], report["notes"]) == ("aborted", ["Python did not end with the status 0."])


def test_ranks_of_torchrun_that_repeat_an_address_are_another_job_with_its_own_end(rig):
    """Two collectors stand for two nodes, so nothing but the address names the job."""
    service = Service(rig)
    sockets = [service.socket, service.socket + "-second"]
    service.start_collector(sockets[1], "--node", "second")
    launch = {"TORCHELASTIC_RUN_ID": "none", "MASTER_PORT": "29500", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "1"}
    ends = {"finished": "import os; os._exit(0)", "aborted": "1 / 0"}
    for name, state in zip(("torch-29500", "torch-29500-2"), ends, strict=True):
        ranks = [
            service.start_job(
                [sys.executable, "-c", f"import time; time.sleep(0.5); {end}"],
                RANK=str(rank),
                WAITLINE_SOCKET=sockets[rank],
                **launch,
            )
            for rank, end in enumerate(("pass", ends[state]))
        ]
        # Before they are reaped, since older kernels then forget their statuses.
        job = service.web.final_report(name)["job"]
        for rank in ranks:
            rank.finish(None)
        assert (job["state"], job["ranks_seen"]) == (state, 2)


@pytest.mark.slow
@pytest.mark.parametrize("version", OTHER_PYTHONS)
@pytest.mark.parametrize("kind", ["spawn", "threads"])
def test_older_and_newer_pythons(rig, version, kind):
    assert_straggler(rig.watch([LIBRARIES / f"python{version}/bin/python", POOLS, kind, "straggler"])[1])


@pytest.mark.slow
def test_an_older_python_runs_unharmed(rig):
    _, report = rig.watch([LIBRARIES / "python3.7/bin/python", POOLS, "fork", "straggler"])
    assert "no Python before 3.8" in report["notes"][0]


@pytest.mark.slow
def test_dasks_distributed_workers(rig):
    _, report = rig.watch([LIBRARIES / "torch/bin/python", POOLS, "distributed", "straggler"])
    assert causes_in(report) == [("uneven_workers", "fit")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "import multiprocessing, time; multiprocessing.Pool(64).map(time.sleep, [0.1] * 6400, 1)",
        "import subprocess, sys; [subprocess.run([sys.executable, '-Sc', 'sum(range(500000))']) for _ in range(1000)]",
    ],
    ids=["64 workers", "1000 children"],
)
def test_many_processes_take_little_memory(rig, code):
    job = rig.start_watch(["/usr/bin/python3", "-c", code + "; open('done', 'w'); input()"], stdin=subprocess.PIPE)
    until((rig.folder / "done").exists, seconds=300)
    with open(f"/proc/{job.pid}/status") as status:
        kilobytes = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    files = len(os.listdir(f"/proc/{job.pid}/fd"))
    print(kilobytes, "kB,", files, "files")
    job.communicate(b"\n")
    assert (kilobytes < 64_000, files < 300, rig.report()["findings"]) == (True, True, [])
