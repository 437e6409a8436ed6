"""Writes recorded cells as a script, with a batch launcher that runs it under Waitline."""

import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from .link import EXECUTABLE, WaitlineError

# These magics only measure the code that they are given.
TRANSPARENT = re.compile(r"\A(\s*%%(waitline|time)\b.*\n)+|(?<![^\n])( *)%time +")

LAUNCHER = """#!/bin/sh
#SBATCH --job-name={name}
#SBATCH --ntasks=1
# Add the cores, memory and time that it needs. Run it with sbatch, or directly.
cd {folder} || exit
exec {waitline} run --no-clobber --json {json} --html {html} -- {python} {script}
"""


def _without_ipython(line: str) -> str:
    """IPython has turned each magic and shell escape into a call on one line."""
    code = line.lstrip()
    indent = line.removesuffix(code)
    if "get_ipython()." not in code:
        return line
    command = re.fullmatch(r"get_ipython\(\)\.system\((.*)\)", code)
    # IPython would put variables in the place of braces and dollars.
    if command and not re.search(r"[{$]", command[1]):
        return f"{indent}subprocess.run({command[1]}, shell=True)"
    if re.match(r"get_ipython\(\)\.run_line_magic\('(waitline|\w*load_ext|matplotlib|autoreload|config)'", code):
        return f"{indent}pass"
    return f"{indent}raise NotImplementedError({'This needs IPython: ' + code!r})"


def export(cells: list[tuple[int, str]], transform: Callable[[str], str], script: Path) -> str:
    """Returns what to tell the user."""
    script = script.absolute()
    launcher = script.with_suffix(".sh")
    for file in (script, launcher):
        if file.exists() or file.is_symlink() or script == launcher:
            raise WaitlineError(f"{file} exists already; name another file")
    lines = ["import subprocess", "", "import waitline"]
    for count, source in cells:
        python = transform(TRANSPARENT.sub(lambda found: found[3] or "", source))
        body = [_without_ipython(line) for line in python.splitlines()]
        if set(body) - {"", "pass"}:
            lines += ["", f"waitline.next_cell({count})", *body]
    lines.sort(key=lambda line: not line.startswith("from __future__ "))
    words = {
        "name": re.sub(r"\W", "_", script.stem),
        "folder": Path.cwd(),
        "waitline": EXECUTABLE,
        "json": script.with_suffix(".json"),
        "html": script.with_suffix(".html"),
        "python": sys.executable,
        "script": script,
    }
    try:
        script.write_text("\n".join(lines) + "\n", encoding="utf-8")
        launcher.write_text(LAUNCHER.format_map({key: shlex.quote(str(word)) for key, word in words.items()}))
        launcher.chmod(launcher.stat().st_mode | 0o100)
    except OSError as error:
        raise WaitlineError(f"cannot write {error.filename}: {error.strerror}") from None
    needs = sum("This needs IPython" in line for line in lines)
    return f"Wrote {script} and {launcher}." + (
        f" Replace the {needs} line(s) in it that need IPython." if needs else ""
    )
