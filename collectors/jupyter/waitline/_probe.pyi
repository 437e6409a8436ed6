from collections.abc import Callable
from typing import TypeAlias

# Name, file, execution count or 0, and line.
Function: TypeAlias = tuple[str, str, int, int]
# Parent, function, calls and seconds. Node 0 is the root, and each comes after its parent.
Node: TypeAlias = tuple[int, int, int, float]

def open(job_id: str, program: str, /) -> str | None:
    """Makes the ring, and returns why stacks cannot be sampled, if so."""

def close() -> None: ...
def hand_over(socket_name: str, /) -> bool: ...
def write(note: int, text: bytes, /) -> None: ...
def sample(wanted: bool, /) -> None:
    """Starts or stops sampling the calling thread."""

def name_cell(file: str, execution_count: int, /) -> None: ...
def start_tracing(keeps_module: Callable[[object], bool], lists_events: bool, /) -> None: ...
def stop_tracing(keep: bool, /) -> tuple[list[Function], list[Node], bytes, int] | None:
    """The functions, the tree, the events for `waitline write-calls`, and how many calls were beyond a limit."""

def mark_region(name: str | None, /) -> None: ...
