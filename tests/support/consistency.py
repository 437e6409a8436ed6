"""What must hold in every report: figures that stand in two places agree, and no sentence has a hole."""

import re

import pytest

HOLES = re.compile(
    r"  | [,.]( |$)|\(\)|\bno rank\b.* (lost|loses)|\bnan\b|\binf\b|\bin because|CPU omp|\{\}|\bof it in\."
)
# Windows and samples reach the analysis up to this much later than a rank's status.
LAG = 2.0


def assert_consistent(report):
    """For the whole report of a job that has ended."""
    job = report["job"]
    if job["state"] == "running" or job["ranks"] == 0:
        return
    check_sums(report)
    check_call_tree(report)
    check_chart(report)
    for finding in report["findings"] + report["minor_findings"]:
        check_finding(finding, job)
    for sentence in [*report["notes"], report["verdict"]["text"], report["profile_caveat"]]:
        assert not HOLES.search(sentence), sentence


def check_sums(report):
    for name, metric in report["metrics"].items():
        total = metric["total"]
        assert sum(metric["by_rank"]) == pytest.approx(total, rel=1e-6, abs=1e-6), name
        assert sum(site["seconds"] for site in metric["by_site"]) <= sum(metric["by_region"].values()) + 1e-6, name
        assert sum(metric["by_region"].values()) <= total * (1 + 1e-6) + 1e-6, name
    if report["breakdown"]:
        assert sum(report["breakdown"].values()) == pytest.approx(1)
        outside = 1 - report["breakdown"]["mpi_waiting"] - report["breakdown"]["mpi_other"]
        useful = sum(filter(None, report["useful_seconds"]))
        # MPI's calls on files count as input and output, and the waits under NCCL as the GPU's.
        elsewhere = sum(report["metrics"].get(name, {"total": 0})["total"] for name in ("in_mpi_file", "wait_nccl"))
        assert -1e-6 <= outside * report["job"]["rank_seconds"] - useful <= elsewhere + 1e-6
    efficiency = report["efficiency"]
    if efficiency["overall"] is not None:
        threads = 1 if efficiency["threads"] is None else efficiency["threads"]
        assert efficiency["overall"] == pytest.approx(
            efficiency["load_balance"] * efficiency["communication"] * threads
        )
    for entry in report["profile"]:
        assert entry["blocked_seconds"] <= entry["seconds"] <= entry["total_seconds"] + 1e-9, entry


def check_call_tree(report):
    """A node has all that is below it. With threads, the flame graph and the table of functions have the same samples."""
    tree, columns = report["call_tree"], ("seconds", "waiting_seconds", "caused_seconds", "critical_path_seconds")
    left, own = [], {}
    for node in tree:
        del left[node["depth"] :]
        for column in columns if left else ():
            left[-1][column] -= node[column]
            assert left[-1][column] > -1e-4, (column, node)
        own[node["name"]] = own.get(node["name"], 0) + node["seconds"]
        left.append(dict(node))
    caused = report["metrics"]["delay_direct"]["total"] + report["metrics"]["delay_indirect"]["total"]
    assert sum(node["caused_seconds"] for node in tree if node["depth"] == 0) <= caused + 1e-4
    has_regions = any(node["kind"] == "region" for node in tree)
    for entry in report["profile"][:1] if report["job"]["threads"] > 1 and not has_regions else ():
        assert own.get(entry["function"], 0) >= 0.9 * entry["seconds"] - 0.1, entry


def check_chart(report):
    """Over time, each part of the chart lies around its share in the bar above it."""
    history = report["history"]
    if not report["complete"] or report["job"]["elapsed_seconds"] < LAG or report["job"]["type"] == "kernel":
        return
    spans = [sum(share is not None for share in column) for column in history["waiting"]]
    for part, shares in history["breakdown"].items():
        mean = sum(span * share for span, share in zip(spans, shares, strict=True) if span) / max(sum(spans), 1)
        assert mean == pytest.approx(report["breakdown"][part], abs=0.1), part


def check_finding(finding, job):
    for text in ("summary", "advice", "saving_summary", "parts_summary"):
        assert not HOLES.search(finding[text]), finding[text]
    assert finding["summary"].endswith(".")
    assert finding["advice"].endswith(".")
    if not finding["waiting_ranks"]:
        return
    assert 0 < finding["seconds"] <= 1.05 * job["ranks"] * (job["elapsed_seconds"] + LAG), finding["summary"]
    assert sum(part["seconds"] for part in finding["cause"]["parts"]) <= 1.01 * finding["seconds"]
    least, most = finding["saving_range_seconds"]
    assert 0 <= least <= finding["saving_seconds"] <= most
    assert max(finding["saving_seconds"], finding["saving_if_removed_seconds"] or 0) <= job["elapsed_seconds"]
