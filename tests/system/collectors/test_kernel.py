"""Cells in a real kernel."""

import os
import re
import signal
import subprocess
import sys

import pytest

from gpus import Gpus
from kernel import Kernel, kernel_environment, private_daemons
from rig import ENVIRONMENT, Service, Web, scenario, until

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
        kernel.run("import pandas\nint(pandas.DataFrame(waitline.report()['cells']).execution_count[1])").result == "3"
    )


@pytest.mark.timed
@pytest.mark.slow
def test_workers_count_towards_their_cell_and_shared_memory_once(kernel):
    kernel.run(SPIN + "import multiprocessing\nshared = bytearray(b'x') * 400_000_000\npool = multiprocessing.Pool(3)")
    cell = kernel.cell("pool.map(spin, [0.7] * 3)")
    assert 1.9 < cell["cpu_seconds"] < 3
    assert 400e6 < cell["peak_memory_bytes"] < 800e6
    if len(os.sched_getaffinity(0)) > 1:
        kernel.run("pool.terminate()\npool = multiprocessing.Pool(1)")
        assert "for its workers" in finding_during(kernel, "waits_for_workers", "pool.map(spin, [1])")["summary"]


@pytest.mark.timed
@pytest.mark.slow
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
    kernel.run(
        "numbers = (n for n in range(9))\nnext(numbers)\ndef leaf(): return time.sleep(0.002) or json.dumps(next(numbers))"
    )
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
    # The picture leaves out what is a small share of the trace.
    kernel.run("json.dumps(list(range(1000000)));")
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


def test_a_flame_graph_has_the_users_calls_only(kernel):
    text = kernel.run(
        "%%time\n%%waitline\n  import decimal, tomllib\n  def show(): display(list(range(999)))\n  show()"
    ).text
    graph = [line.split(":")[0].strip() for line in text[: text.index("Traced")].splitlines()]
    assert "import tomllib" in graph
    assert [line for line in graph if re.search("_find_and_load|magic|publish|format", line)] == []
    assert "Wall time" in text
    assert kernel.run("%%waitline\n    x = 6\n    x * 7").result == "42"


@pytest.mark.timed
@pytest.mark.slow
def test_a_trace_counts_what_a_cell_awaits(kernel):
    text = kernel.run("%%waitline\nimport asyncio\nawait asyncio.sleep(1)").text
    assert re.match(r"await \(cell 2:3\): (1(\.[01]\d*)? s|99\d ms)", text)
    assert re.search(r"Traced 1(\.[01]\d*)? s", text)


@pytest.mark.timed
@pytest.mark.slow
def test_an_interrupted_job_keeps_its_time_and_has_the_findings(kernel, rig):
    def interrupt_when_stuck(text):
        if "began" in text and not (rig.folder / "sent").exists():
            rig.tell("sent")
            until(lambda: "deadlock" in str([job["first_reason"] for job in web.jobs()]))
            web.report_when(lambda report: report["cells"][-1]["seconds"] > 6, web.job_id("kernel"))
            kernel.process.send_signal(signal.SIGINT)

    web = Web()
    kernel.run(f"os.environ['WAITLINE_LISTEN'] = '{web.address}'\n%reload_ext waitline")
    kernel.run(f"!echo began; {' '.join(scenario('trouble', 2, 'deadlock'))}", meanwhile=interrupt_when_stuck)
    kernel.run("time.sleep(1)")
    report = kernel.report()
    [cell] = [cell for cell in report["cells"] if "echo began" in cell["source"]]
    assert (cell["state"], cell["cpu_seconds"] > 4, report["findings"]) == ("interrupted", True, [])
    assert "Deadlock" in kernel.run("%waitline").text.partition("most time in")[0]


def test_another_jobs_view_leaves_the_kernels_summary_alive(kernel):
    kernel.run("%waitline")
    job = kernel.cell("!" + " ".join(scenario("late_sender", 2, 1)))["jobs"][0]
    kernel.run(f"%waitline job {job}")
    assert kernel.run("pass").html.count("most time in") == 1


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
    gpus = Gpus(rig)
    service = Service(rig, collector=False)
    service.start_collector(service.socket, **gpus.environment)
    kernel = Kernel(rig, WAITLINE_SOCKET=service.socket)
    gpus.occupy(1, kernel.process.pid, 75, 3000)
    label = f'{{job_id="{kernel.report()["job"]["id"]}"}}'
    assert private_daemons(kernel.process.pid) == []
    until(lambda: service.web.series(f"waitline_kernel_gpu_memory_bytes{label}") == 3e9)
    assert service.web.series(f"waitline_kernel_gpu_use_ratio{label}") == 0.75
    assert service.web.series(f"waitline_kernel_cells_total{label}") == 2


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
