"""Finds or starts a collector, and asks it for reports. It answers a user only of that user's own jobs."""

import contextlib
import json
import os
import secrets
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent
EXECUTABLE = PACKAGE / "bin" / "waitline"
NODE_SOCKET = "waitline"
FIRST_HUMAN_UID = 1000
PATIENCE = 8.0

Report = dict[str, Any]


class WaitlineError(Exception):
    """Waitline cannot do what was asked. The message says why."""


class UnknownJobError(WaitlineError):
    """The job is forgotten, or its daemon has ended."""


def _connect(name: str, patience: float = PATIENCE) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    try:
        connection.settimeout(patience)
        connection.connect("\0" + name)
        # Any user can take a socket's name, but only ours and the system's are trusted with cells.
        _, owner, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        if owner != os.geteuid() and owner >= FIRST_HUMAN_UID:
            raise PermissionError("it belongs to another user")
    except OSError:
        connection.close()
        raise
    return connection


def is_listening(name: str) -> bool:
    try:
        _connect(name).close()
    except OSError:
        return False
    return True


def ask(name: str, path: str, patience: float = PATIENCE) -> Report:
    try:
        with _connect(name, patience) as connection:
            connection.sendall(f"GET {path}".encode())
            status, files, _, _ = socket.recv_fds(connection, 16, 1)
        with open(files[0], "rb") as body:
            answer: Report = json.load(body)
    except (OSError, IndexError, ValueError) as error:
        kind = UnknownJobError if isinstance(error, ConnectionRefusedError) else WaitlineError
        raise kind(f"Waitline's daemon does not answer: {error}") from None
    if status != b"200":
        raise (UnknownJobError if status == b"404" else WaitlineError)(answer.get("error", status))
    return answer


def views(name: str, job: str, patience: float = PATIENCE) -> list[Report]:
    """What the widget shows: the job, and the last MPI job that one of its cells started."""
    reports = [ask(name, f"/api/v1/views/{job}", patience)]
    for started in [job for cell in reports[0].get("cells", []) for job in cell["jobs"]][-1:]:
        with contextlib.suppress(WaitlineError):
            reports.append(ask(name, f"/api/v1/views/{started}", patience))
    return reports


class PrivateDaemon:
    """It has no port, unless WAITLINE_LISTEN names one for Prometheus."""

    def __init__(self) -> None:
        self.socket_name = f"waitline-{secrets.token_hex(8)}"
        command = [str(EXECUTABLE), "kernel-daemon", "--socket", self.socket_name, "--kernel", str(os.getpid())]
        if address := os.environ.get("WAITLINE_LISTEN"):
            command += ["--listen", address]
        try:
            said = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                text=True,
                errors="replace",
                timeout=30,
            ).stdout
        except (OSError, subprocess.TimeoutExpired) as error:
            raise WaitlineError(f"its daemon cannot be started: {error}") from None
        last_words = said.strip().rpartition("\n")[2].split()
        if last_words[:1] != ["ready"]:
            raise WaitlineError(f"its daemon cannot be started: {said.strip() or 'it ended without a word'}")
        self._pid = int(last_words[1])
        self.url = "".join(last_words[2:])

    def stop(self) -> None:
        # While it listens it lives, and its process id is still its own.
        if not is_listening(self.socket_name):
            return
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGTERM)
        deadline = time.monotonic() + 2
        while is_listening(self.socket_name) and time.monotonic() < deadline:
            time.sleep(0.005)
