"""The cells that a kernel has run, and how each ended. It outlasts a reload of the extension, and %reset."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

MOST_CELLS_KEPT = 10_000


@dataclass
class RunCell:
    count: int
    source: str
    id: str | None = None  # in its notebook
    ending: Literal["unknown", "running", "finished", "failed", "unparsed", "interrupted", "not run"] = "unknown"

    def is_like(self, other: RunCell) -> bool:
        return self.source.strip() == other.source.strip() or (self.id is not None and self.id == other.id)


class History:
    def __init__(self) -> None:
        self.cells: list[RunCell] = []
        self.is_whole = True

    def add(self, cell: RunCell) -> None:
        self.is_whole = len(self.cells) < MOST_CELLS_KEPT
        if self.is_whole:
            self.cells.append(cell)

    def catch_up(self, shell: InteractiveShell) -> None:
        """Adds the cells that ran unwatched. The last of them is loading the extension."""
        known = self.cells[-1].count if self.cells else 0
        # Only newer IPythons keep these.
        errors = getattr(shell.history_manager, "exceptions", {})
        for _, count, source in shell.history_manager.get_range(start=known + 1) if shell.history_manager else []:
            was_interrupted = errors.get(count, {}).get("ename") == "KeyboardInterrupt"
            self.add(RunCell(count, str(source), ending="interrupted" if was_interrupted else "unknown"))
        for cell in self.cells[:-1]:
            cell.ending = "unknown" if cell.ending == "running" else cell.ending
        if self.cells and self.cells[-1].count > known:
            self.cells[-1].ending = "running"

    def latest_run(self) -> list[RunCell]:
        """From the last time that the notebook was run again from its first cell, with most cells that had run before."""
        for start in range(len(self.cells) - 1, 0, -1):
            again = self.cells[start:]
            if not again[0].is_like(self.cells[0]):
                continue
            before = {cell.id or cell.source: cell for cell in self.cells[:start]}.values()
            repeated = sum(any(map(cell.is_like, again)) for cell in before)
            if repeated == len(before) or repeated > max(len(before) / 2, 1):
                return again
        return self.cells

    def match(self, notebook: list[tuple[str, str]]) -> list[RunCell]:
        """The notebook's cells, each as it ended when it last ran with this source."""
        unmatched, cells = self.cells[::-1], []
        spare_counts = itertools.count(self.cells[-1].count + 1 if self.cells else 1)
        for name, source in notebook:
            ran = next(
                (one for one in unmatched if one.source.strip() == source.strip() and one.id in (name, None)), None
            )
            if ran:
                unmatched.remove(ran)
            cells.append(ran or RunCell(next(spare_counts), source, name, "not run"))
        return cells


history = History()
