"""Every panel's query against a real Prometheus that scrapes a planted workload, and the alert rules."""

import contextlib
import json
import re
import shutil
import sys
import time
from pathlib import Path

import pytest
import zmq

from gpus import Gpus
from kernel import Kernel
from prometheus import Prometheus
from rig import ROOT, Service, line_of, scenario, until
from stored_jobs import store_job

GRAFANA = ROOT / "exporters/grafana"
# A fifth of a core, and two megabytes a second.
CELL = """began, cpu, file = time.monotonic(), time.process_time(), open("/dev/null", "wb", 0)
for step in range(1, 10_000):
    while time.process_time() < cpu + step * 0.02: pass
    file.write(bytes(200_000))
    time.sleep(max(0, began + step * 0.1 - time.monotonic()))"""


def test_the_dashboards_are_what_their_source_makes(rig):
    rig.start([sys.executable, "-B", GRAFANA / "make_dashboards.py", "made"]).finish()
    made, kept = (
        {file.name: file.read_text() for file in folder.iterdir()}
        for folder in (rig.folder / "made", GRAFANA / "dashboards")
    )
    assert made == kept


def test_the_alerts_fire_when_they_should(rig):
    rig.start(["promtool", "test", "rules", ROOT / "tests/alerts.yml"]).finish()


class Workload:
    """A job that has ended with drops, one in which rank 1 waits 50 ms for each message, a kernel, and some faults."""

    def __init__(self, rig):
        for number in range(6):
            fields = {"savings": {"solve": 25}, "nodes": ("a", "b", "slow"), "late": 0.2, "account": "physics"}
            store_job(rig.folder / "state", number, ("ada", "bob")[number % 2], program=f"p{number // 3}", **fields)
        self.service = service = Service(rig, "--state", "state", collector=False)
        self.prometheus = Prometheus(rig, service.web.address)
        gpus = Gpus(rig)
        service.start_collector(service.socket, **gpus.environment)
        shutil.rmtree(rig.folder / "state/reports")
        (rig.folder / "state/reports").touch()  # so that no report can be stored
        for name in ("flood", "resume"):
            rig.tell(name)
        service.start_job(scenario("flood", 2), WAITLINE_RING_RECORDS="64").finish()
        self.ended = service.web.final_report()

        gone = service.start_collector(service.socket + "-gone", "--node", "gone")
        until(lambda: service.web.series('waitline_collectors{state="answering"}') == 2)
        gone.kill()
        self.killed = time.monotonic()
        with zmq.Context() as context, context.socket(zmq.DEALER) as link:
            link.connect(f"tcp://{service.link}")
            link.send(b"nonsense")

        self.kernel = Kernel(rig, WAITLINE_SOCKET=service.socket, SLURM_MEM_PER_NODE="1000")
        gpus.occupy(1, self.kernel.process.pid, 75, 3000)
        self.kernel_id = self.kernel.report()["job"]["id"]
        self.kernel.run("large = bytearray(b'x') * 910_000_000")
        self.kernel.client.execute(CELL)
        self.cell_began = time.monotonic()
        launcher = service.start_job(scenario("late_sender", 2), SLURM_JOB_ID="7", SLURM_JOB_NAME="planted")
        self.job = service.web.job_id("7.")
        gpus.occupy(0, max(launcher.session()), 90, 2000)
        service.web.report_when(lambda report: report["job"]["elapsed_seconds"] > 12, self.job)


def near(value, share=0.15):
    return pytest.approx(value, rel=share)


def resident_bytes(process):
    return 1024 * int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


class Between:
    def __init__(self, low, high):
        self.low, self.high = low, high

    def __eq__(self, value):
        return self.low < value < self.high

    def __repr__(self):
        return f"between {self.low} and {self.high}"


