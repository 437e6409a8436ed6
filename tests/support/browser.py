"""Debian's Chromium, through Playwright, and its Firefox, through Marionette."""

import contextlib
import shutil
from types import SimpleNamespace

from marionette_driver.marionette import Marionette
from playwright.sync_api import sync_playwright

from rig import free_port, until

TEXTS = "(selector) => [...document.querySelectorAll(selector)].map((found) => found.textContent)"


@contextlib.contextmanager
def open_page(**options):
    """The page gets a list `errors` of what its console complains of."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--no-proxy-server"])
        page = browser.new_page(**options)
        page.set_default_timeout(90_000)
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        yield page
        browser.close()


@contextlib.contextmanager
def open_firefox(rig):
    port = free_port()
    (profile := rig.folder / "firefox").mkdir()
    # Its own requests, for updates and the like, go to a closed port on this machine.
    settings = {"marionette.port": port, "network.proxy.type": 1, "network.trr.mode": 5}
    for scheme in ("http", "ssl"):
        settings |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": free_port()}
    (profile / "user.js").write_text("".join(f"user_pref({name!r}, {value!r});\n" for name, value in settings.items()))
    rig.start(["firefox-esr", "--headless", "--marionette", "--profile", profile], {"HOME": str(profile)})
    firefox = Marionette("127.0.0.1", port)
    firefox.start_session(timeout=120)
    yield firefox
    firefox.delete_session()


@contextlib.contextmanager
def open_chromium_tab(_):
    """This and the next have the same few actions, for a test that runs in both browsers."""
    with open_page() as page:
        yield SimpleNamespace(
            open=lambda address: (page.goto("about:blank"), page.goto(address)),
            address=lambda: page.url,
            texts=lambda selector: page.evaluate(TEXTS, selector),
            click=page.click,
            type=page.fill,
        )


@contextlib.contextmanager
def open_firefox_tab(rig):
    with open_firefox(rig) as firefox:

        def find(selector):
            return until(lambda: firefox.find_elements("css selector", selector))[0]

        yield SimpleNamespace(
            open=lambda address: (firefox.navigate("about:blank"), firefox.navigate(address)),
            address=firefox.get_url,
            texts=lambda selector: firefox.execute_script(f"return ({TEXTS})(arguments[0])", [selector]),
            click=lambda selector: find(selector).click(),
            type=lambda selector, text: (find(selector).clear(), find(selector).send_keys(text)),
        )
