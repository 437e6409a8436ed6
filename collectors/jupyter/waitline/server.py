"""The route on Jupyter's server that the notebook's views poll. It works while the kernel is busy, or dead."""

import asyncio
import collections
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from tornado import ioloop, web

from .display import summary
from .link import Report, UnknownJobError, WaitlineError, views
from .signpost import Signpost

MOST_ENDINGS = 64
# Well within the time for which a kernel's daemon outlives it.
LOOK_FOR_KILLS_MILLISECONDS = 5000


def _lives(process: int) -> bool:
    return Path(f"/proc/{process}/exe").exists()


def _is_idle(report: Report) -> bool:
    """A summary that changes while a cell runs would keep the notebook unsaved."""
    return bool(report.get("cells")) and report["cells"][-1]["state"] != "running"


def _as_left(report: Report) -> Report:
    """A kernel that is busy can be restarted only by a kill."""
    if report.get("kernel", {}).get("fate") != "killed":
        return report
    return report | {
        "job": report["job"] | {"state": "finished"},
        "kernel": report["kernel"] | {"fate": "left"},
        "findings": [finding for finding in report["findings"] if finding["reason"] != "killed"],
        "cells": [cell | {"state": "interrupted"} if cell["state"] == "killed" else cell for cell in report["cells"]],
    }


class Kernels:
    """Keeps the last reports of those that have ended, since their daemons end too."""

    def __init__(self, server: ServerApp) -> None:
        self._manager = server.kernel_manager
        self._signposts: dict[str, Signpost] = {}
        self._endings: dict[tuple[str, str], list[Report]] = {}
        self._ended_on_purpose: collections.deque[tuple[str, str]] = collections.deque(maxlen=MOST_ENDINGS)
        # The server's events tell of these only afterwards. Its restart of a kernel that has died passes through neither.
        for action in ("restart_kernel", "shutdown_kernel"):
            setattr(self._manager, action, self._noting_purpose(getattr(self._manager, action)))

    def _noting_purpose(self, end_kernel: Callable[..., Any]) -> Callable[..., Any]:
        def noting(kernel_id: str, *arguments: object, **options: object) -> object:
            signpost = self.signposts().get(kernel_id)
            if signpost and (place := signpost.read()) and _lives(place[2]):
                self._ended_on_purpose.append(place[:2])
            return end_kernel(kernel_id, *arguments, **options)

        return noting

    def signposts(self) -> dict[str, Signpost]:
        ids = self._manager.list_kernel_ids()
        for gone in self._signposts.keys() - ids:
            self._signposts.pop(gone).remove()
        for kernel in ids:
            if file := self._manager.get_kernel(kernel).connection_file:
                self._signposts[kernel] = Signpost(file)
        return self._signposts

    async def reports(self, socket_name: str, job: str) -> list[Report]:
        if ending := self._endings.get((socket_name, job)):
            return ending
        reports = await asyncio.to_thread(views, socket_name, job)
        if (socket_name, job) in self._ended_on_purpose:
            reports[0] = _as_left(reports[0])
        if reports[0]["job"]["state"] != "running":
            self._endings[socket_name, job] = reports
            if len(self._endings) > MOST_ENDINGS:
                del self._endings[next(iter(self._endings))]
        return reports

    async def look_for_kills(self) -> None:
        """No browser may be open to see one."""
        for place in [signpost.read() for signpost in self.signposts().values()]:
            if place and not _lives(place[2]):
                await asyncio.gather(self.reports(*place[:2]), return_exceptions=True)


class ReportsHandler(APIHandler):
    # Whoever may see a kernel may see what it does.
    auth_resource = "kernels"

    def initialize(self, kernels: Kernels) -> None:
        self._kernels = kernels

    def _place(self) -> tuple[str, str]:
        kernel, asked = self.get_argument("kernel", ""), (self.get_argument("socket", ""), self.get_argument("job", ""))
        for name, signpost in self._kernels.signposts().items():
            if (place := signpost.read()) and (name == kernel or place[:2] == asked):
                signpost.note_served()
                return place[:2]
        if kernel:
            raise UnknownJobError("this kernel is not watched")
        if not re.fullmatch(r"waitline[\w-]{0,64}", asked[0]):
            raise web.HTTPError(400, "that is not the name of one of Waitline's sockets")
        return asked

    @web.authenticated
    @authorized
    async def get(self) -> None:
        answer: dict[str, Any] = {}
        try:
            reports = await self._kernels.reports(*self._place())
            if not self.get_argument("summary", ""):
                answer = {"reports": reports}
            elif reports[0]["job"]["state"] != "running" or _is_idle(reports[0]):
                answer = {"summary": summary(reports).bundle(), "ended": reports[0]["job"]["state"] != "running"}
        except WaitlineError as error:
            # Not an HTTP error, since the server would log each.
            answer = {"error": str(error), "gone": isinstance(error, UnknownJobError)}
        self.finish(answer)


def _load_jupyter_server_extension(server: ServerApp) -> None:
    kernels = Kernels(server)
    route = url_path_join(server.web_app.settings["base_url"], "waitline", "reports")
    server.web_app.add_handlers(".*$", [(route, ReportsHandler, {"kernels": kernels})])
    server.web_app.settings.setdefault("page_config_data", {})["waitlineRoute"] = True
    server.io_loop.add_callback(ioloop.PeriodicCallback(kernels.look_for_kills, LOOK_FOR_KILLS_MILLISECONDS).start)
