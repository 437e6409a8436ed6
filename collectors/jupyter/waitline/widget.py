"""The live view and its summary, as a cell's outputs. exporters/view/notebook/ has their other halves."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

import anywidget
import traitlets
from IPython.display import DisplayHandle, display

from .display import summary
from .link import PACKAGE, Report, WaitlineError

MEDIA_TYPE = "application/vnd.waitline+json"
PUSH_SECONDS = 0.5
# The next cell waits for a summary.
SUMMARY_PATIENCE = 0.5


class StatusWidget(anywidget.AnyWidget):
    _esm = (PACKAGE / "widget.js").read_text()
    _css = (PACKAGE / "widget.css").read_text()
    socket = traitlets.Unicode().tag(sync=True)
    job = traitlets.Unicode().tag(sync=True)


class LiveOutput:
    def __init__(
        self, socket: str, job: str, fetch: Callable[..., list[Report]], is_served: Callable[[], bool]
    ) -> None:
        """Without a socket, Jupyter's server cannot ask for the job, and only the kernel can."""
        self._place = {"socket": socket, "job": job}
        self._fetch, self._is_served = fetch, is_served
        first = self._summary(fetch())
        self._widget = StatusWidget(**self._place)
        view = {"model_id": self._widget.model_id, "version_major": 2, "version_minor": 0}
        bundle = {"application/vnd.jupyter.widget-view+json": view, "text/plain": "Waitline's live view"}
        display(bundle | self._for_lab(), raw=True)
        self._handle = DisplayHandle()
        self._handle.display(first, raw=True)
        self._done = threading.Event()
        self._pusher = threading.Thread(target=self._push, name="waitline-widget", daemon=True)
        self._pusher.start()

    def _for_lab(self, **more: bool) -> dict[str, Any]:
        return {MEDIA_TYPE: self._place | more} if self._place["socket"] else {}

    def _summary(self, reports: list[Report]) -> dict[str, Any]:
        return summary(reports).bundle() | self._for_lab(summary=True)

    def _push(self) -> None:
        while not self._done.wait(PUSH_SECONDS):
            if not (self._place["socket"] and self._is_served()):
                with contextlib.suppress(WaitlineError):
                    self._widget.send({"reports": self._fetch()})

    def refresh_summary(self, complete: Callable[[Report], Report]) -> None:
        self._handle.update(self._summary([*map(complete, self._fetch(SUMMARY_PATIENCE))]), raw=True)

    def stop(self) -> None:
        self._done.set()
        self._pusher.join()