def expectations(load):
    """By dashboard and panel: the labels that tell the rows apart, and each row's value."""
    job, kernel, ended = load.job, load.kernel_id, load.ended["job"]["id"]
    elapsed = load.service.web.report(job)["job"]["elapsed_seconds"]
    so_far = Between(elapsed - 3, elapsed + 1)
    flood_waits = sum(load.ended["metrics"][kind]["total"] for kind in ("late_sender", "late_receiver", "wait_barrier"))
    site = f"main (late_sender.c:{line_of('programs/late_sender.c', 'MPI_Recv')})"
    memory = resident_bytes(load.kernel.process)
    finding = {(job, "blocked", "rank 0"): Between(elapsed - 4, elapsed + 1)}
    low_memory = {(kernel, "low_memory", "no rank"): 0}
    of_findings = "job_id reason causing"
    return {
        "cluster": {
            "Running jobs": 1,
            "Ranks": 2,
            "Cores that wait": near(1),
            "Jobs that waste most": (
                "job_id name",
                {(job, "planted"): near(elapsed / 3600, 0.25), (ended, None): near(flood_waits / 3600, 1e-6)},
            ),
            "By user": ("user", {(load.ended["job"]["user"],): near((elapsed + flood_waits) / 3600, 0.25)}),
            "Least efficient jobs": ("job_id", {(job,): near(0.5)}),
            "Findings": (of_findings, finding | low_memory),
            "Lost in a day": near(600 / 3600, 1e-6),
            "Share that is lost": 0.25,
            "Lost in a day, by user": ("key", dict.fromkeys([("ada",), ("bob",)], near(300 / 3600, 1e-6))),
            "Lost in a day, by account": ("key", {("physics",): near(600 / 3600, 1e-6)}),
            "Lost in a day, by program": ("key", dict.fromkeys([("p0",), ("p1",)], near(300 / 3600, 1e-6))),
            "Lost in a day, by cause": ("key", {("solve (b.c:7)",): near(600 / 3600, 1e-6)}),
            "Slow nodes": ("node", {("slow",): near(0.2, 1e-6)}),
        },
        "job": {
            "Efficiency": near(0.5),
            "Load balance": near(0.5),
            "Communication": near(1, 0.05),
            "Size": 2,
            "Elapsed": so_far,
            "Events dropped": 0,
            "Where the time goes": ("part", {("blocked",): near(0.5), ("mpi_waiting",): near(0.5)}),
            "Findings": (of_findings, finding),
            "Savings": (
                "if",
                {
                    ("spread",): Between(elapsed / 2 - 4, elapsed / 2 + 1),
                    ("removed",): Between(elapsed - 6, elapsed + 1),
                },
            ),
            "Pace": near(0.05),
            "Memory": (
                "kind",
                {("used",): Between(1e6, 1e8), ("peak",): Between(1e6, 1e8), ("limit",): Between(1e8, 1e13)},
            ),
            "Use of GPUs": near(0.9, 1e-6),
            "Memory on GPUs": 2e9,
            "Waiting by kind": ("kind", {("late_sender",): near(0.5)}),
            "Waiting by rank": ("rank", {("1",): near(1)}),
            "Where ranks wait": ("call site", {("MPI_Recv", site): so_far}),
            "Messages": near(20),
            "Message bytes": near(80),
        },
        "notebooks": {
            "Kernels": 1,
            "Cells running": 1,
            "Memory in all": near(memory, 0.05),
            "Cores in use": near(0.2, 0.25),
            "Memory of the limit": near(memory / (1000 << 20), 0.05),
            "I/O": near(2e6, 0.25),
            "GPU use": 0.75,
            "Longest cells": ("job_id", {(kernel,): pytest.approx(time.monotonic() - load.cell_began, abs=3)}),
            "Findings": (of_findings, low_memory),
        },
        "health": {
            "Collectors": 1,
            "Aggregators": 1,
            "Failed writes": 1,
            "Clock uncertainty": Between(0, 0.005),
            "Events": near(40),
            "Drops": ("job_id", {(ended,): load.ended["events"]["dropped"]}),
            "Checkpoints": near(0.95, 0.25),
            "Aggregator CPU": Between(0.0005, 0.2),
            "Aggregator memory": near(resident_bytes(load.service.aggregator), 0.2),
            # Twelve batches a second, each with two ranks' statuses.
            "Received": Between(3_000, 30_000),
            "Silent collectors": ("node", {("gone",): pytest.approx(time.monotonic() - load.killed, abs=3)}),
            "Refused": (
                "reason",
                {
                    (reason,): int(reason == "malformed")
                    for reason in ("malformed", "oversized", "wrong_version", "over_limit", "unknown_key")
                },
            ),
        },
    }


def answers(load, wanted):
    found = {}
    for file in (GRAFANA / "dashboards").iterdir():
        for panel in json.loads(file.read_text())["panels"]:
            (target,) = panel["targets"]
            query = (
                target["expr"].replace("$__rate_interval", "8s").replace("$__range", "1h").replace("$job_id", load.job)
            )
            rows, expected = load.prometheus.rows(query), wanted[file.stem][panel["title"]]
            if isinstance(expected, tuple):
                # The job's first barrier leaves a row of some microseconds.
                rows = [(labels, value) for labels, value in rows if labels.get("call") != "MPI_Barrier"]
                answer = (expected[0], {tuple(map(labels.get, expected[0].split())): value for labels, value in rows})
            else:
                answer = rows[0][1] if len(rows) == 1 else None
            found.setdefault(file.stem, {})[panel["title"]] = answer
    return found


@pytest.mark.timed
@pytest.mark.slow
def test_every_panel_shows_what_was_planted(rig):
    load = Workload(rig)

    def wrong():
        wanted = expectations(load)
        found = answers(load, wanted)
        return {
            (board, title): (found[board][title], value)
            for board in wanted
            for title, value in wanted[board].items()
            if value != found[board][title]
        }

    # Rates swing while the machine is busy with something else.
    with contextlib.suppress(TimeoutError):
        until(lambda: not wrong(), seconds=30, pause=1)
        return
    pytest.fail(str(wrong()))


def test_a_number_is_coloured_only_where_it_is_good_or_bad():
    def colour(title, value):
        steps = numbers[title]["fieldConfig"]["defaults"]["thresholds"]["steps"]
        return [step["color"] for step in steps if (step.get("value") or 0) <= value][-1]

    boards = [json.loads(file.read_text()) for file in (ROOT / "exporters/grafana/dashboards").iterdir()]
    numbers = {panel["title"]: panel for board in boards for panel in board["panels"] if panel["type"] == "stat"}
    assert {title for title in numbers if colour(title, 128) == "red"} == {"Failed writes"}
    assert [colour("Efficiency", value) for value in (0.05, 0.6, 0.95)] == ["red", "orange", "green"]
