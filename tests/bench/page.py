"""How soon the page stands, for a large job and for a long list."""

import time

from browser import open_page
from load import start_load
from measure import Figure, interleaved
from rig import Service


def page(rig):
    service = Service(rig, collector=False)
    start_load(service, "stencil:3", id="large", ranks=4096).finish()
    start_load(service, "stencil:0.1", id="small", ranks=2, jobs=499).finish()
    with open_page() as browser:

        def seconds(action, awaited):
            began = time.monotonic()
            action()
            browser.wait_for_selector(awaited)
            browser.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
            return time.monotonic() - began

        def opened():
            browser.goto("about:blank")
            address = f"http://{service.web.address}/#job=large"
            return seconds(lambda: browser.goto(address), "body:has(.wl-history canvas) .wl-pages a")

        def searched():
            browser.fill(".wl-search input", "4095")
            return seconds(lambda: browser.fill(".wl-jobs input", "large"), ".wl-jobs tbody tr:only-child")

        took = interleaved(5, opened=opened, searched=searched)
    yield Figure("page_seconds", took["opened"], 1, "to open a job of 4,096 ranks, below a list of 500 jobs")
    yield Figure("search_seconds", took["searched"], 1, "to search that list")
