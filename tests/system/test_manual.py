"""The manual names every metric and series, in the catalogue's words."""

import re

from rig import ROOT, scenario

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
