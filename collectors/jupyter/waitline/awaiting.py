"""Tells the collector where a cell awaits. Its frames are on no stack meanwhile, so no sample finds them."""

import asyncio
import collections
import contextlib
from typing import Any

from . import _probe

EVERY_SECONDS = 0.05


class AwaitWatch:
    """It runs only while the cell leaves the event loop to others, so it costs a cell without `await` nothing."""

    def __init__(self, cells: dict[str, int]) -> None:
        """`cells` has the execution count of each cell's file."""
        self.looks: collections.Counter[str] = collections.Counter()
        self._cells = cells
        self._next: asyncio.Handle | None = None
        with contextlib.suppress(RuntimeError):
            if task := asyncio.current_task():
                self._next = task.get_loop().call_soon(self._look, task, "")

    def _look(self, task: asyncio.Task[Any], told: str) -> None:
        frames = line = ""
        awaited: object = task.get_coro()
        while frame := getattr(awaited, "cr_frame", None):
            name = getattr(frame.f_code, "co_qualname", frame.f_code.co_name)  # it came with Python 3.11
            frames = f"{frame.f_lineno}\t{name}\t{frame.f_code.co_filename}\n{frames}"
            if cell := self._cells.get(frame.f_code.co_filename):
                line = f"cell {cell}:{frame.f_lineno}"
            awaited = getattr(awaited, "cr_await", None)
        if line:
            self.looks[line] += 1
        if frames != told:
            _probe.await_at(frames.encode(errors="replace"))
        self._next = task.get_loop().call_later(EVERY_SECONDS, self._look, task, frames)

    def stop(self) -> None:
        if self._next:
            self._next.cancel()
