"""Cells in a real kernel."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kernel import Kernel, kernel_environment, private_daemons
from rig import ENVIRONMENT, Service, Web, program, scenario, until

SPIN = """def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(10000))
"""


@pytest.fixture
def kernel(rig):
    return Kernel(rig)


def finding_during(kernel, reason, statement):
    """Repeats a statement in one cell until a finding has this reason."""
    found = f"[f for f in waitline.report()['findings'] if f['reason'] == {reason!r}]"
    kernel.run(f"for _ in range(60):\n    {statement}\n    if {found}: break")
    return next(finding for finding in kernel.report()["findings"] if finding["reason"] == reason)


@pytest.mark.timed
def test_a_cell_has_its_usage_and_names_code_from_before_loading(rig):
    kernel = Kernel(rig, load=False)
    kernel.run("import time, json\n" + SPIN)
    kernel.run("%load_ext waitline\nimport waitline")
    cell = kernel.cell(
        "with waitline.region('<b>'): spin(0.8)\n"
        "time.sleep(0.3)\n"
        "with open('out', 'wb') as file: file.write(bytearray(b'x') * 200_000_000)"
    )
    assert (cell["execution_count"], cell["state"]) == (3, "finished")
    assert 0.8 <= cell["cpu_seconds"] <= cell["seconds"] - 0.25
    assert cell["peak_memory_bytes"] > 200e6
    assert cell["written_bytes"] == pytest.approx(200e6, rel=0.01)
    spots = {(spot["function"], spot["cell"], spot["line"]): spot["seconds"] for spot in cell["hot_lines"]}
    assert spots["spin", 1, 4] > 0.6
    assert spots["<module>", 3, 2] > 0.2
    assert cell["regions"][0]["name"] == "<b>"
    assert (
        kernel.run("import pandas\nint(pandas.DataFrame(waitline.report()['cells']).execution_count[0])").result == "3"
    )


@pytest.mark.timed
def test_workers_count_towards_their_cell_and_shared_memory_once(kernel):
    kernel.run(SPIN + "import multiprocessing\nshared = bytearray(b'x') * 400_000_000\npool = multiprocessing.Pool(3)")
    cell = kernel.cell("pool.map(spin, [0.7] * 3)")
    assert 1.9 < cell["cpu_seconds"] < 3
    assert 400e6 < cell["peak_memory_bytes"] < 800e6
    if len(os.sched_getaffinity(0)) > 1:
        kernel.run("pool.terminate()\npool = multiprocessing.Pool(1)")
        assert "for its workers" in finding_during(kernel, "waits_for_workers", "pool.map(spin, [1])")["summary"]


@pytest.mark.timed
def test_findings_tell_one_core_from_waiting_and_warn_of_memory(rig):
    kernel = Kernel(rig, SLURM_MEM_PER_NODE="500")
    kernel.run(SPIN)
    if len(os.sched_getaffinity(0)) > 1:
        assert finding_during(kernel, "one_core", "spin(1)")["where"]["function"] == "spin"
    assert finding_during(kernel, "waits_for_io", "time.sleep(1)")["where"]["line"] == 2
    kernel.run("large = bytearray(b'x') * 450_000_000")
    assert "of 524 MB" in finding_during(kernel, "low_memory", "time.sleep(0.3)")["summary"]


@pytest.mark.timed
def test_an_mpi_job_from_a_cell_belongs_to_it(kernel):
    job = kernel.cell("!" + " ".join(scenario("planted", 2, "barrier", 1, "sort_particles", 80)))["jobs"][0]
    report = until(lambda: (report := kernel.report(job))["job"]["state"] == "finished" and report)
    assert report["findings"][0]["cause"]["function"] == "sort_particles"
    assert "sort_particles" in kernel.run(f"%waitline job {job}").text


@pytest.mark.timed
def test_a_traced_cell_runs_in_place(kernel, rig):
    kernel.run("numbers = (n for n in range(9))\nnext(numbers)\ndef leaf(): return json.dumps(next(numbers))")
    output = kernel.run(
        "%%waitline --otf2 calls\nwith waitline.region('<i>'):\n    got = [leaf() for _ in range(3)]; time.sleep(0.001)\ngot"
    )
    assert output.result == "['1', '2', '3']"
    assert re.search(r"leaf \(cell 2:3\): [^,]+, 3 calls", output.html)
    assert "&lt;i&gt; (region)" in output.html
    assert "<i>" not in output.html
    events = rig.start(["otf2-print", "--warnings-as-errors", "calls/traces.otf2"]).finish().out
    assert len(re.findall(r'ENTER .*"leaf"', events)) == len(re.findall(r'LEAVE .*"leaf"', events)) == 3
    assert "holds an archive already" in kernel.run("%%waitline --otf2 calls\nran = True", "error").text
    assert "dumps" not in kernel.run("%%waitline --skip json\nleaf()").html

    kernel.run("%waitline start --only json")
    kernel.run("leaf()")
    assert "dumps" in kernel.run("%waitline stop").html
    kernel.run("%waitline start")
    kernel.run("%waitline abort")
    assert "no trace is running" in kernel.run("%waitline stop", "error").text


def test_errors_and_interrupts_in_a_traced_cell_are_as_untraced(kernel):
    def without_numbers(output):
        return re.sub(r"In\S*\[\d+\]", "", "".join(output.error))

    traced, plain = (kernel.run(f"{first}\n1 / 0", "error") for first in ("%%waitline", "#"))
    assert without_numbers(traced) == without_numbers(plain)
    assert "Traced" in traced.text
    interrupt = {"meanwhile": lambda text: text == "asleep\n" and kernel.process.send_signal(signal.SIGINT)}
    assert (
        "KeyboardInterrupt"
        in kernel.run(
            "%%waitline\nprint('asleep\\n', end='', flush=True)\ntime.sleep(100)", "error", **interrupt
        ).error[-1]
    )
    assert [cell["state"] for cell in kernel.report()["cells"][-3:-1]] == ["failed", "interrupted"]


@pytest.mark.timed
def test_an_interrupt_between_two_statements_is_no_failure(kernel):
    kernel.run("def interrupt(*_, **__):\n    del get_ipython().run_code\n    raise KeyboardInterrupt")
    kernel.run("get_ipython().run_code = interrupt\npass", "error")
    assert kernel.report()["cells"][-2]["state"] == "interrupted"


@pytest.mark.timed
def test_exported_cells_run_under_waitline(kernel, rig):
    kernel.run("import time\n" + SPIN)
    kernel.run("1 / 0", "error")
    kernel.run("%%waitline\nspin(0.5)\n!echo from a shell")
    kernel.run("%waitline export report.py")
    assert "from a shell" in rig.start([rig.folder / "report.sh"], kernel_environment(rig.folder)).finish().out
    assert [(cell["execution_count"], cell["hot"][0]["function"]) for cell in rig.report()["cells"][1:]] == [
        (4, "spin")
    ]
    assert "exists already" in kernel.run("%waitline export report.py", "error").text


def test_an_exports_launcher_spares_the_users_files(kernel, rig):
    (rig.folder / "analysis.html").write_text("mine")
    kernel.run("open('analysis.json', 'w').write('mine')")
    kernel.run("%waitline export analysis.py")
    (rig.folder / "analysis.json").unlink()
    assert "analysis-2.json" in rig.start([rig.folder / "analysis.sh"], kernel_environment(rig.folder)).finish().err
    assert [(rig.folder / name).read_text() for name in ("analysis.json", "analysis.html")] == ["mine", "mine"]
    assert "<title>Waitline" in (rig.folder / "analysis-2.html").read_text()


def test_loading_again_unloading_and_ending_leave_nothing_behind(rig):
    kernel = Kernel(rig, load=False)
    pid = kernel.process.pid

    for command in ("%load_ext", "%load_ext", "%reload_ext"):
        kernel.run(f"{command} waitline\n%waitline")
        until(lambda: len(private_daemons(pid)) == 1)
    listening = subprocess.check_output(["ss", "-Hltnp"], text=True)
    assert f"pid={private_daemons(pid)[0]}," not in listening
    kernel.run("%unload_ext waitline")
    until(lambda: not private_daemons(pid))
    assert (
        kernel.run("import os, threading\n'LD_PRELOAD' in os.environ, 'waitline' in str(threading.enumerate())").result
        == "(False, False)"
    )
    kernel.run("%load_ext waitline")
    kernel.client.shutdown()
    kernel.process.finish()
    until(lambda: not private_daemons(pid), seconds=10)


def test_cells_go_on_with_one_notice_when_the_daemon_dies(kernel):
    os.kill(private_daemons(kernel.process.pid)[0], signal.SIGKILL)
    until(lambda: not private_daemons(kernel.process.pid))
    outputs = [kernel.run("6 * 7") for _ in range(3)]
    assert [(output.result, "daemon has gone" in output.text) for output in outputs] == [
        ("42", True),
        ("42", False),
        ("42", False),
    ]


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs a second user")
def test_another_user_gets_no_answer_from_a_private_daemon(kernel, rig):
    name = kernel.run("print(os.environ['WAITLINE_SOCKET'], end='')").text
    ask = f"import socket; s = socket.socket(1, 5); s.connect('\\0{name}'); s.send(b'GET /top'); print(s.recv(9))"
    answers = [rig.start(["/usr/bin/python3", "-c", ask], user=user).finish(None).out for user in (0, 65534)]
    assert answers[0] == "b'200'\n"
    assert answers[1] in ("b''\n", "")


def test_a_kernel_joins_the_nodes_collector_and_shows_in_prometheus_with_its_gpu(rig):
    shutil.copy(program("programs/nvml.c", "-shared", "-fPIC"), rig.folder / "libnvidia-ml.so.1")
    service = Service(rig, collector=False)
    service.start_collector(service.socket, LD_LIBRARY_PATH=str(rig.folder))
    kernel = Kernel(rig, WAITLINE_SOCKET=service.socket)
    (rig.folder / "gpu-user").write_text(str(kernel.process.pid))
    label = f'{{job_id="{kernel.report()["job"]["id"]}"}}'
    assert private_daemons(kernel.process.pid) == []
    until(lambda: service.web.series(f"waitline_kernel_gpu_memory_bytes{label}") == 3e9)
    assert service.web.series(f"waitline_kernel_gpu_use_ratio{label}") == 0.75
    assert service.web.series(f"waitline_kernel_cells_total{label}") == 1


def test_plain_ipython_with_and_without_a_daemon(rig):
    def session(**environment):
        cells = "%load_ext waitline\nimport time; time.sleep(0.2)\n%waitline\nprint('still', 'here')\n"
        command = [sys.executable, "-m", "IPython", "--simple-prompt"]
        variables = ENVIRONMENT | kernel_environment(rig.folder) | environment
        return subprocess.run(command, input=cells, env=variables, capture_output=True, text=True, check=True)

    assert "cell 2, line 1" in session(WAITLINE_LISTEN=Web().address).stdout
    failed = session(WAITLINE_LISTEN="192.0.2.1:1")
    assert "still here" in failed.stdout
    assert failed.stderr.count("cells run as before") == 1
