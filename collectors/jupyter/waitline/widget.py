"""The live widget. exporters/view/widget.js is its other half."""

import contextlib
import threading
from collections.abc import Callable
from typing import Any

import anywidget
import traitlets

from .link import PACKAGE, Report, WaitlineError

PUSH_SECONDS = 0.5


class StatusWidget(anywidget.AnyWidget):
    _esm = (PACKAGE / "widget.js").read_text()
    _css = (PACKAGE / "widget.css").read_text()
    socket = traitlets.Unicode().tag(sync=True)
    job = traitlets.Unicode().tag(sync=True)

    def __init__(self, socket: str, job: str, fetch: Callable[[], list[Report]]) -> None:
        super().__init__(socket=socket, job=job)
        self._done = threading.Event()
        self.on_msg(self._hear)
        self._pusher = threading.Thread(target=self._push, args=[fetch], name="waitline-widget", daemon=True)
        self._pusher.start()

    def _hear(self, _widget: object, content: dict[str, Any], _buffers: object) -> None:
        if content.get("served"):
            self._done.set()

    def _push(self, fetch: Callable[[], list[Report]]) -> None:
        """Until the browser says that Jupyter's server answers it."""
        while not self._done.wait(PUSH_SECONDS):
            with contextlib.suppress(WaitlineError):
                self.send({"reports": fetch()})

    def stop(self) -> None:
        self._done.set()
        self._pusher.join()

    def __repr__(self) -> str:
        return "Waitline's live view"
