"""Runs a command alone, under a dormant probe, under one that is switched off, and watched."""

import uuid
from pathlib import Path

from rig import WAITLINE

PROBE = Path(WAITLINE).parents[1] / "lib/waitline/libwaitline-probe.so"
MODES = ["alone", "dormant", "off", "watched"]


def start_in_mode(rig, mode, command, environment=None, probe=PROBE, **options):
    """A watched command leaves its report in report.json."""
    environment = dict(environment or {})
    if mode == "watched":
        waitline = probe.parents[2] / "bin/waitline"
        command = [waitline, "run", "--json", "report.json", "--listen", "127.0.0.1:0", "--", *command]
    elif mode != "alone":
        environment |= {"LD_PRELOAD": str(probe), "WAITLINE_SOCKET": f"nobody-{uuid.uuid4().hex}"}
    return rig.start(command, environment | ({"WAITLINE_OFF": "1"} if mode == "off" else {}), **options)
