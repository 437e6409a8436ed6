"""`waitline diff` says whether a change helped."""

import json
import re
import shutil

import pytest

from rig import ROOT, WAITLINE, scenario

STATE = ROOT / "tests/formats/1/state"
OLD_REPORT = next(STATE.glob("reports/*/1.*.json"))


def diff(rig, *arguments, status=0):
    return rig.start([WAITLINE, "diff", *arguments]).finish(status)


@pytest.mark.timed
@pytest.mark.slow
def test_it_names_what_was_mended_and_holds_the_saving_against_the_real_one(rig):
    for name, ranks, way in (("before", 2, "uneven"), ("after", 2, "spread"), ("wider", 3, "spread")):
        rig.watch(scenario("mendable", ranks, way))
        (rig.folder / "report.json").rename(rig.folder / f"{name}.json")
    text = diff(rig, "--json", "diff.json", "before.json", "after.json").out
    assert "Went " in text
    assert "assemble" in text
    result = json.loads((rig.folder / "diff.json").read_text())
    assert [(one["change"], one["before"]["function"]) for one in result["findings"]] == [("went", "assemble")]
    assert result["foreseen"]["saving_seconds"] == pytest.approx(result["saved_seconds"], rel=0.25)
    assert "assemble" in [one["function"] for one in result["functions"][:2]]

    other_size = json.loads(diff(rig, "--json", "-", "before.json", "wider.json").out)
    assert (other_size["after"]["ranks"], other_size["foreseen"]) == (3, None)
    assert "Came " in diff(rig, "after.json", "before.json").out
    now, before = re.findall(
        r"\d+ %", " ".join(diff(rig, "before.json", "before.json").out.partition("Stayed")[2].split())
    )
    assert now == before

    twice = json.loads((rig.folder / "before.json").read_text())
    # Two savings are added only if the run has room for both.
    twice["job"]["elapsed_seconds"] *= 2
    twice["findings"].append(twice["findings"][0] | {"cause": {"function": "other"}})
    (rig.folder / "twice.json").write_text(json.dumps(twice))
    both = json.loads(diff(rig, "--json", "-", "twice.json", "after.json").out)
    assert both["mended"] == ["assemble", "other"]
    assert both["foreseen"]["saving_seconds"] == pytest.approx(2 * result["foreseen"]["saving_seconds"])


def test_it_takes_ids_and_reports_of_version_1(rig):
    shutil.copytree(STATE, rig.folder / "state")
    (rig.folder / "marked.json").write_bytes(b"\xef\xbb\xbf" + OLD_REPORT.read_bytes() + b"\r\n")
    result = json.loads(diff(rig, "--state", "state", "--json", "-", "1", "marked.json").out)
    assert result["before"] == result["after"]
    assert (result["saved_seconds"], result["functions"]) == (0, [])


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "it is empty"),
        (b"<!doctype html>", "it is a page"),
        (b"[1]", "no report of Waitline's"),
        (b"[" * 100_000, "no report of Waitline's"),
        (b'{"schema": 2, "job": {}}', "a later release"),
        (b'{"schema": 1, "job": {}}', "no whole report"),
        (OLD_REPORT.read_bytes()[:300], "no JSON from byte"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_refused_with_the_cause(rig, contents, cause):
    (rig.folder / "bad.json").write_bytes(contents)
    assert cause in diff(rig, OLD_REPORT, "bad.json", status=1).err


def test_it_does_not_write_over_a_report(rig):
    shutil.copy(OLD_REPORT, rig.folder / "a.json")
    assert "a file of its own" in diff(rig, "--json", "./a.json", "a.json", OLD_REPORT, status=1).err
    assert (rig.folder / "a.json").read_bytes() == OLD_REPORT.read_bytes()


def write_run(rig, name, ranks, times, state="finished"):
    """A report of a run that spends these seconds in its functions, one after another."""
    report = json.loads(OLD_REPORT.read_text()) | {"call_tree": []}
    report["job"] |= {"id": name, "ranks": ranks, "elapsed_seconds": sum(times.values()), "state": state}
    report["profile"] = [
        {"function": one, "seconds": ranks * time, "most_seconds": time} for one, time in times.items()
    ]
    (rig.folder / f"{name}.json").write_text(json.dumps(report))
    return f"{name}.json"


def test_runs_of_several_sizes_show_the_functions_that_stop_scaling(rig):
    runs = [
        write_run(rig, f"on{ranks}", ranks, {"solve": 160 / ranks, "read": 4, "search": max(80 / ranks, 20)})
        for ranks in (8, 2, 16, 4)
    ]
    series = json.loads(diff(rig, "--json", "-", *runs, write_run(rig, "cut", 32, {"read": 1}, "aborted")).out)
    assert [run["scaling_efficiency"] for run in series["runs"]] == [
        *map(pytest.approx, (1, 62 / 64, 31 / 44, 15.5 / 34)),
        None,
    ]
    assert [(one["function"], one["scales_up_to_cores"]) for one in series["functions"]] == [("search", 4), ("read", 2)]
    assert "What stops scaling" in diff(rig, *runs[:2]).out
    assert "All functions scale" in diff(rig, "--weak", *runs).out


def test_it_fails_a_run_that_has_become_slower(rig):
    usual, noisy, slower = (write_run(rig, f"of{time}", 2, {"solve": time}) for time in (100, 150, 106))
    assert "6.0 % longer than the run before" in diff(rig, "--fail-above", "5%", usual, slower, status=3).err
    diff(rig, "--fail-above", "7 %", usual, slower)
    diff(rig, "--fail-above", "5%", usual, noisy, usual, slower, status=3)
    killed = write_run(rig, "killed", 2, {"solve": 1}, "aborted")
    assert "has not finished" in diff(rig, "--fail-above", "5%", usual, killed, status=3).err
    assert (
        "of one size" in diff(rig, "--fail-above", "5%", usual, write_run(rig, "wide", 4, {"solve": 1}), status=1).err
    )
    assert "as 5%" in diff(rig, "--fail-above", "0.05", usual, slower, status=2).err


def test_a_run_says_how_it_stands_against_the_report_that_it_replaces(rig):
    _, first = rig.watch(["sleep", "0.3"])
    job, second = rig.watch(["sleep", "0.3"])
    assert (first["earlier_run"], second["earlier_run"]["elapsed_seconds"]) == (
        None,
        pytest.approx(first["job"]["elapsed_seconds"]),
    )
    assert "The last run like it" in job.err
    assert rig.watch(["sleep", "0.31"])[1]["earlier_run"] is None
