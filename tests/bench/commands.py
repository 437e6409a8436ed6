"""What watching costs commands without MPI, and a job where the kernel does not sample."""

import os
import shutil
import time

from applications import run
from measure import Figure, interleaved, usage_of
from rig import ROOT, WAITLINE, forbidding, mpirun

SHORT_COMMANDS = 1000


def ratio(rig, name, command, target, rounds, before=lambda: None):
    def seconds(is_watched):
        before()
        return run(rig, command, is_watched)[0]

    times = interleaved(rounds, plain=lambda: seconds(False), watched=lambda: seconds(True))
    return Figure(
        name, times.ratio("watched", "plain"), target, f"{times['watched']:.2f} s against {times['plain']:.2f} s"
    )


def build(rig):
    """Two of Waitline's own libraries, a file at a time."""
    sources = [path for folder in ("os", "core", "agg/waits") for path in sorted((ROOT / folder).glob("*.cpp"))]
    rules = [
        f"objects/{index}.o: {path}\n\tg++ -std=c++20 -O1 -I{ROOT} -c $< -o $@" for index, path in enumerate(sources)
    ]
    targets = " ".join(rule.partition(":")[0] for rule in rules)
    (rig.folder / "Makefile").write_text("\n".join([f"all: {targets}", *rules, ""]))

    def clean():
        shutil.rmtree(rig.folder / "objects", ignore_errors=True)
        (rig.folder / "objects").mkdir()

    yield ratio(rig, "wall_time_of_make", ["make", "-s", "-j2"], 1.03, 7, clean)


def short_commands(rig):
    loop = f'for count in $(seq {SHORT_COMMANDS}); do grep -c Waitline "$0"; done'
    yield ratio(rig, "wall_time_of_short_commands", ["sh", "-c", loop, ROOT / "README.md"], 1.15, 15)


def start_and_end(rig):
    def seconds(*command):
        began = time.monotonic()
        usage_of(rig.start([*command, "sleep", 0.2]))
        return time.monotonic() - began

    times = interleaved(41, plain=seconds, watched=lambda: seconds(WAITLINE, "run", "--"))
    yield Figure("seconds_added_by_start_and_end", times["watched"] - times["plain"], 0.05, "to a sleep of 0.2 s")


def without_perf(rig):
    """The ranks fill the cores, so each stop delays the job."""
    command = mpirun(
        os.cpu_count(), "lmp", "-in", ROOT / "examples/unbalanced.lammps", "-log", "none", "-var", "steps", 600
    )
    refused = forbidding("perf")

    def seconds(*watcher):
        began = time.monotonic()
        rig.start([*refused, *watcher, *command]).finish()
        return time.monotonic() - began

    times = interleaved(7, plain=seconds, watched=lambda: seconds(WAITLINE, "run", "--json", "report.json", "--"))
    assert "PairLJCut" in rig.report()["findings"][0]["cause"]["function"]
    yield Figure(
        "wall_time_of_lammps_without_perf", times.ratio("watched", "plain"), 1.02, f"against {times['plain']:.1f} s"
    )
