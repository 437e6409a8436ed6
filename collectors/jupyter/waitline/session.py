"""One watched process: its link to a collector, and the records of its cells."""

from __future__ import annotations

import atexit
import collections
import contextlib
import ctypes
import enum
import os
import re
import resource
import secrets
import sys
import threading
import time
from pathlib import Path

from . import _probe
from .link import NODE_SOCKET, PACKAGE, PrivateDaemon, Report, WaitlineError, ask, is_listening

SOURCE_LETTERS = 4000
# A report lags by a fraction of a second, in which no more cells than this end.
LATEST_CELLS = 64


class Outcome(enum.IntEnum):
    FINISHED = 1
    FAILED = 2
    INTERRUPTED = 3


def _usage() -> tuple[int, int, int, int]:
    try:
        read, written = map(int, re.findall(rb"[rw]char: (\d+)", Path("/proc/self/io").read_bytes()))
    except (OSError, ValueError):
        read = written = 0
    return time.process_time_ns(), 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, read, written


def _slurm_memory_limit() -> int:
    def number(name: str) -> int:
        text = os.environ.get(name, "")
        return int(text) if text.isdecimal() else 0

    return (number("SLURM_MEM_PER_NODE") or number("SLURM_MEM_PER_CPU") * number("SLURM_CPUS_ON_NODE")) << 20


class Session:
    def __init__(self, program: str) -> None:
        """If no collector can be had, `trouble` says why, and only tracing works."""
        self.job_id = f"kernel-{os.getpid()}-{secrets.token_hex(3)}"
        self.socket_name = os.environ.get("WAITLINE_SOCKET") or NODE_SOCKET
        self.daemon: PrivateDaemon | None = None
        self.trouble = ""
        self._pid = os.getpid()
        self.cells_begun = 0
        self._in_cell = False
        self._beginning = (0, 0.0, 0.0)  # the execution count, the time and the CPU time
        self._ended: collections.deque[Report] = collections.deque(maxlen=LATEST_CELLS)
        self._environment_before: dict[str, str | None] = {}
        _probe.open(self.job_id, program)
        _probe.say_hello(_slurm_memory_limit())
        try:
            self._connect()
        except WaitlineError as error:
            self.trouble = str(error)
        atexit.register(self.close)

    def _connect(self) -> None:
        if not is_listening(self.socket_name):
            self.daemon = PrivateDaemon()
            self.socket_name = self.daemon.socket_name
        if not _probe.hand_over(self.socket_name):
            raise WaitlineError("its collector does not answer")
        probe = (PACKAGE / "lib" / "waitline" / "libwaitline-probe.so").resolve()
        self._set_for_children("WAITLINE_SOCKET", self.socket_name, keep_rest=False)
        # LD_PRELOAD splits at spaces, but the search path does not.
        if " " in str(probe):
            self._set_for_children("LD_LIBRARY_PATH", str(probe.parent))
        if probe.name not in os.environ.get("LD_PRELOAD", ""):
            self._set_for_children("LD_PRELOAD", probe.name if " " in str(probe) else str(probe))
            self._set_for_children("ASAN_OPTIONS", "verify_asan_link_order=0")

    def _set_for_children(self, name: str, value: str, keep_rest: bool = True) -> None:
        before = self._environment_before[name] = os.environ.get(name)
        os.environ[name] = f"{value}:{before}" if before and keep_rest else value

    def begin_cell(self, execution_count: int, source: str) -> None:
        self.end_cell(Outcome.FINISHED)
        self.cells_begun += 1
        self._in_cell = True
        self._beginning = (execution_count, time.monotonic(), time.process_time())
        _probe.begin_cell(_usage(), execution_count, source[:SOURCE_LETTERS].replace("\r", "").encode(errors="replace"))
        _probe.watch_interrupts(True)

    def end_cell(self, outcome: Outcome) -> Outcome:
        if self._in_cell:
            self._in_cell = False
            outcome = Outcome.INTERRUPTED if _probe.watch_interrupts(False) else outcome
            _probe.end_cell(_usage(), outcome.value)
            count, began, cpu = self._beginning
            figures = {"seconds": time.monotonic() - began, "cpu_seconds": time.process_time() - cpu}
            self._ended.append(
                {"number": self.cells_begun, "execution_count": count, "state": outcome.name.lower(), **figures}
            )
        return outcome

    def complete(self, report: Report) -> Report:
        """Adds the ends of cells that it does not have yet, so that no cell must wait for the aggregator."""
        if report["job"]["id"] != self.job_id:
            return report
        cells = {cell["number"]: cell for cell in report.get("cells", [])}
        for own in self._ended:
            if own["number"] > max(cells, default=0):
                resident = resource.getpagesize() * int(Path("/proc/self/statm").read_text().split()[1])
                cells[own["number"]] = own | {"hot_lines": [], "peak_memory_bytes": resident}
            elif (known := cells.get(own["number"])) and known["state"] == "running":
                known |= own | {"cpu_seconds": max(own["cpu_seconds"], known["cpu_seconds"])}
        return report | {"cells": list(cells.values())}

    def report(self, job: str | None = None, route: str = "jobs") -> Report:
        if self.trouble:
            raise WaitlineError(f"nothing is watched: {self.trouble}")
        if job is not None:
            return ask(self.socket_name, f"/api/v1/{route}/{job}")
        # Just after the start, the aggregator may not know the kernel yet.
        deadline = time.monotonic() + 3
        while time.monotonic() < deadline and is_listening(self.socket_name):
            with contextlib.suppress(WaitlineError, LookupError):
                report = self.report(self.job_id, route)
                if not self.cells_begun or report["cells"][-1]["number"] >= self.cells_begun:
                    return report
            time.sleep(0.02)
        return self.report(self.job_id, route)

    def close(self) -> None:
        global current
        if os.getpid() != self._pid:
            return
        atexit.unregister(self.close)
        self.end_cell(Outcome.FINISHED)
        _probe.close()
        if self.daemon:
            self.daemon.stop()
        for name, value in self._environment_before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        current = None


current: Session | None = None


def next_script_cell(execution_count: int) -> None:
    global current
    if current is None and is_listening(os.environ.get("WAITLINE_SOCKET") or NODE_SOCKET):
        current = Session(Path(sys.argv[0]).name)
    if current is not None:
        current.begin_cell(execution_count, "")


# In a rank, the preloaded probe has it.
_mark_for_rank = getattr(ctypes.PyDLL(None), "waitline_mark_region", lambda name: None)


class region(contextlib.ContextDecorator):
    """Marks a phase: `with waitline.region("load"): ...`. It counts on the main thread, and costs little anywhere."""

    def __init__(self, name: str) -> None:
        self._name = sys.intern(str(name))

    def __enter__(self) -> None:
        if threading.current_thread() is threading.main_thread():
            _probe.begin_region(self._name.encode(errors="replace"))
            _probe.mark_region(self._name)
            _mark_for_rank(self._name.encode(errors="replace"))

    def __exit__(self, *error: object) -> None:
        if threading.current_thread() is threading.main_thread():
            _mark_for_rank(None)
            _probe.mark_region(None)
            _probe.end_region()
