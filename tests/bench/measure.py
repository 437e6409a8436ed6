"""What benchmarks share."""

import ctypes
import os
import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Figure:
    name: str
    value: float
    target: float | None
    detail: str

    @property
    def missed(self):
        return self.target is not None and self.value > self.target


@dataclass
class Rounds:
    samples: list[dict[str, float]]

    def __getitem__(self, name):
        return statistics.median(sample[name] for sample in self.samples)

    def ratio(self, name, other, less=None):
        """The median of each round's ratio. The machine's speed jumps, and two medians may fall on either side."""
        bases = [sample[less] if less else 0 for sample in self.samples]
        return statistics.median(
            (sample[name] - base) / (sample[other] - base) for sample, base in zip(self.samples, bases, strict=True)
        )


def interleaved(rounds, **runs):
    """Calls each run in turn, round after round."""
    return Rounds([{name: run() for name, run in runs.items()} for _ in range(rounds)])


def usage_of(process):
    """Waits for a process that must succeed, and returns its resource usage."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, process.err
    return usage


def cpu_of(process):
    usage = usage_of(process)
    return usage.ru_utime + usage.ru_stime


def cpu_so_far(pid):
    return sum(int(stat.read_text().split()[0]) for stat in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def process_cpu_time(pid):
    """Without its children's. It may have ended, if nobody has waited for it yet."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def peak_mebibytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
