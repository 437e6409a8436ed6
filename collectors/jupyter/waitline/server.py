"""The route on Jupyter's server that the widget polls. It works while the kernel is busy, or dead."""

import asyncio
import re

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from tornado import web

from .link import WaitlineError, views


class ReportsHandler(APIHandler):
    # Whoever may see a kernel may see what it does.
    auth_resource = "kernels"

    @web.authenticated
    @authorized
    async def get(self) -> None:
        socket_name = self.get_argument("socket")
        if not re.fullmatch(r"waitline[\w-]{0,64}", socket_name):
            raise web.HTTPError(400, "that is not the name of one of Waitline's sockets")
        try:
            self.finish({"reports": await asyncio.to_thread(views, socket_name, self.get_argument("job"))})
        except WaitlineError as error:
            # Not an HTTP error, since the server would log each.
            self.finish({"error": str(error)})


def _load_jupyter_server_extension(server: ServerApp) -> None:
    route = url_path_join(server.web_app.settings["base_url"], "waitline", "reports")
    server.web_app.add_handlers(".*$", [(route, ReportsHandler)])
