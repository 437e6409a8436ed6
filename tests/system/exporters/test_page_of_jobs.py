"""The page's list of jobs, its rankings and its comparison, in Chromium and in Firefox."""

import csv

import pytest

from browser import open_chromium_tab, open_firefox_tab, open_page
from load import start_load
from rig import Service, until
from stored_jobs import DAY, store_job

MARKUP = "<img src=x onerror=document.title=1>"


@pytest.fixture(params=[open_chromium_tab, pytest.param(open_firefox_tab, marks=pytest.mark.slow)])
def tab(rig, request):
    with request.param(rig) as opened:
        yield opened


@pytest.fixture
def state(rig):
    folder = rig.folder / "state"
    store_job(folder, 4711, "ada", ago=2 * DAY, length=200, savings={"solve": 100}, name="before")
    store_job(folder, 47110, "ada", ago=DAY // 2, name="mended")
    store_job(folder, 4703, "bob", savings={"write": 20}, name=MARKUP, slurm={"array_task": "4700_3"})
    return folder


def test_the_list_the_rankings_and_the_comparison(rig, state, tab):
    service = Service(rig, "--state", state, collector=False)

    def names_are(*names):
        until(lambda: tab.texts(".wl-jobs td.wl-column-name") == list(names))

    tab.open(f"http://{service.web.address}/")
    names_are(MARKUP, "mended", "before")
    assert tab.texts(".wl-jobs tbody tr:last-child td")[7:] == [
        *("3.33 min", "4", tab.texts("td.wl-column-efficiency")[0], "400 core-s", "more work", "solve (b.c:7)")
    ]
    tab.click("th.wl-column-lost_core_seconds a")
    names_are("before", MARKUP, "mended")
    tab.type(".wl-jobs input", "ada")
    names_are("before", "mended")
    tab.open(tab.address())
    names_are("before", "mended")
    for words, name in (("4711", "before"), ("4700_3", MARKUP)):
        tab.type(".wl-jobs input", words)
        names_are(name)
    assert tab.texts("img") == []

    tab.click(".wl-tabs a:last-child")
    until(lambda: tab.texts(".wl-by-user td:nth-child(-n+2)") == ["ada", "400 core-s", "bob", "80.0 core-s"])
    tab.click("a[title=day]")
    until(lambda: tab.texts(".wl-by-user td:first-child") == ["bob", "ada"])
    tab.click("a[title=all]")
    until(lambda: tab.texts(".wl-by-user td:first-child") == ["ada", "bob"])
    tab.click("a[title=cause]")
    tab.click(".wl-by-cause a")
    names_are("before")
    tab.click(".wl-narrowings a")
    names_are("before", MARKUP, "mended")

    tab.click(".wl-jobs a[title='47110.0']")
    until(lambda: tab.texts("main .wl-tree") and tab.texts("[role=status]") == [""])
    tab.click(".wl-jobs tbody tr:first-child a[title=compare]")
    until(lambda: tab.texts(".wl-changes h1") == ["100 s (50 %) shorter"])
    assert "saving foreseen" in tab.texts(".wl-changes .wl-head")[0]
    tab.click(".wl-changes a")
    until(lambda: tab.texts(".wl-changes h1") == ["100 s (100 %) longer"])

    service.aggregator.kill()
    until(lambda: tab.texts("[role=status]") == ["Waitline does not answer."])


def test_a_token_is_typed_or_added_to_any_link_and_a_damaged_report_hides_no_list(rig, state):
    (rig.folder / "token").write_text(token := "abc+def/0123456789==")
    (rig.folder / "token").chmod(0o600)
    service = Service(rig, "--state", state, "--token-file", "token", collector=False)
    next(state.glob("reports/bob/*.json")).write_text("{")
    with open_page() as page:
        page.goto(f"http://{service.web.address}/#token=wrong")
        page.fill(".wl-token input", token)
        page.press(".wl-token input", "Enter")
        page.get_by_text("mended").wait_for()

        page.evaluate("sessionStorage.setItem('waitline-token', 'wrong')")
        page.goto(f"http://{service.web.address}/#job=4711.0#token={token}")
        page.locator("main .wl-title", has_text="job 4711.0").wait_for()
        assert page.url.endswith("/#job=4711.0")

        page.goto("about:blank")
        page.goto(f"http://{service.web.address}/#job=4703.0")
        page.get_by_text("cut short or damaged").wait_for()
        page.get_by_text("mended").wait_for()

        page.get_by_text("Lost core time").click()
        with page.expect_download() as download:
            page.get_by_text("CSV").click()
        assert [row[:2] for row in csv.reader(download.value.path().open())][1:] == [
            ["ada", "400.000"],
            ["bob", "80.000"],
        ]
        page.route("**/waste?*csv*", lambda route: route.fulfill(status=503, json={"error": "the index is busy"}))
        page.get_by_text("CSV").click()
        page.get_by_text("Nothing was saved. Waitline says: the index is busy.").wait_for()


@pytest.mark.slow
def test_a_service_without_a_state_folder_opens_with_its_list_and_is_missed(rig):
    service = Service(rig, collector=False)
    start_load(service, "stencil:0.1", ranks=2, jobs=2).finish()
    with open_page() as page:
        page.goto(f"http://{service.web.address}/")
        page.locator(".wl-jobs tbody a").first.click()
        page.locator(".wl-title", has_text="finished").wait_for()
        service.aggregator.kill()
        page.get_by_text("Waitline does not answer.").wait_for()
