"""Joins a session to IPython: the hooks around cells, and the magics."""

from __future__ import annotations

import ast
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
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.display import display

from . import _probe, session
from .arguments import parse_line, trace_options
from .awaiting import AwaitWatch
from .display import flame_graph, summary, workers_of
from .export import export
from .link import PATIENCE, Report, WaitlineError, is_listening, views
from .session import Outcome, Session
from .tracing import Trace, TraceOptions

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionInfo, ExecutionResult, InteractiveShell

    from .widget import StatusWidget

MOST_CELLS_KEPT = 10_000
# The next cell waits for a summary, so one that does not come at once is not asked for again for a minute.
SUMMARY_PATIENCE = 0.5
SUMMARY_PAUSE = 60


def _notice(text: str) -> None:
    print(f"waitline: {text}", file=sys.stderr)


def _on_main_thread() -> bool:
    """A subshell runs its cells on another."""
    return threading.current_thread() is threading.main_thread()


def _options_of(cell: str) -> TraceOptions | None:
    """None unless the cell begins with a valid %%waitline."""
    with contextlib.suppress(WaitlineError):
        if magic := re.match(r"\s*%%waitline(\s.*)?$", cell.lstrip().partition("\n")[0]):
            return trace_options(parse_line(f"start {magic[1] or ''}"))
    return None


def _hide_cell_magic(lines: list[str]) -> list[str]:
    """So the cell runs as any other does: its result, errors, `await` and line numbers are IPython's own."""
    if not lines or _options_of(lines[0]) is None:
        return lines
    return lines[1:] if "".join(lines[1:2]).startswith("%%") else ["#\n", *lines[1:]]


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
    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.session = session.current = Session("notebook")
        self.named: dict[str, int] = {}
        self.recorded: list[tuple[int, str]] = []
        self.depth = 0
        self.count = 0
        self.trace: Trace | None = None
        self.traces_one_cell = False
        self.awaits: AwaitWatch | None = None
        self.widget: StatusWidget | None = None
        self.refresh_summary: Callable[[], None] | None = None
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

    def close(self) -> None:
        self.shell.events.unregister("pre_run_cell", self.before_cell)
        self.shell.events.unregister("post_run_cell", self.after_cell)
        self.shell.ast_transformers.remove(self)
        self.shell.input_transformers_cleanup.remove(_hide_cell_magic)
        for magics in self.shell.magics_manager.magics.values():
            magics.pop("waitline", None)
        if self.widget:
            self.widget.stop()
        self.session.close()

    def visit(self, tree: ast.AST) -> ast.AST:
        """IPython calls it once a cell has its file name, and before the cell runs."""
        files: dict[str, int] = getattr(self.shell.compile, "_filename_map", {})
        for file, count in files.items() - self.named.items():
            self.named[file] = count
            if count:
                _probe.name_cell(file, count)
        return tree

    def before_cell(self, info: ExecutionInfo) -> None:
        if not _on_main_thread():
            return
        self.depth += 1
        if self.depth > 1:
            return
        # Some IPythons have counted the cell by now, but none has put it in the history.
        history = self.shell.history_manager
        counted = history is not None and len(history.input_hist_parsed) == self.shell.execution_count - 1
        self.count = self.shell.execution_count - int(counted)
        self.session.begin_cell(self.count, info.raw_cell or "")
        self.awaits = AwaitWatch()
        if options := _options_of(info.raw_cell or ""):
            try:
                self.start_trace(options)
                self.traces_one_cell = True
            except WaitlineError as error:
                _notice(f"this cell is not traced: {error}")

    def after_cell(self, result: ExecutionResult | None) -> None:
        if not _on_main_thread():
            return
        # The cell that loads the extension has no beginning.
        if self.depth != 1:
            self.depth = max(0, self.depth - 1)
            return
        self.depth = 0
        if self.awaits:
            self.awaits.stop()
        # An interrupt between two statements counts for IPython as one before the cell.
        if result is None or isinstance(result.error_in_exec or result.error_before_exec, KeyboardInterrupt):
            self.session.end_cell(Outcome.INTERRUPTED)
        else:
            self.session.end_cell(Outcome.FINISHED if result.success else Outcome.FAILED)
        if result is not None and result.success and result.info and len(self.recorded) < MOST_CELLS_KEPT:
            self.recorded.append((self.count, result.info.raw_cell or ""))
        try:
            if self.traces_one_cell:
                self.stop_trace()
        except WaitlineError as error:
            _notice(str(error))
        if self.is_watched and not is_listening(self.session.socket_name):
            self.is_watched = False
            _notice("its daemon has gone. Cells run as before; %reload_ext waitline watches them again.")
        if self.is_watched and self.refresh_summary and time.monotonic() >= self.next_summary:
            try:
                self.refresh_summary()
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
        first = summary(fetch())
        if not hasattr(self.shell, "kernel"):
            display(first)
            return
        from .widget import StatusWidget

        if self.widget:
            self.widget.stop()
        self.widget = StatusWidget(socket_name, job, fetch)
        display(self.widget)
        handle: Any = display(first, display_id=True)
        self.refresh_summary = lambda: handle.update(summary(fetch(SUMMARY_PATIENCE)))

    def magic(self, line: str, cell: str | None = None) -> None:
        """Shows what this kernel does, live, and traces cells.

        %waitline                   the live view; in a terminal, the cells so far
        %waitline job ID            follows a job; add --at HOST:PORT if this node has no collector
        %%waitline [OPTIONS]        traces every call of this cell, and shows a flame graph
        %waitline start [OPTIONS]   traces the next cells, until `%waitline stop` or `%waitline abort`
        %waitline export [FILE]     writes the cells that succeeded as a script, with a batch launcher

        --only MODULES, --skip MODULES   keep or leave out these packages, separated by commas
        --otf2 FOLDER                    also write an OTF2 archive
        """
        if line.strip() in ("help", "--help", "-h"):
            print(inspect.getdoc(self.magic))
            return
        try:
            arguments = parse_line(line if cell is None else f"start {line}")
            match arguments.command:
                case None:
                    self.show(self.session.job_id)
                case "job":
                    self.show(arguments.id, arguments.at)
                case "start" if cell is None:
                    self.start_trace(trace_options(arguments))
                case "start":
                    trace_options(arguments)
                    raise WaitlineError("%%waitline must be the first line of its cell")
                case "stop":
                    self.stop_trace()
                case "abort":
                    self.take_trace().abort()
                case "export":
                    print(export(self.recorded, self.shell.transform_cell, arguments.file))
        except WaitlineError as error:
            raise UsageError(str(error)) from None


_loaded: list[Extension] = []


def load(shell: InteractiveShell) -> None:
    try:
        if not _loaded:
            _loaded.append(Extension(shell))
    except OSError as error:
        _notice(f"cells run as before, but are not watched: {error}")


def unload() -> None:
    while _loaded:
        _loaded.pop().close()
