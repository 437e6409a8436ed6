"""The manual's commands work, and it names every metric and series, in the catalogue's words."""

import os
import re

import pytest

from manual import blocks
from rig import BIN, ROOT, WAITLINE, Web, free_port, program, scenario, until

MANUAL = " ".join((ROOT / "docs/metrics.md").read_text().split())


def test_every_metric_is_explained_as_in_the_catalogue():
    entries = re.findall(r'MetricGroup::k\w+,\s+"(\w+)",\s+"([^"]+)"', (ROOT / "core/metric.hpp").read_text())
    assert len(entries) >= 12
    assert [name for name, meaning in entries if f"| `{name}` | {meaning} |" not in MANUAL] == []


def test_every_series_and_field_is_listed(rig):
    rig.start_watch(scenario("late_sender", 2))
    report = rig.web.report_when(lambda report: report["traffic"]["messages"] > 0)
    names = re.findall(r"^# TYPE (\w+)", rig.web.text("/metrics"), re.MULTILINE)
    assert len(names) > 15
    assert [name for name in [*names, *report] if f"`{name}" not in MANUAL] == []


@pytest.mark.parametrize("page", ["README.md", "docs/getting-started.md", "docs/traces.md", "docs/cluster.md"])
def test_the_commands_work_as_written(rig, page):
    for name in ("app", "your_app"):
        (rig.folder / name).symlink_to(program("programs/any_size.c"))
    (rig.folder / "build").symlink_to(ROOT / "build")
    web, link = Web(), free_port()
    # Only so that the test keeps off the default ports and socket.
    environment = {
        "WAITLINE_LISTEN": web.address,
        "WAITLINE_LINK": str(link),
        "WAITLINE_AGGREGATOR": str(link),
        "WAITLINE_SOCKET": f"waitline-test-{link}",
    }
    environment |= {"PATH": f"{BIN}:{os.environ['PATH']}", "OMPI_MCA_rmaps_base_oversubscribe": "1"}
    if "$PID" in (ROOT / page).read_text():
        environment["PID"] = str(rig.start(scenario("late_sender", 2, 100)).pid)
        rig.hear("running")
    # The scripts are what runs this test, or too slow for it.
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if not line.startswith("scripts/")]
    assert lines
    for line in lines:
        process = rig.start(["bash", "-o", "pipefail", "-c", line.removesuffix("&")], environment)
        if line.endswith("&"):
            until(lambda process=process: " info: " in process.err)
        elif "keygen" not in line and "LD_PRELOAD" not in line:
            assert re.search(r"Waitline: job|^job +user", process.finish().out + process.err), line
        else:
            process.finish()


def test_every_reason_has_a_meaning_an_example_and_advice(rig):
    reasons = re.findall(r'^ +\{k\w+, "(\w+)"', (ROOT / "core/reason.hpp").read_text(), re.MULTILINE)
    sections = re.findall(
        r"^### (\w+)\n\n.+\.\n\n> \w.+\.\n\n.+\.$", (ROOT / "docs/findings.md").read_text(), re.MULTILINE
    )
    assert len(reasons) >= 40
    assert sorted(sections) == sorted(reasons)
    assert re.findall(r"^\w+", rig.start([WAITLINE, "explain"]).finish().out, re.MULTILINE) == reasons
    told = rig.start([WAITLINE, "explain", "waits for io"]).finish().out
    assert re.fullmatch(r"A cell sleeps.+\n\n  Example: Cell .+\n\nRead less.+\.\n", told, re.DOTALL)
    assert "all-to-all operation" in rig.start([WAITLINE, "explain", "wait_nxn"]).finish().out
    assert "'waitline explain' lists all" in rig.start([WAITLINE, "explain", "slow"]).finish(1).err


def test_every_flag_and_link_in_the_manual_exists(rig):
    known = (ROOT / "build/daemon/waitline.bash").read_text() + (
        ROOT / "collectors/jupyter/waitline/arguments.py"
    ).read_text()
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        text = page.read_text()
        assert [flag for flag in re.findall(r"`(--[a-z0-9-]+)", text) if flag not in known] == [], page
        for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text):
            assert (page.parent / target).exists(), (page, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in (page.parent / target).read_text().lower(), (
                page,
                anchor,
            )
