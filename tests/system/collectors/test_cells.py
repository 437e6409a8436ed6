"""A kernel's findings name the line of their own episode, and its pools' stragglers."""

import json
import os

import pytest

from checks import slow
from kernel import Kernel
from rig import Service

pytestmark = pytest.mark.timed
# It ends the cell's work once there is a finding, so a cell that ends has had one while it ran.
UNTIL_FOUND = """import threading
def note_finding(reason):
    while not (found := [f for f in waitline.report()['findings'] if f['reason'] == reason and f['active']]): time.sleep(0.1)
    with open('finding', 'w') as file: json.dump(found[0], file)
    open('found', 'w')
def until_found(reason):
    if os.path.exists('found'): os.remove('found')
    threading.Thread(target=note_finding, args=[reason], daemon=True).start()
def fit(task):
    time.sleep(0.2)
    while task == 1 and not os.path.exists('found'): time.sleep(0.05)
"""
POOLS = {
    "multiprocessing": "import multiprocessing\nwith multiprocessing.Pool(4) as pool: pool.map(fit, TASKS, 1)",
    "futures": "import concurrent.futures as futures\nwith futures.ProcessPoolExecutor(4) as pool: list(pool.map(fit, TASKS))",
    "joblib": "import joblib\njoblib.Parallel(4)(map(joblib.delayed(fit), TASKS))",
    "dask": "import dask\ndask.compute(*map(dask.delayed(fit), TASKS), num_workers=4)",
}


@pytest.fixture
def kernel(rig):
    made = Kernel(rig)
    made.run(UNTIL_FOUND)
    return made


def finding_in(kernel, rig, reason, cell):
    kernel.run(f"until_found({reason!r})")
    kernel.run(cell)
    return json.loads((rig.folder / "finding").read_text())


@pytest.mark.parametrize("pool", ["joblib", "dask", *slow("multiprocessing", "futures")])
@pytest.mark.slow
def test_a_straggler_is_named_while_its_cell_runs(kernel, rig, pool):
    finding = finding_in(kernel, rig, "uneven_workers", POOLS[pool].replace("TASKS", "range(8)"))
    assert [finding["cause"][part] for part in ("function", "file", "line")] == ["fit", "cell 2", 11]
    assert (finding["where"]["file"], finding["where"]["line"]) == ("cell 4", 2)
    report = kernel.report()
    assert report["cells"][-2]["hot_in_workers"][0]["function"] == "fit"
    assert "fit" in [entry["function"] for entry in report["profile"][:3]]


@pytest.mark.slow
def test_an_even_pool_gets_no_finding(kernel):
    kernel.run(POOLS["multiprocessing"].replace("TASKS", "range(2, 122)"))
    assert kernel.report()["findings"] == []


@pytest.mark.slow
def test_a_wait_names_its_own_line_and_its_command(kernel, rig):
    loop = "end = time.monotonic() + 7\nwhile time.monotonic() < end: pass\n"
    command = "import subprocess; subprocess.run('until [ -e found ]; do sleep 0.1; done', shell=True)"
    finding = finding_in(kernel, rig, "waits_for_io", loop + command)
    assert (finding["where"]["line"], finding["seconds"] < 7) == (3, True)
    assert "for the command `until [ -e found ]" in finding["summary"]


def test_an_await_is_put_on_its_line(kernel):
    cell = kernel.cell("import asyncio\nasync def fetch():\n    await asyncio.sleep(1)\nawait fetch()")
    assert [cell["hot_lines"][0][part] for part in ("function", "cell", "line")] == ["fetch", 3, 3]
    assert cell["source"].splitlines()[2] == "    await asyncio.sleep(1)"


@pytest.mark.slow
def test_one_shortage_of_memory_is_one_finding_at_the_line_that_took_it(rig):
    kernel = Kernel(rig, SLURM_MEM_PER_NODE="700")
    kernel.run("time.sleep(0.3)\nlarge = bytearray(b'x') * 620_000_000\ntime.sleep(1)")
    for _ in range(3):
        kernel.run("time.sleep(0.4)")
    [finding] = kernel.report()["findings"]
    assert (finding["reason"], finding["where"]["file"], finding["where"]["line"]) == ("low_memory", "cell 2", 2)
    kernel.run("del large")
    spike = kernel.cell("time.sleep(0.05)\nlen(bytearray(b'x') * 300_000_000)\ntime.sleep(0.05)")
    assert (spike["memory_line"]["line"], spike["peak_memory_bytes"] > 300e6) == (2, True)


@pytest.mark.slow
def test_a_cell_that_shares_its_core(kernel, rig):
    core = min(os.sched_getaffinity(0))
    for _ in range(2):
        os.sched_setaffinity(rig.start(["sh", "-c", "while :; do :; done"]).pid, {core})
    cell = f"os.sched_setaffinity(0, [{core}])\nwhile not os.path.exists('found'): sum(range(9999))"
    assert finding_in(kernel, rig, "short_of_cpu", cell)["where"]["line"] == 2


@pytest.mark.slow
def test_a_worker_forked_in_a_traced_cell_is_sampled_and_not_traced(kernel):
    kernel.run("import sys\ndef is_traced(_):\n    time.sleep(1)\n    return sys.getprofile() is not None")
    output = kernel.run("%%waitline\nimport multiprocessing\nmultiprocessing.Pool(2).map(is_traced, [1, 2])")
    assert output.result == "[False, False]"
    assert "in is_traced, cell 3, line 3" in output.text


def test_a_crash_is_told_from_a_kill_and_has_its_own_line(rig):
    service = Service(rig)
    kernel = Kernel(rig, WAITLINE_SOCKET=service.socket)
    kernel.run("import ctypes\ndef load(): time.sleep(0.3)\ndef buggy(): ctypes.string_at(0)")
    kernel.client.execute("load()\nbuggy()")
    kernel.process.finish(-11)
    [finding] = service.web.final_report()["findings"]
    assert finding["summary"] == "The kernel crashed in buggy (cell 2, line 3): Segmentation fault."


def test_a_real_kill_for_memory_is_explained(memory_group, rig):
    service = Service(rig)
    kernel = Kernel(rig, load=False, WAITLINE_SOCKET=service.socket)
    (memory_group / "cgroup.procs").write_text(str(kernel.process.pid))
    kernel.run("%load_ext waitline\nimport time")
    kernel.client.execute("pieces = []\nfor _ in range(99): pieces.append(b'x' * 10_000_000); time.sleep(0.02)")
    kernel.process.finish(-9)
    report = service.web.final_report()
    assert report["kernel"]["fate"] == "out_of_memory"
    assert "It ran out of memory. It was last seen at cell 2, line 2." in report["findings"][0]["summary"]
