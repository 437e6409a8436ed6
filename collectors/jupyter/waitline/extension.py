"""Joins a session to IPython: the hooks around cells, and the magics."""

from __future__ import annotations

import ast
import atexit
import contextlib
import functools
import inspect
import json
import os
import re
import sys
import threading
import time
import urllib.parse
import urllib.request
from pathlib import Path
from typing import TYPE_CHECKING

from IPython.core.error import UsageError
from IPython.core.inputtransformer2 import leading_indent
from IPython.display import display

from . import session
from .arguments import parse_line, trace_options
from .awaiting import AwaitWatch
from .cell_names import CellNames
from .display import flame_graph, summary, workers_of
from .export import export
from .history import RunCell, history
from .link import PATIENCE, Report, UnknownJobError, WaitlineError, is_listening, views
from .session import Outcome, Session
from .signpost import Signpost
from .tracing import Trace, TraceOptions

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

    from .widget import LiveOutput

# A summary that does not come at once is not asked for again for so long.
SUMMARY_PAUSE = 60
# The execution count of the cell that an exported script runs, or 0 in a kernel.
script_cell = 0


def _notice(text: str) -> None:
    print(f"waitline: {text}", file=sys.stderr)


def _on_main_thread() -> bool:
    """A subshell runs its cells on another."""
    return threading.current_thread() is threading.main_thread()


def _find_cell_magic(lines: list[str]) -> tuple[int, TraceOptions] | None:
    """A valid %%waitline among the cell magics that a cell begins with."""
    for index, line in enumerate(lines):
        if line.strip() and not line.lstrip().startswith("%%"):
            break
        with contextlib.suppress(WaitlineError):
            if magic := re.fullmatch(r"%%waitline(\s.*)?", line.strip()):
                return index, trace_options(parse_line(f"start {magic[1] or ''}"), check=not script_cell)
    return None


def _hide_cell_magic(lines: list[str]) -> list[str]:
    """So the cell runs as any other does: its result, errors, `await` and line numbers are IPython's own."""
    if (found := _find_cell_magic(lines)) is None:
        return lines
    before, body = lines[: found[0]], leading_indent(lines[found[0] + 1 :])
    return [*before, *([] if "".join(body[:1]).startswith("%%") else ["#\n"]), *body]


def _views_over_http(address: str, job: str, patience: float = PATIENCE) -> list[Report]:
    url = f"{address if '://' in address else 'http://' + address}/api/v1/views/{urllib.parse.quote(job, safe='')}"
    token = os.environ.get("WAITLINE_TOKEN")
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=patience) as response:
            return [json.load(response)]
    except (OSError, ValueError) as error:
        raise WaitlineError(f"cannot get job {job} from {address}: {error}") from None


