"""The widget in real JupyterLab, in a real browser."""

import os
import signal
import urllib.error

import pytest

from browser import open_page
from lab import TOKEN, Lab, command
from rig import until

LOAD = "%load_ext waitline\nimport os, re, time\nprint(os.getpid(), file=open('pid', 'w'), flush=True)\n%waitline"
SLEEP = "# <img src=x onerror=alert(1)>\nwhile not os.path.exists('woken'): time.sleep(0.5)"
LOOP = "def count():\n    while not os.path.exists('counted'):\n        [n for n in range(1_000_000)]\ncount()"
HOLD_THE_GIL = "text = 'a' * 60\n\nre.match('(a+)+b', text)"


def expect_live(page, activity, place):
    page.locator(".wl-now", has_text=activity).filter(has_text=place).wait_for()
    seen = set()
    until(lambda: seen.add(page.inner_text(".wl-now .wl-summary")) or len(seen) > 3, pause=0.1)


def test_the_widget_stays_live_whatever_the_kernel_does(rig):
    lab = Lab(rig)
    with open_page(viewport={"width": 1200, "height": 1400}) as page:
        lab.open(page, [LOAD, SLEEP, LOOP, HOLD_THE_GIL])
        command(page, "notebook:run-all-cells")
        expect_live(page, "Cell 2 is waiting", "cell 2, line 2")
        rig.tell("woken")
        expect_live(page, "Cell 3 is computing", "cell 3, line 3")
        rig.tell("counted")
        expect_live(page, "Cell 4 is computing", "cell 4, line 3")
        assert "<img src=x" in page.inner_text(".wl-cells")
        assert page.locator(".waitline img").count() == 0

        command(page, "docmanager:save")
        until(lambda: "cell 2, line 2" in (rig.folder / "test.ipynb").read_text())
        os.kill(int((rig.folder / "pid").read_text()), signal.SIGKILL)
        page.locator(".wl-now", has_text="The kernel was killed").filter(has_text="cell 4, line 3").wait_for()
        assert "in use. The memory limit was not the cause." in page.inner_text(".wl-findings")

    route = "/user/name/waitline/reports?socket=waitline-none&job=1"
    assert "does not answer" in lab.web.json(f"{route}&token={TOKEN}")["error"]
    with pytest.raises(urllib.error.HTTPError, match="403"):
        lab.web.text(route)


def test_without_the_route_the_kernel_feeds_the_widget(rig):
    lab = Lab(rig, JUPYTER_CONFIG_PATH=str(rig.folder))
    with open_page() as page:
        lab.open(page, [LOAD, SLEEP])
        command(page, "notebook:run-all-cells")
        expect_live(page, "Cell 2 is waiting", "cell 2, line 2")
