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
