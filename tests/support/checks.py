import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig import Rig, self_timed

LEAST_EXPLAINED = 0.9


def slow(*values):
    """Further variants of a case, which scripts/test-slow runs."""
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


def side_by_side(rig, watch, names):
    """Programs that mostly sleep need no core of their own."""

    def run(name):
        (rig.folder / name).mkdir()
        with Rig(rig.folder / name) as own:
            return watch(own, name)

    with ThreadPoolExecutor(6) as pool:
        return dict(zip(names, pool.map(run, names), strict=True))


def assert_explains(wait, measured):
    """A program's own timing of a call includes the wait, and then a time slice or two until it has a core again."""
    assert LEAST_EXPLAINED * measured <= wait <= measured + 0.002


def assert_nothing_lost(report):
    assert report["notes"] == []
    assert report["job"]["ranks_seen"] == report["job"]["ranks"]
    assert report["events"]["analysed"] > 0
    assert report["events"]["dropped"] == report["events"]["unmatched"] == 0


def spent(report, function):
    return sum(entry["seconds"] for entry in report["profile"] if entry["function"] == function)


def wait_of(report, kind, rank):
    return report["metrics"][kind]["by_rank"][rank]


def assert_same_waits(replayed, live):
    """Blame is left out: it depends on the windows, and on the call paths. So is what comes from no event."""
    sampled = {"blocked", "blocked_in_io", "off_cpu", "in_file_calls", "in_mpi_file", "not_seen"}
    assert replayed["traffic"] == live["traffic"]
    for kind in live["metrics"].keys() - {"delay_direct", "delay_indirect", "critical_path", "overlap"} - sampled:
        for part in ("by_rank", "by_region"):
            assert replayed["metrics"][kind][part] == pytest.approx(live["metrics"][kind][part], abs=1e-6), kind


def assert_rare_waits(report, output, has_mpi_4):
    """Of programs/rare_waits.c."""
    timed = self_timed(output)
    assert_nothing_lost(report)
    assert report["traffic"]["messages"] == timed.pop("messages")
    assert len(timed) == (8 if has_mpi_4 else 6)
    for name, measured in timed.items():
        kind, call = name.split("__")
        # A library may get through a call without the other rank.
        if measured > 0.05:
            assert LEAST_EXPLAINED * measured <= report["metrics"][kind]["by_region"].get(call, 0), name
        assert report["metrics"][kind]["by_region"].get(call, 0) <= measured + 0.05, name
    assert sum(measured > 0.05 for measured in timed.values()) >= len(timed) - 2


def needed_by(file):
    return set(re.findall(r"NEEDED.*\[(.*)\]", subprocess.check_output(["readelf", "-d", file], text=True)))


def assert_stands_alone(libraries):
    """So it cannot clash with a job's own C++ library, ZeroMQ or Python. The aggregators' plug-ins are in no job."""
    libraries = [file for file in libraries if "-team-" not in file.name]
    assert any(file.name == "libwaitline-probe.so" for file in libraries)
    for file in libraries:
        assert all(re.match(r"lib(c|m|dl|rt|pthread)\.so|ld-linux", name) for name in needed_by(file)), file
        names = subprocess.check_output(["nm", "-Dj", "--defined-only", file], text=True).split()
        own = r"P?MPI_\w+|waitline_\w+|ompt_start_tool|dlsym|dlclose|__asan_default_options|PyInit__probe"
        assert [name for name in names if not re.fullmatch(own, name)] == [], file
