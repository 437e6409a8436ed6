"""Shows why a notebook's cell is slow while it runs. Begin with `%load_ext waitline`, and then `%waitline`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import session as _session
from .link import WaitlineError
from .session import region

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

__all__ = ["WaitlineError", "next_cell", "region", "report"]


def report(job: str | None = None) -> dict[str, Any]:
    """The JSON report of this kernel, with its `cells`; or that of another job, such as one in a cell's `jobs`."""
    if _session.current is None:
        raise WaitlineError("nothing is watched; run %load_ext waitline first")
    return _session.current.report(job)


def next_cell(execution_count: int) -> None:
    """In a script, ends one cell and begins the next. It does nothing unless the script runs under `waitline run`."""
    _session.next_script_cell(execution_count)


def load_ipython_extension(shell: InteractiveShell) -> None:
    from .extension import load

    load(shell)


def unload_ipython_extension(shell: InteractiveShell) -> None:
    from .extension import unload

    unload()


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": "waitline.server"}]
