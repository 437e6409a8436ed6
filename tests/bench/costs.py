"""What watching costs: in the job, and in a replay."""

from measure import Figure, cpu_of, interleaved, usage_of
from rig import BIN, WAITLINE, mpirun, program, self_timed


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
        ("waits", "replay_of_waits_vs_bare_read", 2.3),
        ("replay", "replay_with_blame_vs_bare_read", 2.5),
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
