"""The status bar, the panel, the saved summary and the export, in real JupyterLab and under a real JupyterHub."""

import os
import pwd
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser import open_page
from kernel import kernel_environment
from lab import Lab, command, write_notebook
from rig import ROOT, Service, Web, free_port, mpirun, program, until

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

LOAD = "%load_ext waitline\nimport os, re, time\nprint(os.getpid(), file=open('pid', 'w'), flush=True)"
HOLD_THE_GIL = "text = 'a' * 60\nwhile True:\n    try: re.match('(a+)+b', text)\n    except BaseException: pass"
NOTEBOOK = "jupyterapp.shell.currentWidget"


def run_cell(page, index):
    page.evaluate(f"{NOTEBOOK}.content.activeCellIndex = {index}")
    command(page, "notebook:run-cell")


def test_the_bar_and_the_panel_follow_the_notebook_through_a_restart_a_kill_and_a_reload(rig):
    lab = Lab(rig)
    with open_page(viewport={"width": 1400, "height": 900}) as page:
        bar, panel = page.locator(".wl-status button"), page.locator(".wl-panel")
        lab.open(page, [LOAD, HOLD_THE_GIL])
        command(page, "notebook:run-all-cells")
        expect(bar).to_have_text(
            re.compile(r"cell 2, .* mostly in cell 2, line 3 . [\d.]+ cores . [\d.]+ MB.*\(test.ipynb\)")
        )
        with page.expect_response(lambda response: '"current":"waitline-panel"' in (response.request.post_data or "")):
            bar.click()
        page.reload()
        expect(panel).to_contain_text(re.compile("test.ipynb.*Cell 2 is computing"))
        expect(panel).to_be_visible()
        assert panel.bounding_box()["width"] >= 400
        assert panel.locator(".wl-scroll").first.evaluate("table => table.scrollWidth <= table.clientWidth")

        page.evaluate(f"{NOTEBOOK}.sessionContext.restartKernel()")
        expect(panel).to_contain_text("Watching has ended")
        expect(bar).to_have_text("")
        assert "killed" not in panel.inner_text()

        run_cell(page, 0)
        expect(bar).to_contain_text("idle")
        os.kill(int((rig.folder / "pid").read_text()), signal.SIGKILL)
        expect(bar).to_contain_text("the kernel before was killed")
        assert bar.get_attribute("class") == ""
        page.get_by_role("button", name="Ok").click()

        page.evaluate(
            "async () => void await jupyterapp.commands.execute('console:create', {kernelPreference: {name: 'python3'}})"
        )
        page.evaluate(
            f"async () => {{ await {NOTEBOOK}.sessionContext.ready; {NOTEBOOK}.console.inject('%load_ext waitline'); }}"
        )
        expect(bar).to_have_text(re.compile(r"idle.*\(Console 1\)"))


def test_a_deadlock_leaves_the_bar_with_its_job(rig):
    lab = Lab(rig)
    with open_page() as page:
        lab.open(page, [LOAD, "!" + " ".join(mpirun(2, program("programs/trouble.c"), "deadlock"))])
        command(page, "notebook:run-all-cells")
        expect(page.locator(".wl-status .wl-alarm")).to_contain_text("deadlock")
        command(page, "notebook:interrupt-kernel")
        expect(page.locator(".wl-status button")).to_have_text(re.compile(r"idle . [\d.]+ cores . [\d.]+ MB \("))


def test_the_summary_follows_after_a_reload_and_the_export_is_the_notebook_as_it_stands(rig):
    lab = Lab(rig)
    with open_page(viewport={"width": 1200, "height": 1400}) as page:
        lab.open(
            page, [f"{LOAD}\n%waitline", "print('scratch')", "time.sleep(0.5); print('kept')", "%waitline export a.py"]
        )
        run_cell(page, 0)
        page.locator("details", has_text="Summary").wait_for()
        command(page, "docmanager:save")
        until(lambda: "Summary" in (rig.folder / "test.ipynb").read_text())
        page.reload()
        page.wait_for_function(f"window.{NOTEBOOK.replace('.', '?.')}?.sessionContext?.kernelDisplayStatus == 'idle'")
        for index in (2, 1):
            run_cell(page, index)
        page.locator("details", has_text="Summary").filter(has_text="cell 2, line 1").wait_for()

        page.evaluate(f"{NOTEBOOK}.model.sharedModel.deleteCell(1)")
        page.evaluate(
            f"void {NOTEBOOK}.model.sharedModel.insertCell(1, {{cell_type: 'code', source: 'print(\"new\")'}})"
        )
        run_cell(page, 3)
        page.get_by_text("Have not run as they stand now").wait_for()
    assert rig.start(["env", "-i", rig.folder / "a.sh"]).finish().out == "new\nkept\n"


