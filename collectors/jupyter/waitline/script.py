"""Runs the cells of an exported notebook, in IPython, as their kernel did."""

from __future__ import annotations

import asyncio
import functools
import os
import sys
from pathlib import Path
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import ExecutionResult, InteractiveShell
from traitlets.config import Config

from . import extension
from .figures import Figures
from .link import NODE_SOCKET, is_listening

_figures = Figures(Path(sys.argv[0] or "cells"))


class _ResultPrinter(DisplayHook):
    def write_output_prompt(self) -> None:
        """A notebook has the prompt beside a result, and not in it."""

    def write_format_data(self, format_dict: dict[str, Any], md_dict: object = None) -> None:
        _figures.save(extension.script_cell, format_dict)
        print(format_dict.get("text/plain", ""))


class _DisplayPrinter(DisplayPublisher):
    def publish(self, data: dict[str, Any], *_: object, **__: object) -> None:
        _figures.save(extension.script_cell, data)
        if "text/plain" in data:
            print(data["text/plain"])


class _Shell(InteractiveShell):
    def enable_gui(self, gui: str | None = None) -> None:
        """A batch job has no windows."""

    def _showtraceback(self, etype: object, evalue: object, stb: list[str]) -> None:
        print(self.InteractiveTB.stb2text(stb), file=sys.stderr)


@functools.cache
def _start() -> tuple[InteractiveShell, asyncio.AbstractEventLoop]:
    sys.path[0] = ""
    # As in a kernel, each cell's figures are then shown at its end, and closed.
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")
    # So that the output of commands comes in its turn.
    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, encoding="utf-8", closefd=False)  # noqa: SIM115
    config = Config({"HistoryManager": {"enabled": False}, "InteractiveShell": {"colors": "nocolor"}})
    shell = _Shell.instance(
        config=config, displayhook_class=_ResultPrinter, display_pub_class=_DisplayPrinter, separate_in=""
    )
    extension.load_for_script(shell, is_listening(os.environ.get("WAITLINE_SOCKET") or NODE_SOCKET))
    return shell, asyncio.new_event_loop()


async def _run(shell: InteractiveShell, source: str) -> ExecutionResult:
    """A kernel's event loop runs during every cell, whether that awaits or not."""
    try:
        python = shell.transform_cell(source)
    except SyntaxError:
        python = ""
    if not shell.should_run_async(source, transformed_cell=python):
        plain: ExecutionResult = shell.run_cell(source, store_history=True)
        return plain
    result: ExecutionResult = await shell.run_cell_async(source, store_history=True, transformed_cell=python)
    shell.events.trigger("post_execute")
    shell.events.trigger("post_run_cell", result)
    return result


def run_cell(execution_count: int, source: str, *, may_fail: bool = False) -> None:
    """A cell that fails ends the script, unless it may. A newline at the beginning of the source is not part of it."""
    shell, loop = _start()
    shell.execution_count = extension.script_cell = execution_count
    result = loop.run_until_complete(_run(shell, source.removeprefix("\n")))
    if isinstance(result.error_in_exec, KeyboardInterrupt) or not (result.success or may_fail):
        sys.exit(f"waitline: cell {execution_count} has failed, so the script ends here")
