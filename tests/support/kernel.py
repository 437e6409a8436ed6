"""A real IPython kernel, with the package from build/python."""

import base64
import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

from jupyter_client import BlockingKernelClient, write_connection_file

from rig import ROOT, free_port


def kernel_environment(folder):
    home = {
        name: str(folder / name)
        for name in ("IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
    }
    return home | {
        "PYTHONPATH": str(ROOT / "build/python"),
        "JUPYTER_CONFIG_PATH": str(ROOT / "collectors/jupyter"),
        "JUPYTER_PATH": str(ROOT / "build/share/jupyter"),
        "WAITLINE_SOCKET": "waitline-none",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }


def private_daemons(kernel_pid):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if f"\0--kernel\0{kernel_pid}\0" in file.read_text(errors="replace"):
                found.append(int(file.parent.name))
        except OSError:
            continue
    return found


@dataclass
class Output:
    status: str = ""
    text: str = ""
    shown: str = ""  # the same, without updates of earlier cells' outputs
    html: str = ""
    result: str = ""
    printed: str = ""  # all but errors, in its order
    error: list = field(default_factory=list)
    pictures: list = field(default_factory=list)


class Kernel:
    def __init__(self, rig, load=True, python=sys.executable, **environment):
        ports = {f"{channel}_port": free_port() for channel in ("shell", "iopub", "stdin", "hb", "control")}
        file, _ = write_connection_file(str(rig.folder / f"kernel-{len(rig.processes)}.json"), key=b"test", **ports)
        self.process = rig.start([python, "-m", "ipykernel", "-f", file], kernel_environment(rig.folder) | environment)
        rig.others.append(lambda: private_daemons(self.process.pid))
        self.client = BlockingKernelClient(connection_file=file)
        rig.clients.callback(self.client.stop_channels)
        self.client.load_connection_file()
        # With a heartbeat, the client takes a kernel that needs over a second to start for dead.
        self.client.start_channels(hb=False)
        self.client.wait_for_ready(120)
        self.loading = self.run("%load_ext waitline\nimport waitline, time, os, json") if load else None

    def run(self, code, status="ok", meanwhile=lambda text: None):
        output = Output()

        def hear(message):
            content = message["content"]
            data = content.get("data", {})
            if message["msg_type"] != "update_display_data" and content.get("name") != "stderr":
                output.printed += content.get("text", "") + (data["text/plain"] + "\n" if "text/plain" in data else "")
            output.pictures += [base64.b64decode(data["image/png"])] if "image/png" in data else []
            if message["msg_type"] == "execute_result":
                output.result = data["text/plain"]
            elif message["msg_type"] == "error":
                output.error = content["traceback"]
            elif message["msg_type"] in ("stream", "display_data", "update_display_data"):
                output.text += content.get("text") or data.get("text/plain", "")
                if message["msg_type"] != "update_display_data":
                    output.shown += content.get("text") or data.get("text/plain", "") + "\n"
                output.html += data.get("text/html", "")
                meanwhile(output.text)

        output.status = self.client.execute_interactive(code, output_hook=hear, timeout=120)["content"]["status"]
        assert status in (None, output.status), output
        return output

    def report(self, job=None):
        return json.loads(self.run(f"print(json.dumps(waitline.report({job!r})))").shown)

    def cell(self, code):
        """Runs it, and returns its part of the report."""
        self.run(code)
        return self.report()["cells"][-2]
