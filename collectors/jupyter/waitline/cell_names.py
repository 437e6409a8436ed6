"""Tells the collector which cell, and which of its lines, each piece of code comes from."""

from __future__ import annotations

import ast
import itertools
import re
import sys
from typing import TYPE_CHECKING

from . import _probe

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

MOST_LINES = 0xFFFF
TIMING = re.compile(r"%%time(it)?\b")


def _count_leading(lines: list[str], pattern: str) -> int:
    return min(len(list(itertools.takewhile(re.compile(pattern).fullmatch, lines))), MOST_LINES)


class CellNames:
    def __init__(self, shell: InteractiveShell) -> None:
        self.files: dict[str, int] = {}  # with their cells' execution counts
        self._counts: dict[str, int] = getattr(shell.compile, "_filename_map", {})
        self._seen: dict[str, int] = {}
        self._count = self._blank_lines = self._magic_lines = 0
        self._is_timed = False
        for file, count in self._take_new():
            self._name(file, count, 0)

    def _take_new(self) -> set[tuple[str, int]]:
        new = self._counts.items() - self._seen.items()
        self._seen.update(new)
        return new

    def _name(self, file: str, count: int, lines_before: int) -> None:
        if count:
            self.files[file] = count
            _probe.name_cell(file, count, lines_before)

    def running_files(self) -> list[str]:
        """Those of the cells that the caller is within, the outermost first."""
        frame, files = sys._getframe().f_back, []
        while frame:
            if frame.f_code.co_name == "<module>" and frame.f_code.co_filename in self.files:
                files.append(frame.f_code.co_filename)
            frame = frame.f_back
        return files[::-1]

    def begin_cell(self, count: int, source: str) -> None:
        lines = source.splitlines()
        self._count, self._blank_lines = count, _count_leading(lines, r"\s*")
        head = lines[: _count_leading(lines, r"\s*(%%.*)?")]
        # In place of %%waitline, the body keeps a comment.
        magics = [number for number, line in enumerate(head, 1) if re.match(r"\s*%%(?!waitline)", line)]
        self._magic_lines = magics[-1] + _count_leading(lines[magics[-1] :], r"\s*") if magics else 0
        body = lines[self._magic_lines :]
        # All timed code has the same file, so a %time within it could not be told from the body.
        is_timed = any(map(TIMING.search, head)) and not any(re.search(r"%time(it)?\b", line) for line in body)
        if is_timed or self._is_timed:
            _probe.name_cell("timed body", count if is_timed else 0, self._magic_lines, min(len(body), MOST_LINES))
        self._is_timed = is_timed

    def name_compiled(self, tree: ast.AST, depth: int) -> None:
        """At a depth above 1, the running cell runs another: its own body under a cell magic, or else foreign code."""
        lines_before = self._magic_lines if depth > 1 else self._blank_lines
        for file, count in self._take_new():
            if depth == 0:
                self._name(file, count, 0)
            elif depth == 1 or self._magic_lines:
                self._name(file, self._count, lines_before)
        # cloudpickle sends these to workers without their file, and those in timed code have none.
        for node in ast.iter_child_nodes(tree):
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                _probe.name_cell(f"def {node.name}", self._count, self._magic_lines or self._blank_lines)
