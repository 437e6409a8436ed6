"""Static pictures, which a saved notebook keeps: as HTML, and as text for a terminal."""

import zlib
from dataclasses import dataclass
from html import escape

from .link import Report
from .tracing import Call

SMALLEST_DRAWN = 0.002
SMALLEST_LISTED = 0.02
DEEPEST = 60


@dataclass
class Picture:
    text: str
    html: str

    def __repr__(self) -> str:
        return "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in self.text)

    def _repr_html_(self) -> str:
        return self.html


def _time(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds >= 100 else f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def _caption(call: Call) -> str:
    place = f" ({call.place})" if call.place else ""
    return f"{call.name}{place}: {_time(call.seconds)}, {call.calls:,} {'call' if call.calls == 1 else 'calls'}"


def _larger_children(call: Call, least: float, depth: int) -> list[Call]:
    children = sorted(call.children.values(), key=lambda child: -child.seconds)
    return [child for child in children if child.seconds > least and depth < DEEPEST]


def flame_graph(root: Call, notes: list[str]) -> Picture:
    def boxes(parent: Call, depth: int) -> str:
        drawn = ""
        for call in _larger_children(parent, SMALLEST_DRAWN * root.seconds, depth):
            hue = zlib.crc32(call.name.encode(errors="replace")) % 40
            colour = f"hsl({10 + hue + (170 if call.place == 'region' else 0)},85%,74%)"
            caption = escape(_caption(call))
            drawn += (
                f'<div style="width:{100 * call.seconds / parent.seconds:.2f}%;min-width:0">'
                f'<div title="{caption}" style="background:{colour};color:#111;margin:0 1px 1px 0;text-indent:4px;'
                f'white-space:nowrap;overflow:hidden">{caption}</div>{boxes(call, depth + 1)}</div>'
            )
        return f'<div style="display:flex">{drawn}</div>' if drawn else ""

    def lines(parent: Call, depth: int) -> list[str]:
        return [
            line
            for call in _larger_children(parent, SMALLEST_LISTED * root.seconds, depth)
            for line in ["  " * depth + _caption(call), *lines(call, depth + 1)]
        ]

    words = [f"Traced {_time(root.seconds)}. Tracing makes short calls look longer than they are.", *notes]
    return Picture(
        "\n".join([*lines(root, 0), *words]),
        f'<div class="tex2jax_ignore mathjax_ignore" style="font:12px/20px system-ui,sans-serif;width:100%">'
        f"{boxes(root, 0)}{escape(' '.join(words))}</div>",
    )


def _place(spot: Report) -> str:
    file = spot["file"] or (f"cell {spot['cell']}" if spot["cell"] else "")
    where = f"{file}, line {spot['line']}" if spot["line"] else ""
    return ", ".join(part for part in (spot["function"].removeprefix("<module>"), where) if part)


def workers_of(cells: list[Report]) -> list[str]:
    """Other threads and processes are not traced, but sampled."""
    spots = sorted((spot for cell in cells for spot in cell["hot_in_workers"]), key=lambda spot: -spot["seconds"])
    listed = "; ".join(f"{_time(spot['seconds'])} in {_place(spot)}" for spot in spots[:5])
    return [f"Workers, by samples: {listed}."] if spots else []


def summary(reports: list[Report]) -> Picture:
    """The slowest cells, and the findings."""
    lines = []
    for report in reports:
        cells = sorted(report.get("cells", []), key=lambda cell: -cell["seconds"])[:10]
        lines += [f"{'cell':>5} {'time':>9} {'CPU':>9} {'memory':>10}  most time in"] if cells else []
        for cell in sorted(cells, key=lambda cell: cell["number"]):
            hot = "".join(map(_place, cell["hot_lines"][:1]))
            lines.append(
                f"{cell['execution_count']:5} {_time(cell['seconds']):>9} {_time(cell['cpu_seconds']):>9} "
                f"{cell['peak_memory_bytes'] / 1e6:7,.0f} MB  {hot}"
            )
        if "cells" not in report:
            job, efficiency = report["job"], report["efficiency"]["parallel"]
            rating = "" if efficiency is None else f", efficiency {efficiency:.0%}"
            lines.append(f"Job {job['id']} ({job['program']}), {job['ranks']} ranks, {job['state']}{rating}")
        lines += [*report["notes"], *(finding["summary"] for finding in report["findings"][:5])]
    text = "\n".join(lines) or "No cell has run so far."
    return Picture(
        text, f"<details><summary>Summary, as saved with the notebook</summary><pre>{escape(text)}</pre></details>"
    )
