"""What watching costs: in the job, and in a replay."""

import re
import shutil

from measure import Figure, cpu_of, interleaved, usage_of
from rig import BIN, WAITLINE, mpirun, program, self_timed


def probe(rig):
    binary = program("bench/call_cost.c")

    def nanoseconds(job):
        return float(re.search(r"nanoseconds (\S+)", job.finish().out)[1])

    def watched():
        job, report = rig.watch(mpirun(1, binary))
        assert (report["events"]["dropped"], report["traffic"]["messages"]) == (0, 410_000)
        return nanoseconds(job)

    def dormant():
        library = rig.start([WAITLINE, "probe-path"]).finish().out.strip()
        return nanoseconds(rig.start(mpirun(1, binary), {"LD_PRELOAD": library, "WAITLINE_SOCKET": "waitline-none"}))

    def traced():
        cost = nanoseconds(rig.start(mpirun(1, "eztrace", "-t", "openmpi", "-o", "traced", binary)))
        assert sum(file.stat().st_size for file in (rig.folder / "traced").rglob("*.evt")) > 10_000_000
        shutil.rmtree(rig.folder / "traced")
        return cost

    # The small differences are between neighbours in a round, which leaves the machine's speed less time to change.
    cost = interleaved(
        21, dormant=dormant, plain=lambda: nanoseconds(rig.start(mpirun(1, binary))), waitline=watched, eztrace=traced
    )
    ours, theirs = cost["waitline"] - cost["plain"], cost["eztrace"] - cost["plain"]
    detail = f"adds {ours:.0f} ns to a call, EZTrace {theirs:.0f} ns"
    yield Figure("probe_vs_eztrace", cost.ratio("waitline", "eztrace", less="plain"), 0.15, detail)
    detail = f"adds {cost['dormant'] - cost['plain']:.0f} ns to a call"
    yield Figure("dormant_probe_vs_eztrace", cost.ratio("dormant", "eztrace", less="plain"), 0.05, detail)


def attach(rig):
    def longest_pause():
        for name in ("warm", "stop"):
            (rig.folder / name).unlink(missing_ok=True)
        job = rig.start(mpirun(2, program("programs/churn.c")))
        rig.hear("warm")
        rig.start([WAITLINE, "attach", "--for", 0.1, "--listen", "127.0.0.1:0", job.pid]).finish()
        rig.tell("stop")
        return 1e3 * self_timed(job.finish().out)["longest"]

    pauses = sorted(longest_pause() for _ in range(7))
    yield Figure(
        "milliseconds_stopped_by_an_attach",
        pauses[-1],
        50,
        f"the job's longest step in 7 attaches; median {pauses[3]:.0f}",
    )


def replay(rig):
    anchor = rig.write_archive(8, 68_000)
    events = int(rig.start([BIN / "read_archive", anchor]).finish().out)
    assert events >= 10_000_000
    cpu = interleaved(
        15,
        bare=lambda: cpu_of(rig.start([BIN / "read_archive", anchor])),
        waits=lambda: cpu_of(rig.start([WAITLINE, "replay", "--waits-only", "--json", "report.json", anchor])),
        replay=lambda: cpu_of(rig.start([WAITLINE, "replay", "--json", "report.json", anchor])),
    )
    assert rig.report()["traffic"]["messages"] == 8 * 2 * 68_000
    for run, name, target in (
        ("waits", "replay_of_waits_vs_bare_read", 2.5),
        ("replay", "replay_with_blame_vs_bare_read", 3),
    ):
        detail = f"{cpu[run]:.2f} against {cpu['bare']:.2f} CPU-s for {events:,} events"
        yield Figure(name, cpu.ratio(run, "bare"), target, detail)


def replay_memory(rig):
    peaks = [
        usage_of(rig.start([WAITLINE, "replay", rig.write_archive(8, steps)])).ru_maxrss / 1024
        for steps in (68_000, 400_000)
    ]
    yield Figure(
        "mebibytes_for_a_long_replay",
        max(peaks),
        256,
        f"{peaks[0]:.0f} for 10 million events, {peaks[1]:.0f} for 59 million",
    )
