"""A trace of every call in one or more cells."""

from __future__ import annotations

import collections
import re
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

    def add(self, name: str, place: str, calls: int, seconds: float) -> Call:
        child = self.children.setdefault((name, place), Call(name, place))
        child.calls += calls
        child.seconds += seconds
        return child


@dataclass
class TraceOptions:
    only: list[str]
    skip: list[str]
    otf2: Path | None

    def __post_init__(self) -> None:
        if self.otf2 and any((self.otf2 / name).exists() for name in ("traces.otf2", "traces.def", "traces")):
            raise WaitlineError(f"{self.otf2} holds an archive already; name another folder")

    def keeps(self, module: object) -> bool | None:
        """None leaves out what the module calls too, down to a cell's code."""

        def is_in(packages: list[str]) -> bool:
            return any(f"{module}.".startswith(f"{package}.") for package in packages)

        if (self.only or self.skip) and is_in(["IPython", "ipykernel"]):
            return None
        return not is_in([*self.skip, "waitline"]) and (not self.only or is_in(self.only))


def _label(function: _probe.Function) -> tuple[str, str, int]:
    name, file, cell, line = function
    if cell and name == "<module>":
        return f"cell {cell}", "", 0
    return name, f"cell {cell}" if cell else file, line


def _import_of(file: str) -> str:
    path = file.removesuffix(".py").removesuffix("/__init__")
    parts = re.split(r"-packages/|/python3\.\d+/", path)
    return "import " + (parts[-1].replace("/", ".") if len(parts) > 1 else Path(path).name)


def _tree(labels: list[tuple[str, str, int]], nodes: list[_probe.Node]) -> Call:
    """An import is one call. IPython's own calls are left out, with all below them that leads to no cell."""
    leads_to_cell = [False] * len(nodes)
    for index in range(len(nodes) - 1, 0, -1):
        name, file, line = labels[nodes[index][1]]
        leads_to_cell[index] |= (file or name).startswith(("cell ", "<timed"))
        leads_to_cell[nodes[index][0]] |= leads_to_cell[index]
    root = Call("all")
    # For each node: the call that its children go to, and what they are within.
    places: list[tuple[Call, str]] = [(root, "")]
    for index, (parent, function, count, seconds) in enumerate(nodes[1:], 1):
        (name, file, line), (above, within) = labels[function], places[parent]
        place = f"{Path(file).name}:{line}" if line else file
        if within == "module" or (within == "ipython" and not leads_to_cell[index]):
            places.append((above, within))
        elif within == "importer" or file.startswith("<frozen importlib"):
            if name == "<module>":
                above.add(_import_of(file), "", 0, seconds)
            places.append((above, "module" if name == "<module>" else "importer"))
        elif re.search(r"/(IPython|ipykernel)/", file) or (
            within == "ipython" and not file.startswith(("cell ", "<timed"))
        ):
            places.append((above, "ipython"))
        elif file.startswith("<timed") and name == "<module>":
            places.append((above, ""))
        else:
            call = above.add(name, place, count, seconds)
            # IPython runs a cell's statements one by one.
            call.calls = call.calls if parent or place else 1
            places.append((call, ""))
    return root


class Trace:
    def __init__(self, options: TraceOptions, first_cell: int) -> None:
        self.first_cell = first_cell
        if sys.getprofile() is not None:
            raise WaitlineError("another profiler is running in this kernel")
        self._archive = options.otf2.absolute() if options.otf2 else None
        self.notes: list[str] = []
        self.cell_seconds = 0.0
        self.awaited: collections.Counter[str] = collections.Counter()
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
        root = _tree(labels, nodes)
        # No call runs while a cell awaits.
        rest = self.cell_seconds - sum(call.seconds for call in root.children.values())
        for place, looks in self.awaited.items():
            root.add("await", place, 0, max(rest, 0) * looks / self.awaited.total())
        root.seconds = sum(call.seconds for call in root.children.values())
        return root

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
