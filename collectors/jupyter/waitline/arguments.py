"""What the magics accept."""

import argparse
import shlex
from pathlib import Path
from typing import NoReturn

from .link import WaitlineError
from .tracing import TraceOptions


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise WaitlineError(f"{message}; see %waitline?")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def parse_line(line: str) -> argparse.Namespace:
    parser = _Parser(prog="%waitline", add_help=False)
    commands = parser.add_subparsers(dest="command")
    start, job, export, *_ = (
        commands.add_parser(name, add_help=False) for name in ("start", "job", "export", "stop", "abort")
    )
    for flag in ("--only", "--skip"):
        start.add_argument(flag, type=lambda text: text.split(","), action="extend", default=[])
    start.add_argument("--otf2", type=_path)
    job.add_argument("id")
    job.add_argument("--at")
    export.add_argument("file", type=_path, nargs="?", default=Path("cells.py"))
    try:
        return parser.parse_args(shlex.split(line, comments=True))
    except ValueError as error:
        raise WaitlineError(str(error)) from None


def trace_options(arguments: argparse.Namespace, check: bool = True) -> TraceOptions:
    """Without the check, the archive's folder need not be free."""
    return TraceOptions(arguments.only, arguments.skip, arguments.otf2 if check else None)
