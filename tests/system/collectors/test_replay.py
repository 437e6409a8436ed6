"""`waitline replay` on good, untidy and broken archives."""

import contextlib
import os
import pty
import shutil

import pytest

from archives import NAMES, unpack
from checks import assert_nothing_lost
from rig import ROOT, WAITLINE


@pytest.mark.parametrize("name", [name for name in NAMES if "without" not in name and "eztrace" not in name])
def test_waits_equal_scalascas(rig, name):
    anchor, scalasca = unpack(name, rig.folder)
    report = rig.replay(anchor)
    assert_nothing_lost(report)
    for kind, wanted in scalasca["waits"].items():
        assert report["metrics"][kind]["by_rank"] == pytest.approx(wanted["by_rank"], abs=1e-6), kind
        assert report["metrics"][kind]["by_region"] == pytest.approx(wanted["by_region"], abs=1e-6), kind


@pytest.mark.parametrize(
    ("name", "note"),
    [("eztrace_no_completions", "no record of completion"), ("sends_without_receives", "no known partner")],
)
def test_an_untidy_archive_is_analysed_with_a_note(rig, name, note):
    report = rig.replay(unpack(name, rig.folder)[0].parent)
    assert note in " ".join(report["notes"])
    assert report["traffic"]["messages"] == 0 < report["events"]["unmatched"]


@pytest.mark.parametrize("file", ["traces.otf2", "traces.def", "traces/2.evt", "traces/2.def"])
@pytest.mark.parametrize("damage", ["missing", "empty", "cut", "foreign"])
def test_a_broken_file_is_named(rig, file, damage):
    anchor, _ = unpack("pipeline", rig.folder)
    broken = anchor.parent / file
    whole = broken.read_bytes()
    broken.unlink()
    if damage != "missing":
        broken.write_bytes({"empty": b"", "cut": whole[: len(whole) // 2], "foreign": b"%PDF-1.4\n" * 50}[damage])
    assert str(broken) in rig.start([WAITLINE, "replay", anchor]).finish(1, seconds=20).err


def test_a_folder_needs_exactly_one_anchor(rig):
    anchor, _ = unpack("scan", rig.folder)
    assert rig.replay(rig.folder)["job"]["ranks"] > 0
    (rig.folder / "empty").mkdir()
    assert "no OTF2 anchor" in rig.start([WAITLINE, "replay", "empty"]).finish(1).err
    shutil.copy(anchor, anchor.with_name("other.otf2"))
    assert "several anchor files" in rig.start([WAITLINE, "replay", anchor.parent]).finish(1).err


def test_a_receive_that_never_completes_does_not_hold_up_the_rest(rig):
    report = rig.replay(rig.write_archive(2, 150_000, "listener"))
    assert (report["traffic"]["messages"], report["events"]["unmatched"]) == (600_000, 0)
    assert report["metrics"]["late_sender"]["total"] == pytest.approx(300_000 * 3e-6)


def test_progress_shows_on_a_terminal_only(rig):
    anchor = rig.write_archive(4, 20_000)
    assert rig.start([WAITLINE, "replay", anchor]).finish().err == ""
    screen, terminal = pty.openpty()
    rig.start([WAITLINE, "replay", anchor], stderr=terminal).finish()
    os.close(terminal)
    with contextlib.closing(os.fdopen(screen, "rb", buffering=0)) as output:
        assert b"reading the archive" in output.read(4096)


def test_a_small_memory_budget_or_no_blame_changes_no_wait(rig):
    anchor = rig.write_archive(4, 20_000)
    whole, windowed, waits = (
        rig.replay(anchor, *flags)["metrics"] for flags in ([], ["--memory", 32], ["--waits-only"])
    )
    assert whole["late_sender"] == windowed["late_sender"] == waits["late_sender"]
    assert windowed["delay_direct"]["total"] == pytest.approx(whole["delay_direct"]["total"], rel=0.01)
    assert waits["delay_direct"]["total"] == 0 < whole["delay_direct"]["total"]


@pytest.mark.parametrize("aggregators", [1, 2])
def test_the_critical_path_does_not_depend_on_the_memory(rig, aggregators):
    anchor = rig.write_archive(8, 12_000)
    whole = rig.replay(anchor)["metrics"]["critical_path"]
    windowed = rig.replay(anchor, "--memory", 32, "--aggregators", aggregators)["metrics"]["critical_path"]
    for part in ("by_rank", "by_region"):
        assert windowed[part] == pytest.approx(whole[part], abs=1e-6)


def test_an_archive_from_tracing_with_unwinding(rig):
    rig.start(["/usr/bin/python3", ROOT / "tests/programs/write_unwound.py", "unwound"]).finish()
    report = rig.replay("unwound", "--finding-seconds", 0.1)
    assert report["metrics"]["late_sender"]["by_rank"] == pytest.approx([0, 0.3])
    assert report["findings"][0]["cause"]["function"] == "refine"
    assert report["notes"] == [
        "The replay passes over 2 records of flushes of the tracer's buffer.",
        "The replay passes over 2 records of threads, locks and tasks.",
    ]


def test_an_archive_whose_events_are_all_on_worker_threads(rig):
    rig.start(["/usr/bin/python3", ROOT / "tests/programs/write_workers.py", "workers"]).finish()
    report = rig.replay("workers")
    assert report["job"]["elapsed_seconds"] == pytest.approx(0.3)
    assert {node["name"]: node["seconds"] for node in report["call_tree"]}["task"] == pytest.approx(0.3)
    assert any("its busiest thread stands for it" in note for note in report["notes"])
