"""A real JupyterLab, under a base URL as JupyterHub gives one."""

import json
import sys
from pathlib import Path

from kernel import kernel_environment
from rig import Web, until

TOKEN = "test-token"


class Lab:
    def __init__(self, rig, *options, **environment):
        self.rig, self.web = rig, Web()
        self.address = f"http://{self.web.address}/user/name/lab/tree/test.ipynb?token={TOKEN}"
        settings = {
            "ServerApp.ip": "127.0.0.1",
            "ServerApp.port": self.web.address.split(":")[1],
            "ServerApp.base_url": "/user/name/",
            "ServerApp.allow_root": True,
            "IdentityProvider.token": TOKEN,
            "LabApp.news_url": "",
            "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
            "LabApp.extension_manager": "readonly",
            "LabApp.expose_app_in_browser": True,
        }
        flags = [f"--{name}={value}" for name, value in settings.items()]
        command = [sys.executable, "-m", "jupyterlab", "--no-browser", *flags, *options]
        self.process = rig.start(command, kernel_environment(rig.folder) | environment)
        rig.others.append(self.kernels_and_daemons)
        until(lambda: self.web.text("/user/name/api"), seconds=120)

    def kernels_and_daemons(self):
        """They have sessions of their own, but this server's folder in their environment."""
        mark, found = f"JUPYTER_RUNTIME_DIR={self.rig.folder}/".encode(), []
        for file in Path("/proc").glob("[0-9]*/environ"):
            try:
                found += [int(file.parent.name)] if mark in file.read_bytes() else []
            except OSError:
                continue
        return found

    def open(self, page, sources):
        write_notebook(self.rig.folder, sources)
        page.goto(self.address)
        page.wait_for_function("window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'")


def command(page, name):
    page.evaluate("name => void window.jupyterapp.commands.execute(name)", name)


def write_notebook(folder, sources):
    cells = [
        {
            "cell_type": "code",
            "id": f"c{index}",
            "source": source,
            "metadata": {},
            "outputs": [],
            "execution_count": None,
        }
        for index, source in enumerate(sources)
    ]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    (folder / "test.ipynb").write_text(
        json.dumps({"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5})
    )
