"""What the probe adds to a call, against what EZTrace adds."""

import re
import shutil

from measure import Figure, interleaved
from rig import WAITLINE, mpirun, program

BURSTS = 41


def alone(*command):
    """A poll that yields the processor would hide the probe's cost."""
    return mpirun(1, "--mca", "mpi_yield_when_idle", 0, *command)


def nanoseconds(job):
    return float(re.search(r"nanoseconds (\S+)", job.finish().out)[1])


def costs_of(rig, command, messages, rounds, **others):
    def watched():
        job, report = rig.watch(alone(*command))
        assert (report["events"]["dropped"], report["traffic"]["messages"]) == (0, messages)
        return nanoseconds(job)

    def traced():
        cost = nanoseconds(rig.start(alone("eztrace", "-t", "openmpi", "-o", "traced", *command)))
        assert sum(file.stat().st_size for file in (rig.folder / "traced").rglob("*.evt")) > 5_000_000
        shutil.rmtree(rig.folder / "traced")
        return cost

    # The small differences are between neighbours in a round, which leaves the machine's speed less time to change.
    return interleaved(
        rounds, **others, plain=lambda: nanoseconds(rig.start(alone(*command))), waitline=watched, eztrace=traced
    )


def figure(rig, name, cost, target):
    floor = nanoseconds(rig.start(alone(program("bench/call_cost.c"), "clock")))
    ours, theirs = cost["waitline"] - cost["plain"], cost["eztrace"] - cost["plain"]
    detail = f"adds {ours:.0f} ns to {cost['plain']:.0f}, EZTrace {theirs:.0f}; two clock readings take {floor:.0f}"
    return Figure(f"{name}_vs_eztrace", cost.ratio("waitline", "eztrace", less="plain"), target, detail)


def probe(rig):
    command = [program("bench/call_cost.c"), "blocking"]
    preload = {"LD_PRELOAD": rig.start([WAITLINE, "probe-path"]).finish().out.strip(), "WAITLINE_SOCKET": "none"}
    cost = costs_of(rig, command, BURSTS * 10_000, 15, dormant=lambda: nanoseconds(rig.start(alone(*command), preload)))
    yield figure(rig, "probe", cost, 0.14)
    detail = f"adds {cost['dormant'] - cost['plain']:.0f} ns to a call"
    yield Figure("dormant_probe_vs_eztrace", cost.ratio("dormant", "eztrace", less="plain"), 0.05, detail)


def halo(rig):
    yield figure(rig, "halo", costs_of(rig, [program("bench/call_cost.c"), "halo"], BURSTS * 8_000, 15), 0.15)
    yield figure(rig, "deep_halo", costs_of(rig, [program("bench/deep_halo.c")], 200_000, 15), 0.2)


def other_calls(rig):
    for kind, messages, target in (("allreduce", 0, None), ("polling", 1, 0.15), ("threads", 10_000, None)):
        yield figure(rig, kind, costs_of(rig, [program("bench/call_cost.c"), kind], BURSTS * messages, 7), target)
    yield figure(rig, "fortran", costs_of(rig, [program("bench/fortran_cost.f90")], BURSTS * 10_000, 7), None)
