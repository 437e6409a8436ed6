"""A small file beside a kernel's connection file. It tells Jupyter's server where to ask about that kernel."""

from __future__ import annotations

import contextlib
import json
import os
import time
from pathlib import Path

SERVED_SECONDS = 3


class Signpost:
    def __init__(self, connection_file: str) -> None:
        self._file = Path(connection_file).with_suffix(".waitline")

    def write(self, socket_name: str, job: str) -> None:
        with contextlib.suppress(OSError):
            self._file.write_text(json.dumps([socket_name, job, os.getpid()]))
            os.utime(self._file, (0, 0))

    def read(self) -> tuple[str, str, int] | None:
        """The socket, the job and the kernel's process."""
        try:
            socket_name, job, process = json.loads(self._file.read_bytes())
        except (OSError, ValueError):
            return None
        return socket_name, job, process

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            self._file.unlink()

    def note_served(self) -> None:
        with contextlib.suppress(OSError):
            os.utime(self._file)

    def is_served(self) -> bool:
        """Whether a browser gets the kernel's reports from the server now."""
        try:
            return time.time() < self._file.stat().st_mtime + SERVED_SECONDS
        except OSError:
            return False
