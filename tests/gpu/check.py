"""Watches three loops, and checks what Waitline says of them: WAITLINE LOOPS LAUNCHER...

LAUNCHER starts a Python script on two ranks. This needs only Python's own library.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

WAITLINE, LOOPS, *LAUNCHER = sys.argv[1:]
WAITS_AT = next(number for number, line in enumerate(Path(LOOPS).read_text().splitlines(), 1) if "# waits for" in line)


def watch(*command):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([WAITLINE, "run", "--json", f"{folder}/report.json", "--", *command], check=True)
        return json.loads(Path(folder, "report.json").read_text())


def first_finding(report):
    return [(one["reason"], one["cause"]["function"], one["causing_ranks"]) for one in about_time(report)][:1]


def about_time(report):
    """A machine may have more GPUs than these loops use."""
    return [one for one in report["findings"] if one["reason"] not in ("gpu_unused", "gpu_shared")]


def use_of(report):
    return (report["gpus"] or {}).get("mean_use") or 0


def checks():
    starved = watch(sys.executable, LOOPS, "starved")
    yield "A starved loop leaves its GPU idle in prepare", first_finding(starved) == [("gpu_idle", "prepare", [0])]
    yield "Its GPU is in use for a small part of the time", 0.1 < use_of(starved) < 0.5
    bound = watch(sys.executable, LOOPS, "bound")
    yield "A loop that is bound by its kernels gets no finding", about_time(bound) == []
    yield "It mostly waits for its GPU", bound["breakdown"]["gpu_waiting"] > 0.6
    yield "The line of that wait is named", [wait["line"] for wait in bound["gpu_waits"]][:1] == [WAITS_AT]
    yield "Its GPU is busy, and has its memory", use_of(bound) > 0.8 and bound["gpus"]["peak_memory_bytes"] > 0
    late = watch(*LAUNCHER, LOOPS, "late")
    yield "A late rank is named with its code", first_finding(late) == [("more_work", "prepare", [1])]
    yield "The efficiency under NCCL is unknown", late["efficiency"]["overall"] is None


results = list(checks())
for claim, holds in results:
    print(f"{'ok    ' if holds else 'FAILED'} {claim}.")
sys.exit(not all(holds for _, holds in results))
