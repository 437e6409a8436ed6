"""Writes a kernel's cells as a script, with a batch launcher that runs it under Waitline."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
import sys
from pathlib import Path

from .history import MOST_CELLS_KEPT, History, RunCell
from .link import EXECUTABLE, WaitlineError

OWN_MAGIC = re.compile(r"^ *%((re|un)?load_ext +)?waitline( .*)?$", re.MULTILINE)
ASKS_USER = re.compile(r"(?<![\w.])(input|breakpoint)\(|\bgetpass\(|^\s*%debug", re.MULTILINE)
SEAL = "# Written by %waitline export, which replaces this file only while it is unchanged: "
# They say which programs and packages the kernel finds. Others may hold secrets, and stay out of the launcher.
CARRIED_VARIABLES = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX")

SCRIPT = '''"""The cells of a notebook. IPython runs each, with its magics, its `await` and its result."""

from waitline.script import run_cell
'''
LAUNCHER = """#!/bin/sh
#SBATCH --job-name={name}
#SBATCH --ntasks=1
# Add the cores, memory and time that it needs. Run it with sbatch, or directly.
cd {folder} || exit
{environment}exec {waitline} run --no-clobber --json {json} --html {html} -- {python} {script}
"""


def _sealed(contents: bytes) -> bytes:
    return contents + f"{SEAL}{hashlib.sha256(contents).hexdigest()[:16]}\n".encode()


def _is_edited(file: Path) -> bool:
    """Refuses a file that no export has written."""
    if not file.exists() and not file.is_symlink():
        return False
    contents = file.read_bytes() if file.is_file() and not file.is_symlink() else b""
    if SEAL.encode() not in contents:
        raise WaitlineError(f"{file} exists already; name another file")
    return contents != _sealed(contents.rpartition(SEAL.encode())[0])


def _environment_lines() -> str:
    """As the kernel began. What its cells have changed, the script changes again."""
    entries = (os.fsdecode(entry).partition("=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    return "".join(f"export {name}={shlex.quote(value)}\n" for name, _, value in entries if name in CARRIED_VARIABLES)


def _call_of(cell: RunCell) -> str:
    source = cell.source.rstrip("\n")
    quotes = next((quotes for quotes in ('"""', "'''") if quotes not in source), None)
    is_plain = quotes and source.replace("\n", "").replace("\t", "").isprintable()
    literal = f"r{quotes}\n{source}\n{quotes}" if is_plain else repr(f"\n{source}")
    return f"\nrun_cell({cell.count}, {literal}{', may_fail=True' if cell.ending in ('failed', 'unknown') else ''})\n"


def _remarks(cells: list[RunCell]) -> list[str]:
    kinds = {
        "Left out, since a script cannot stop where the interrupt did": [
            cell for cell in cells if cell.ending == "interrupted"
        ],
        "Failed here, and will run as far as they get": [cell for cell in cells if cell.ending == "failed"],
        "Ran unwatched, and will run to their end or error": [cell for cell in cells if cell.ending == "unknown"],
        "Have not run as they stand now": [cell for cell in cells if cell.ending == "not run"],
        "May ask for input, which a batch job lacks": [cell for cell in cells if ASKS_USER.search(cell.source)],
    }
    return [f"{words}: {', '.join(f'cell {cell.count}' for cell in found)}." for words, found in kinds.items() if found]


def export(history: History, notebook: list[tuple[str, str]] | None, first_folder: str, script: Path) -> str:
    """Returns what to tell the user. `notebook` has the ids and sources of its cells, if the front end has given them."""
    script = script.absolute()
    if script.suffix in (".sh", ".json", ".html") or script.is_dir():
        raise WaitlineError("name the script, as in analysis.py; its launcher and reports get the same name")
    if not history.is_whole:
        raise WaitlineError(f"this kernel has run more than {MOST_CELLS_KEPT:,} cells; restart it and run them again")
    launcher = script.with_suffix(".sh")
    run = history.match(notebook) if notebook else history.latest_run()
    cells = [cell for cell in run if cell.ending != "unparsed" and OWN_MAGIC.sub("", cell.source).strip()]
    remarks = _remarks(cells)
    if not notebook and len(run) < len(history.cells):
        remarks.append(f"The notebook was run again from cell {run[0].count}, so the script begins there.")
        if dropped := [f"cell {cell.count}" for cell in history.cells[: -len(run)] if not any(map(cell.is_like, run))]:
            remarks.append(f"Left out, since they did not run again: {', '.join(dropped)}.")
    words = {
        "name": re.sub(r"\W", "_", script.stem),
        "folder": first_folder,
        "waitline": EXECUTABLE,
        "json": script.with_suffix(".json"),
        "html": script.with_suffix(".html"),
        "python": sys.executable,
        "script": script,
    }
    try:
        keeps_launcher = _is_edited(launcher)
        if _is_edited(script):
            raise WaitlineError(f"{script} has been edited since its export; name another file")
        body = "".join(_call_of(cell) for cell in cells if cell.ending != "interrupted")
        script.write_bytes(_sealed(f"{SCRIPT}{body}\n".encode()))
        if not keeps_launcher:
            quoted = {key: shlex.quote(str(word)) for key, word in words.items()}
            text = LAUNCHER.format_map(quoted | {"environment": _environment_lines()})
            launcher.write_bytes(_sealed(text.encode(errors="surrogateescape")))
            launcher.chmod(launcher.stat().st_mode | 0o100)
    except OSError as error:
        raise WaitlineError(f"cannot write {error.filename}: {error.strerror}") from None
    done = f"Wrote {script}, and kept your edited {launcher}." if keeps_launcher else f"Wrote {script} and {launcher}."
    return "\n".join([done, *remarks])
