"""Static pictures, which a saved notebook keeps: as HTML, and as text for a terminal."""

import colorsys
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

    def bundle(self) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self.html}


def _time(seconds: float) -> str:
    if seconds >= 180:
        return f"{seconds / 3600:.3g} h" if seconds >= 7200 else f"{seconds / 60:.3g} min"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"


def _caption(call: Call) -> str:
    place = f" ({call.place})" if call.place else ""
    count = f", {call.calls:,} {'call' if call.calls == 1 else 'calls'}" if call.calls else ""
    return f"{call.name}{place}: {_time(call.seconds)}{count}"


def _larger_children(call: Call, least: float, depth: int) -> list[Call]:
    children = sorted(call.children.values(), key=lambda child: -child.seconds)
    return [child for child in children if child.seconds > least and depth < DEEPEST]


def flame_graph(root: Call, notes: list[str]) -> Picture:
    def boxes(parent: Call, depth: int) -> str:
        drawn = ""
        for call in _larger_children(parent, SMALLEST_DRAWN * root.seconds, depth):
            hue = zlib.crc32(call.name.encode(errors="replace")) % 40
            parts = colorsys.hls_to_rgb((10 + hue + (170 if call.place == "region" else 0)) / 360, 0.74, 0.85)
            colour, caption = bytes(round(255 * part) for part in parts).hex(), escape(_caption(call))
            # Only styles that JupyterLab lets an untrusted notebook keep.
            drawn += (
                f'<div style="float:left;width:{int(1e4 * min(call.seconds / parent.seconds, 1)) / 100}%">'
                f'<div title="{caption}" style="background-color:#{colour};color:#111;margin-right:1px;margin-bottom:1px;'
                f'text-indent:4px;white-space:nowrap;overflow:hidden">{caption}</div>{boxes(call, depth + 1)}</div>'
            )
        return drawn

    def lines(parent: Call, depth: int) -> list[str]:
        return [
            line
            for call in _larger_children(parent, SMALLEST_LISTED * root.seconds, depth)
            for line in ["  " * depth + _caption(call), *lines(call, depth + 1)]
        ]

    words = [f"Traced {_time(root.seconds)}. Tracing makes short calls look longer than they are.", *notes]
    return Picture(
        "\n".join([*lines(root, 0), *words]),
        f'<div class="tex2jax_ignore mathjax_ignore" style="font-size:12px;line-height:20px;width:100%">'
        f'{boxes(root, 0)}<div style="clear:both">{escape(" ".join(words))}</div></div>',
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
    # A job that a cell has started has the findings that matter.
    for report in reversed(reports):
        cells = sorted(report.get("cells", []), key=lambda cell: (cell["state"] != "killed", -cell["seconds"]))[:10]
        lines += [f"{'cell':>5} {'time':>9} {'CPU':>9} {'memory':>10}  most time in"] if cells else []
        for cell in sorted(cells, key=lambda cell: cell["number"]):
            hot = "".join(map(_place, cell["hot_lines"][:1]))
            hot += "" if cell["state"] == "finished" else f" ({cell['state']})"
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