HUB_SETTINGS = """
from jupyterhub.spawner import LocalProcessSpawner

class Spawner(LocalProcessSpawner):
    def user_env(self, environment):
        return environment | {{"HOME": "{folder}/" + self.user.name, "USER": self.user.name}}

c.JupyterHub.spawner_class = Spawner
c.JupyterHub.authenticator_class = "dummy"
c.Authenticator.allow_all = True
c.JupyterHub.bind_url = "http://{address}"
c.JupyterHub.hub_port = {ports[0]}
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{ports[1]}"
c.Spawner.notebook_dir = "{folder}/{{username}}"
c.Spawner.default_url = "/lab/tree/test.ipynb"
c.Spawner.http_timeout = 120
c.Spawner.environment = {environment}
c.Spawner.args = ["--LabApp.expose_app_in_browser=True", "--LabApp.news_url=", "--LabApp.extension_manager=readonly",
                  "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
"""


def test_two_users_of_a_hub_share_a_collector_and_see_only_their_own(rig):
    if os.geteuid() != 0:
        pytest.skip("it needs two more users")
    service, hub, tools = Service(rig), Web(), ROOT / "build/tutorials"
    shared = {key: value for key, value in kernel_environment(rig.folder).items() if key.endswith("PATH")}
    shared |= {
        "WAITLINE_SOCKET": service.socket,
        "PATH": f"{tools}/venv/bin:{tools}/node_modules/.bin:{os.environ['PATH']}",
    }
    with tempfile.TemporaryDirectory() as name, open_page() as first:
        (folder := Path(name)).chmod(0o755)
        ports = free_port(), free_port()
        (rig.folder / "hub.py").write_text(
            HUB_SETTINGS.format(folder=folder, address=hub.address, ports=ports, environment=shared)
        )
        process = rig.start([tools / "venv/bin/jupyterhub", "-f", "hub.py"], shared)
        try:
            until(lambda: hub.text("/hub/api"), seconds=120)
            pages = {"games": first, "nobody": first.context.browser.new_page()}
            for user, page in pages.items():
                (folder / user).mkdir()
                write_notebook(
                    folder / user, [f"{LOAD}\n%waitline", f"def work_of_{user}(): time.sleep(600)\nwork_of_{user}()"]
                )
                for file in (folder / user, folder / user / "test.ipynb"):
                    shutil.chown(file, pwd.getpwnam(user).pw_uid)
                page.goto(f"http://{hub.address}/hub/login")
                page.fill("#username_input", user)
                page.click("#login_submit")
                page.wait_for_function(
                    "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'",
                    timeout=180_000,
                )
                command(page, "notebook:run-all-cells")
                expect(page.locator(".wl-status button")).to_contain_text(f"work_of_{user}")
                expect(page.locator(".jp-OutputArea .wl-now")).to_contain_text(f"work_of_{user}")

            jobs = {job["user"]: job["id"] for job in service.web.jobs()}
            assert jobs.keys() == pages.keys()
            ask = "async path => (await fetch(path, {headers: {Authorization: 'token ' + JSON.parse(document.getElementById('jupyter-config-data').textContent).token}})).text()"
            for server, owner, is_seen in (
                ("games", "games", True),
                ("games", "nobody", False),
                ("nobody", "nobody", False),
            ):
                answer = first.evaluate(
                    ask, f"/user/{server}/waitline/reports?socket={service.socket}&job={jobs[owner]}"
                )
                assert ("work_of" in answer) == is_seen
        finally:
            # It ends its users' servers, and they their kernels.
            process.terminate()
            process.finish(None)
