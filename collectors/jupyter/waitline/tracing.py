"""A trace of every call in one or more cells."""

from __future__ import annotations

import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from . import _probe
from .link import EXECUTABLE, WaitlineError


@dataclass
class Call:
    """All calls of one function from one call path."""

    name: str
    place: str = ""
    calls: int = 0
    seconds: float = 0
    children: dict[tuple[str, str], Call] = field(default_factory=dict)


@dataclass
class TraceOptions:
    only: list[str]
    skip: list[str]
    otf2: Path | None

    def __post_init__(self) -> None:
        if self.otf2 and any((self.otf2 / name).exists() for name in ("traces.otf2", "traces.def", "traces")):
            raise WaitlineError(f"{self.otf2} holds an archive already; name another folder")

    def keeps(self, module: object) -> bool:
        def is_in(packages: list[str]) -> bool:
            return any(f"{module}.".startswith(f"{package}.") for package in packages)

        return not is_in([*self.skip, "waitline"]) and (not self.only or is_in(self.only))


def _label(function: _probe.Function) -> tuple[str, str, int]:
    name, file, cell, line = function
    if cell and name == "<module>":
        return f"cell {cell}", "", 0
    return name, f"cell {cell}" if cell else file, line


class Trace:
    def __init__(self, options: TraceOptions, first_cell: int) -> None:
        self.first_cell = first_cell
        if sys.getprofile() is not None:
            raise WaitlineError("another profiler is running in this kernel")
        self._archive = options.otf2.absolute() if options.otf2 else None
        self.notes: list[str] = []
        _probe.start_tracing(options.keeps, self._archive is not None)

    def abort(self) -> None:
        _probe.stop_tracing(False)

    def stop(self) -> Call:
        result = _probe.stop_tracing(True)
        if result is None:
            raise WaitlineError("the trace was given up for lack of memory")
        functions, nodes, events, left_out = result
        labels = [_label(function) for function in functions]
        if left_out:
            self.notes.append(
                f"{left_out:,} calls were beyond the limits of a trace, and count as their callers' own time."
            )
        if self._archive:
            self._write_archive(self._archive, labels, events)
        calls = [Call("all")]
        for parent, function, count, seconds in nodes[1:]:
            name, file, line = labels[function]
            place = f"{Path(file).name}:{line}" if line else file
            call = calls[parent].children.setdefault((name, place), Call(name, place))
            # IPython runs a cell's statements one by one.
            call.calls = call.calls + count if parent else 1
            call.seconds += seconds
            calls.append(call)
        calls[0].seconds = sum(call.seconds for call in calls[0].children.values())
        return calls[0]

    def _write_archive(self, folder: Path, labels: list[tuple[str, str, int]], events: bytes) -> None:
        table = "".join(f"{line}\t{' '.join(name.split())}\t{' '.join(file.split())}\n" for name, file, line in labels)
        try:
            command = [str(EXECUTABLE), "write-calls", str(folder)]
            writer = subprocess.run(
                command, input=(table + "\n").encode(errors="replace") + events, capture_output=True
            )
            failure = writer.stderr.decode(errors="replace").strip() if writer.returncode else None
        except OSError as error:
            failure = str(error)
        self.notes.append(
            f"The archive is {folder / 'traces.otf2'}." if failure is None else f"No archive was written: {failure}"
        )
