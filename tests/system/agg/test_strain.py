"""The services under overload, and over a long time."""

import os
import random
import signal
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest

from checks import assert_nothing_lost
from kernel import Kernel
from rig import Service, mpirun, program, scenario, self_timed, until


@pytest.mark.slow
def test_a_tenfold_overload_is_shed_and_counted_and_passes(rig):
    service = Service(rig)
    relieved = threading.Event()

    def starve():
        while not relieved.wait(0.005):
            service.aggregator.send_signal(signal.SIGSTOP)
            time.sleep(0.15)
            service.aggregator.send_signal(signal.SIGCONT)

    flood = service.start_job(scenario("bursts", 1), SLURM_JOB_ID="1")
    service.start_job(scenario("late_sender", 2), SLURM_JOB_ID="2")
    flooding, other = service.web.job_id("1."), service.web.job_id("2.")
    (starver := threading.Thread(target=starve)).start()
    try:
        began, before = time.monotonic(), service.web.report(other)["job"]["elapsed_seconds"]
        first = service.web.report(flooding)["events"]
        overloaded = service.web.report_when(
            lambda report: (
                report["events"]["dropped"] > 9 * (report["events"]["analysed"] - first["analysed"])
                and time.monotonic() > began + 6
            ),
            flooding,
            seconds=180,
        )
        assert service.web.report(other)["job"]["elapsed_seconds"] > before + time.monotonic() - began - 3
    finally:
        relieved.set()
        starver.join()
    rig.tell("calm")
    bursts = until(lambda: self_timed(flood.out)["bursts"])
    # Some of a burst's time is outside its calls.
    assert 1 - bursts - 0.05 < overloaded["efficiency"]["parallel"] < 1 - bursts / 2

    def pairs_again_without_drops():
        earlier = service.web.report(flooding)
        later = service.web.report_when(
            lambda report: report["traffic"]["messages"] > earlier["traffic"]["messages"] + 50, flooding
        )
        return (
            later["events"]["dropped"] == earlier["events"]["dropped"]
            and later["traffic"]["messages"] < earlier["traffic"]["messages"] + 1000
        )

    until(pairs_again_without_drops)
    rig.tell("stop")
    assert_nothing_lost(service.web.final_report(other))


# Sooner or later, a sample makes a collector unpack that of the C library.
MIB_FOR_A_DEBUG_FILE = 16


def open_files(process):
    """The fewest in a while: a request or a checkpoint holds one for a moment."""
    counts = []
    for _ in range(10):
        counts.append(len(os.listdir(f"/proc/{process.pid}/fd")))
        time.sleep(0.02)
    return min(counts)


def holdings(service):
    # The day's rankings fill up to their ten rows each.
    found = {"series": sum("_ranked_" not in line for line in service.web.text("/metrics").splitlines())}
    for name, process in (("collector", service.collector), ("aggregator", service.aggregator)):
        found[f"{name} files"] = open_files(process)
        found[f"{name} MiB"] = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 2**20
    return found


@pytest.mark.slow
def test_an_hour_of_jobs_leaves_nothing_behind(rig):
    service = Service(
        rig, "--state", "state", "--keep-reports", 50, "--keep-ended", 5, "--recorder", "tapes", "--otf2", "archives"
    )
    dice, samples, started = random.Random(1), [], 0
    kinds = [
        ("late_sender", 2, 20),
        ("every_message", 2),
        ("every_communicator", 4),
        ("steady", 3, 5),
        ("trouble", 2, "sleep"),
    ]
    for _ in range(20):
        end = time.monotonic() + 170
        while time.monotonic() < end:
            jobs = [service.start_job(scenario(*dice.choice(kinds))) for _ in range(2)]
            time.sleep(dice.uniform(0.2, 5))  # some end by themselves, and the others are killed wherever they are
            for job in jobs:
                job.kill_session()
            started += len(jobs)
        until(lambda: not service.web.jobs())
        time.sleep(max(0, end + 10 - time.monotonic()))
        samples.append(holdings(service))
        print(started, "jobs:", samples[-1], flush=True)
    assert started > 500
    assert len(list(rig.folder.glob("state/reports/*/*.json"))) == 50
    assert not list(rig.folder.glob("*/.parts/*"))
    for name, last in samples[-1].items():
        early = max(sample[name] for sample in samples[:3])
        once = MIB_FOR_A_DEBUG_FILE if name == "collector MiB" else 0
        assert last <= (1.1 * early + once if "MiB" in name else early), name
    assert statistics.median(b["collector MiB"] - a["collector MiB"] for a, b in pairwise(samples)) < 0.05


BYTES_FOR_A_CELL = 30_000
POOL = """import multiprocessing
def straggle(): time.sleep(0.3)
def task(number):
    time.sleep(0.05)
    if number == 0: straggle()
    return number
total = 0
with multiprocessing.get_context("fork").Pool(2) as pool:
    for _ in range(12): total += sum(pool.map(task, range(2)))
print(total)"""


@pytest.mark.slow
def test_a_hybrid_job_and_a_pool_last_twenty_minutes_of_kills(rig):
    service, dice, sizes, kills = Service(rig, "--state", "state"), random.Random(1), [], 0
    job = service.start_job(
        mpirun(2, program("programs/steady.c", "-fopenmp"), 10), SLURM_JOB_ID="1", OMP_WAIT_POLICY="passive"
    )
    kernel, hybrid = Kernel(rig, WAITLINE_SOCKET=service.socket), service.web.job_id("1.")
    (notebook,) = until(lambda: [one["id"] for one in service.web.jobs() if one["id"] != hybrid])

    def kill(pause, victim):
        time.sleep(pause)
        getattr(service, victim).kill_session()
        until(lambda: not getattr(service, victim).session())
        if victim == "aggregator":
            service.start_aggregator()
        else:
            service.collector = service.start_collector(service.socket)

    end = time.monotonic() + 1200
    with ThreadPoolExecutor() as killer:
        while time.monotonic() < end:
            killing = killer.submit(kill, dice.uniform(0, 4), dice.choice(["aggregator", "collector"]))
            assert kernel.run(POOL).shown == "12\n"
            killing.result()
            kills += 1
            kernel.run(POOL)
            count = int(kernel.run("print(get_ipython().execution_count)").shown)
            service.web.report_when(
                lambda report, count=count: report["cells"][-1]["execution_count"] >= count - 1, notebook
            )
            sizes.append(holdings(service))
    rig.tell("stop")
    own, report = self_timed(job.finish().out), service.web.final_report(hybrid)
    print(kills, "kills;", {name: [round(size[name]) for size in sizes] for name in sizes[0]})
    assert_nothing_lost(report)
    assert (report["traffic"]["messages"], report["events"]["analysed"]) == (own["messages"], own["events"])
    assert report["findings"][0]["reason"] in ("uneven_threads", "serial")
    assert "uneven_workers" in [finding["reason"] for finding in service.web.report(notebook)["findings"]]
    # A kernel's cells are kept, up to a bound that this run does not reach.
    for_cells = {"aggregator MiB": 3 * (kills - 20) * BYTES_FOR_A_CELL / 2**20}
    for name in sizes[0]:
        # Now and then a sample makes one collector unpack the C library's debug file.
        measure = statistics.median if name == "collector MiB" else max
        early, late = (measure(size[name] for size in part) for part in (sizes[:20], sizes[-20:]))
        assert late - for_cells.get(name, 0) <= 1.25 * early, name
