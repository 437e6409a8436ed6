"""The widget in real JupyterLab, in a real browser."""

import json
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
    page.locator(".jp-OutputArea .wl-now", has_text=activity).filter(has_text=place).wait_for()
    seen = set()
    until(lambda: seen.add(page.inner_text(".jp-OutputArea .wl-now .wl-summary")) or len(seen) > 3, pause=0.1)


@pytest.mark.slow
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

        page.reload()
        expect_live(page, "Cell 4 is computing", "cell 4, line 3")
        page.locator(".wl-status button", has_text="Waitline: cell 4").click()
        page.locator(".wl-panel .wl-now", has_text="Cell 4 is computing").wait_for()

        os.kill(int((rig.folder / "pid").read_text()), signal.SIGKILL)
        for place in (".wl-panel", ".jp-OutputArea"):
            page.locator(f"{place} .wl-now", has_text="The kernel was killed").filter(
                has_text="cell 4, line 3"
            ).wait_for()
            assert "in use. The memory limit was not the cause." in page.inner_text(f"{place} .wl-findings")
        page.get_by_role("button", name="Ok").click()
        saved = until(
            lambda: (
                command(page, "docmanager:save")
                or ("was killed" in (text := (rig.folder / "test.ipynb").read_text()) and text)
            ),
            pause=0.5,
        )
        assert "cell 4, line 3 (killed)" in saved
        until(lambda: len(lab.kernels_and_daemons()) == 2)
        page.reload()
        page.locator(".jp-OutputArea .wl-now", has_text="The kernel was killed").wait_for()

    route = "/user/name/waitline/reports?socket=waitline-none&job=1"
    assert "does not answer" in lab.web.json(f"{route}&token={TOKEN}")["error"]
    with pytest.raises(urllib.error.HTTPError, match="403"):
        lab.web.text(route)


@pytest.mark.slow
def test_without_the_route_the_kernel_feeds_the_widget(rig):
    lab = Lab(rig, JUPYTER_CONFIG_PATH=str(rig.folder))
    with open_page() as page:
        lab.open(page, [LOAD, SLEEP, HOLD_THE_GIL])
        command(page, "notebook:run-all-cells")
        expect_live(page, "Cell 2 is waiting", "cell 2, line 2")
        assert (
            page.locator(".wl-gauge .wl-plot").first.evaluate("plot => getComputedStyle(plot).position") == "relative"
        )
        rig.tell("woken")
        page.get_by_text("these figures are not current").wait_for()


@pytest.mark.slow
def test_after_a_restart_the_saved_summary_stands_and_an_untrusted_flame_graph_keeps_its_bars(rig):
    lab = Lab(rig)
    with open_page(viewport={"width": 1200, "height": 1400}) as page:
        lab.open(page, [LOAD, "%%waitline\ndef rest(seconds): time.sleep(seconds)\nrest(0.2); time.sleep(0.6)"])
        command(page, "notebook:run-all-cells")
        page.locator("details", has_text="cell 2, line 3").filter(has_text="Summary").wait_for()
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        page.get_by_text("Watching has ended").wait_for()
        page.locator("details[open] pre", has_text="cell 2, line 3").wait_for()
        command(page, "docmanager:save")
        until(lambda: "cell 2, line 3" in (rig.folder / "test.ipynb").read_text())

        page.goto("about:blank")
        notebook = json.loads((rig.folder / "test.ipynb").read_text())
        (rig.folder / "test.ipynb").write_text(
            json.dumps(notebook | {"metadata": notebook["metadata"] | {"foreign": 1}})
        )
        page.goto(lab.address)
        page.locator("details[open] pre", has_text="cell 2, line 3").wait_for()
        assert not page.evaluate("jupyterapp.shell.currentWidget.content.widgets[1].model.trusted")
        whole, part = (page.locator(f".jp-RenderedHTML div[title^='{name}']") for name in ("cell 2", "rest"))
        assert part.bounding_box()["width"] / whole.bounding_box()["width"] == pytest.approx(0.25, abs=0.1)
        colours = part.evaluate("bar => [getComputedStyle(bar).color, getComputedStyle(bar).backgroundColor]")
        assert (colours[0], colours[1].startswith("rgb(2")) == ("rgb(17, 17, 17)", True)
        assert "model not found" not in page.inner_text("body")