class Extension(ast.NodeTransformer):
    def __init__(self, shell: InteractiveShell, for_script: bool = False) -> None:
        self.shell = shell
        self.session = session.current = Session(Path(sys.argv[0]).name if for_script else "notebook")
        self.signpost: Signpost | None = None
        if hasattr(shell, "kernel") and not self.session.trouble:
            from ipykernel.connect import get_connection_file

            with contextlib.suppress(RuntimeError, OSError):
                self.signpost = Signpost(get_connection_file())
                self.signpost.write(self.session.socket_name, self.session.job_id)
                atexit.register(self.signpost.remove)
        self.names = CellNames(shell)
        history.catch_up(shell)
        self.began = 0.0
        self.depth = 0
        self.trace: Trace | None = None
        self.traces_one_cell = False
        self.awaits: AwaitWatch | None = None
        # The latest of the kernel's own, and of another job's.
        self.outputs: dict[bool, LiveOutput] = {}
        self.next_summary = 0.0
        self.is_watched = not self.session.trouble
        if self.session.trouble:
            _notice(f"cells run as before, but are not watched: {self.session.trouble}")

        if self.session.daemon and self.session.daemon.url:
            _notice(f"live at {self.session.daemon.url}")
        shell.events.register("pre_run_cell", self.before_cell)
        shell.events.register("post_run_cell", self.after_cell)
        shell.ast_transformers.append(self)
        shell.input_transformers_cleanup.append(_hide_cell_magic)
        shell.register_magic_function(self.magic, "line_cell", "waitline")
        self.join_running_cell()

    def close(self) -> None:
        self.shell.events.unregister("pre_run_cell", self.before_cell)
        self.shell.events.unregister("post_run_cell", self.after_cell)
        self.shell.ast_transformers.remove(self)
        self.shell.input_transformers_cleanup.remove(_hide_cell_magic)
        for magics in self.shell.magics_manager.magics.values():
            magics.pop("waitline", None)
        for output in self.outputs.values():
            output.stop()
        if self.awaits:
            self.awaits.stop()
        if self.signpost:
            self.signpost.remove()
        self.session.close()

    def visit(self, tree: ast.AST) -> ast.AST:
        """IPython calls it once a cell has its file name, and before the cell runs."""
        self.names.name_compiled(tree, self.depth)
        return tree

    def begin_cell(self, count: int, source: str) -> None:
        self.began = time.monotonic()
        self.names.begin_cell(count, source)
        self.session.begin_cell(count, source)
        self.awaits = AwaitWatch(self.names.files)

    def join_running_cell(self) -> None:
        """That which loads the extension may go on for long."""
        running = self.names.running_files()
        if running and history.cells and self.names.files[running[0]] == history.cells[-1].count and _on_main_thread():
            self.depth = len(running)
            self.begin_cell(history.cells[-1].count, history.cells[-1].source)

    def before_cell(self, info: ExecutionInfo) -> None:
        if not _on_main_thread():
            return
        self.depth += 1
        if self.depth > 1:
            return
        # Some IPythons have counted the cell by now, but none has put it in the history.
        inputs = self.shell.history_manager
        counted = inputs is not None and len(inputs.input_hist_parsed) == self.shell.execution_count - 1
        count = script_cell or self.shell.execution_count - int(counted)
        if info.store_history:
            history.add(RunCell(count, info.raw_cell or "", info.cell_id, "running"))
        self.begin_cell(count, info.raw_cell or "")
        if not script_cell and (found := _find_cell_magic((info.raw_cell or "").splitlines())):
            try:
                self.start_trace(found[1])
                self.traces_one_cell = True
            except WaitlineError as error:
                _notice(f"this cell is not traced: {error}")

    def after_cell(self, result: ExecutionResult | None) -> None:
        if not _on_main_thread():
            return
        self.depth = max(0, self.depth - 1)
        if self.depth > 0:
            return
        # An interrupt between two statements counts for IPython as one before the cell.
        if result is None or isinstance(result.error_in_exec or result.error_before_exec, KeyboardInterrupt):
            outcome = self.session.end_cell(Outcome.INTERRUPTED)
        else:
            outcome = self.session.end_cell(Outcome.FINISHED if result.success else Outcome.FAILED)
        if history.cells and (cell := history.cells[-1]).ending == "running":
            is_unparsed = result is not None and result.error_before_exec is not None
            cell.ending = (
                "interrupted"
                if outcome is Outcome.INTERRUPTED
                else "finished"
                if outcome is Outcome.FINISHED
                else "unparsed"
                if is_unparsed
                else "failed"
            )
        if self.awaits:
            self.awaits.stop()
            if self.trace:
                self.trace.cell_seconds += time.monotonic() - self.began
                self.trace.awaited += self.awaits.looks
            self.awaits = None
        try:
            if self.traces_one_cell:
                self.stop_trace()
        except WaitlineError as error:
            _notice(str(error))
        if self.is_watched and not is_listening(self.session.socket_name):
            self.is_watched = False
            _notice("its daemon has gone. Cells run as before; %reload_ext waitline watches them again.")
        for output in self.outputs.values() if self.is_watched and time.monotonic() >= self.next_summary else []:
            try:
                output.refresh_summary(self.session.complete)
            except UnknownJobError:
                continue
            except WaitlineError:
                self.next_summary = time.monotonic() + SUMMARY_PAUSE

    def start_trace(self, options: TraceOptions) -> None:
        if self.trace:
            raise WaitlineError("a trace is running; end it with %waitline stop or %waitline abort")
        self.trace = Trace(options, self.session.cells_begun)

    def take_trace(self) -> Trace:
        if self.trace is None:
            raise WaitlineError("no trace is running; begin one with %waitline start")
        trace, self.trace, self.traces_one_cell = self.trace, None, False
        return trace

    def stop_trace(self) -> None:
        trace = self.take_trace()
        root = trace.stop()
        with contextlib.suppress(WaitlineError):
            cells = [cell for cell in self.session.report()["cells"] if cell["number"] >= trace.first_cell]
            trace.notes += workers_of(cells)
        display(flame_graph(root, trace.notes))

    def show(self, job: str, address: str | None = None) -> None:
        socket_name = "" if address else self.session.socket_name
        fetch = (
            functools.partial(_views_over_http, address, job) if address else functools.partial(views, socket_name, job)
        )
        if job == self.session.job_id:
            self.session.report(route="views")
        if not hasattr(self.shell, "kernel"):
            display(summary(fetch()))
            return
        from .widget import LiveOutput

        output = LiveOutput(socket_name, job, fetch, self.signpost.is_served if self.signpost else lambda: False)
        if earlier := self.outputs.get(job == self.session.job_id):
            earlier.stop()
        self.outputs[job == self.session.job_id] = output

    def notebook_cells(self) -> list[tuple[str, str]] | None:
        """Their ids and sources. Waitline's extension for JupyterLab sends them with a cell that exports."""
        request = getattr(self.shell, "parent_header", None) or {}
        cells: list[tuple[str, str]] | None = request.get("metadata", {}).get("waitlineCells")
        return cells

    def magic(self, line: str, cell: str | None = None) -> None:
        """Shows what this kernel does, live, and traces cells.

        %waitline                   the live view; in a terminal, the cells so far
        %waitline job ID            follows a job; add --at HOST:PORT if this node has no collector
        %%waitline [OPTIONS]        traces every call of this cell, and shows a flame graph
        %waitline start [OPTIONS]   traces the next cells, until `%waitline stop` or `%waitline abort`
        %waitline export [FILE]     writes the cells so far as a script, with a batch launcher

        --only MODULES, --skip MODULES   keep or leave out these packages, separated by commas
        --otf2 FOLDER                    also write an OTF2 archive
        """
        if script_cell:
            return
        if line.strip() in ("help", "--help", "-h"):
            print(inspect.getdoc(self.magic))
            return
        try:
            arguments = parse_line(line if cell is None else f"start {line}")
            command = arguments.command
            if command is None:
                self.show(self.session.job_id)
            elif command == "job":
                self.show(arguments.id, arguments.at)
            elif command == "start":
                options = trace_options(arguments)
                if cell is not None:
                    raise WaitlineError("%%waitline must be the first line of its cell")
                self.start_trace(options)
            elif command == "stop":
                self.stop_trace()
            elif command == "abort":
                self.take_trace().abort()
            elif command == "export":
                print(export(history, self.notebook_cells(), self.shell.starting_dir, arguments.file))
        except WaitlineError as error:
            raise UsageError(str(error)) from None


_loaded: list[Extension] = []


def load(shell: InteractiveShell) -> None:
    try:
        if not _loaded and not script_cell:
            _loaded.append(Extension(shell))
    except OSError as error:
        _notice(f"cells run as before, but are not watched: {error}")


def load_for_script(shell: InteractiveShell, is_watched: bool) -> None:
    """Its cells are watched as a kernel's, and Waitline's own magics in them do nothing."""
    if is_watched:
        _loaded.append(Extension(shell, for_script=True))
    else:
        shell.input_transformers_cleanup.append(_hide_cell_magic)
        shell.register_magic_function(lambda line: None, "line", "waitline")


def unload() -> None:
    while _loaded and not script_cell:
        _loaded.pop().close()
