"""The web page, in a real browser."""

import copy
import itertools
import json
import re
import shutil
import signal
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from browser import open_firefox, open_page
from rig import ROOT, WAITLINE, Service, mpirun, program, scenario, until

MARKUP = "<img onerror=document.title=1 src=x>"
PHONE = {"width": 360, "height": 740}
expect.set_options(timeout=60_000)


def after_redraws(page, count=2):
    seen = set()
    until(lambda: seen.add(page.inner_text(".wl-title")) or len(seen) > count, pause=0.1)


def change_reports(page, change):
    def answer(route):
        report = route.fetch().json()
        change(report)
        route.fulfill(json=report)

    page.route("**/api/v1/views/*", answer)


def fits_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_page_follows_a_job_and_shows_names_as_text(rig):
    # Without debug information, since that would have the function's plain name.
    binary = program("programs/trouble.c", "-g0", f'-DSYMBOL="\\"{MARKUP}</script>\\""')
    with open_page() as page:
        job = rig.start_watch(mpirun(2, binary, "work"), "--html", "saved.html")
        until(rig.web.jobs)
        page.goto(f"http://{rig.web.address}/")
        assert MARKUP in page.locator(".wl-summary", has_text="onerror").first.inner_text()
        title = page.inner_text(".wl-title")
        page.locator(".wl-title").filter(has_not_text=title.splitlines()[-1]).wait_for()
        assert page.locator(".wl-history canvas").get_attribute("height") == "2"
        page.locator(".wl-tree td", has_text="MPI_Allreduce").first.wait_for()
        rig.tell("mend")
        page.locator(".wl-cleared").first.wait_for()
        assert (page.locator("img").count(), page.title()[-18:], page.errors) == (0, "running · Waitline", [])

        page.goto("about:blank")
        rig.tell("stop")
        job.finish()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((rig.folder / "saved.html").as_uri())
        assert MARKUP in page.inner_text(".wl-findings")
        assert (page.locator("img").count(), len(requests), page.errors) == (0, 1, [])


@pytest.mark.timed
@pytest.mark.slow
def test_each_finding_leads_to_its_moment_its_ranks_and_its_code(rig):
    _, report = rig.watch(scenario("in_turn", 3), "--html", "saved.html")
    first, second = report["findings"]
    for finding, name, length in ((first, "first_cause", 3), (second, "second_cause", 2)):
        [(begin, end)], example = finding["spells"], finding["example"]
        assert (finding["cause"]["function"], end - begin) == (name, pytest.approx(length, abs=0.7))
        assert begin <= example["start_seconds"] < example["end_seconds"] <= end
        assert {example["rows"][arrow["from_row"]]["rank"] for arrow in example["arrows"]} == {
            *finding["causing_ranks"]
        }

    def expect_chosen(name, row):
        expect(page.locator(".wl-source pre")).to_contain_text(f"void {name}(void)")
        expect(page.locator(".wl-lane .wl-doing-cause").first).to_have_text(name)
        expect(page.locator(".wl-tree .wl-marked", has_text="_cause")).to_have_text(re.compile(name))
        assert page.locator(".wl-arrow").count() > 1
        assert page.locator(".wl-history .wl-ranks-causing").evaluate("mark => parseInt(mark.style.top)") == row
        return page.locator(".wl-spell").first.bounding_box()["x"]

    with open_page() as page:
        page.goto((rig.folder / "saved.html").as_uri())
        earlier = expect_chosen("first_cause", 33)
        page.click("text=Show where")
        assert expect_chosen("second_cause", 66) > earlier
        link = page.url
        page.goto("about:blank")
        page.goto(link)
        expect_chosen("second_cause", 66)
        page.fill(".wl-search input", "rank 1")
        expect(page.locator(".wl-found")).to_contain_text("Rank 1 is a cause of blocked in first_cause")
        assert page.errors == []


@pytest.mark.slow
def test_the_main_path_in_firefox(rig):
    job = rig.start_watch(scenario("trouble", 2, "sleep"))
    until(rig.web.jobs)
    with open_firefox(rig) as firefox:

        def text_of(selector):
            return firefox.execute_script("return document.querySelector(arguments[0])?.innerText ?? ''", [selector])

        firefox.navigate(f"http://{rig.web.address}/")
        until(lambda: "write_checkpoint" in text_of(".wl-summary"))
        until(lambda: "void write_checkpoint" in text_of(".wl-source") and "write_checkpoint" in text_of(".wl-lanes"))
        firefox.find_element("css selector", ".wl-choose").click()
        assert "finding=" in firefox.get_url()
        firefox.find_element("css selector", ".wl-search input").send_keys("checkpoint")
        until(lambda: "Found in 1 call path" in text_of(".wl-found"))
        assert "write_checkpoint" in text_of(".wl-flames .wl-sought")
        rig.tell("stop")
        job.finish()
        until(lambda: "finished after" in text_of(".wl-title"))


def test_a_deadlock_is_the_last_word_and_fills_the_saved_page(rig):
    with open_page() as page:
        job = rig.start_watch(scenario("trouble", 2, "deadlock"), "--abort-on-deadlock", "--html", "saved.html")
        until(rig.web.jobs)
        page.goto(f"http://{rig.web.address}/")
        job.finish(None)
        expect(page).to_have_title(re.compile("^deadlock .* aborted"))
        assert (page.locator(".wl-hang").count(), page.locator(".wl-calm").count()) == (1, 0)
        assert page.inner_text("[role=status]") == ""

        page.goto((rig.folder / "saved.html").as_uri())
        page.locator(".wl-tree .wl-marked", has_text="MPI_Ssend").wait_for()
        history = rig.report()["history"]
        assert history["interval_seconds"] * len(history["efficiency"]) > 1.9
        assert history["efficiency"].count(0) * history["interval_seconds"] > 1.5


@pytest.mark.slow
def test_the_page_stays_with_its_job_into_the_store(rig):
    service = Service(rig, "--state", "state", "--keep-ended", 1)
    first = service.start_job(scenario("trouble", 2, "sleep"), SLURM_JOB_ID="1")
    service.web.job_id()
    with open_page(viewport=PHONE) as page:
        page.goto(f"http://{service.web.address}/")
        page.locator(".wl-summary", has_text="write_checkpoint").wait_for()
        long_name = shutil.copy(program("programs/trouble.c"), rig.folder / ("long_name_" * 12))
        service.start_job(mpirun(2, long_name, "deadlock"), SLURM_JOB_ID="2")
        stuck = page.locator(".wl-jobs tr", has=page.locator(".wl-alarm"))
        expect(stuck).to_contain_text(re.compile("running.*deadlock"))
        expect(stuck).to_contain_text(service.web.jobs()[0]["user"])
        assert "job 1." in page.inner_text(".wl-title")

        page.locator(".wl-summary").first.select_text()
        stuck.locator("a").first.click()
        expect(page.locator(".wl-title")).to_contain_text("job 2.")
        assert "write_checkpoint" not in page.inner_text("main")
        assert fits_width(page)

        page.go_back()
        rig.tell("stop")
        first.finish()
        until(lambda: len(service.web.jobs()) == 1)
        page.reload()
        expect(page.locator(".wl-title")).to_contain_text(re.compile(r"job 1\..*finished"))
        expect(page.locator(".wl-jobs [aria-current]")).to_contain_text("finished")
        stuck.get_by_text("compare").click()
        expect(page.locator(".wl-run .wl-title")).to_have_text([re.compile(r"job 1\."), re.compile(r"job 2\.")])
        assert fits_width(page)
        assert page.errors == []


@pytest.mark.slow
def test_a_redraw_takes_nothing_from_the_reader_and_old_figures_say_so(rig):
    service = Service(rig)
    service.start_job(scenario("trouble", 2, "sleep"))
    service.web.finding_when(lambda finding: finding["active"])

    first, rounds = service.web.json(f"/api/v1/views/{service.web.job_id()}"), itertools.count(100)

    def crowd(report):
        """Every part changes each time, but none in its size, which would move what is under the pointer."""
        report |= copy.deepcopy(first)
        now = report["job"]["elapsed_seconds"] = next(rounds)
        report["findings"] = [report["findings"][0] | {"id": number, "saving_seconds": now} for number in range(1, 9)]
        report["call_tree"][0]["critical_path_seconds"] = now
        report["history"]["start_seconds"] += now * 1e-6
        report["traffic"] = {"messages": 1, "bytes": 4}
        for node, seconds in zip(report["call_tree"], (4000, 20), strict=False):
            node["seconds"] = seconds

    with open_page(viewport=PHONE, color_scheme="dark") as page:
        change_reports(page, crowd)
        page.goto(f"http://{service.web.address}/")
        page.get_by_text("Show 3 more findings").hover()
        page.mouse.down()
        after_redraws(page)
        page.mouse.up()
        expect(page.locator(".wl-finding")).to_have_count(8)
        assert page.inner_text(".wl-head").endswith("in 1 message")
        times = page.locator(".wl-tree td:nth-child(2)").all_inner_texts()
        assert {time.split()[-1] for time in times if time} == {"s"}
        assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "light dark"
        assert page.evaluate("getComputedStyle(document.body).color") != "rgb(0, 0, 0)"

        page.locator(".wl-tree button").first.focus()
        page.locator(".wl-calls .wl-scroll").evaluate("table => table.scrollLeft = 40")
        page.locator(".wl-history .wl-plot").first.hover()
        after_redraws(page)
        assert page.evaluate("document.activeElement.className") == "wl-toggle"
        assert page.locator(".wl-calls .wl-scroll").evaluate("table => table.scrollLeft") == 40
        assert page.locator(".wl-history output").first.inner_text().startswith("At ")

        page.unroute_all(behavior="wait")
        service.aggregator.send_signal(signal.SIGSTOP)
        expect(page.locator("[role=status]")).to_contain_text("these figures are not current")
        service.aggregator.send_signal(signal.SIGCONT)
        expect(page.locator("main.wl-stale")).to_have_count(0)


def test_a_wrong_token_is_told_from_a_missing_one(rig):
    rig.start([WAITLINE, "keygen", "--token", "token"]).finish()
    service = Service(rig, "--token-file", "token", collector=False)
    token = (rig.folder / "token").read_text().strip()
    with open_page() as page:
        for given, answer in (("wrong", "refuses the token"), ("ünsendable", "refuses the token"), (token, "No job")):
            page.goto("about:blank")
            page.goto(f"http://{service.web.address}/#token={quote(given)}")
            expect(page.locator("[role=status]")).to_contain_text(answer)
            assert "token" not in page.url


@pytest.mark.slow
def test_two_saved_reports_stand_side_by_side(rig):
    older = next(ROOT.glob("tests/formats/1/state/reports/*/1.*.json"))
    _, report = rig.watch(scenario("late_sender", 2, 3))
    rig.start([WAITLINE, "diff", "--html", "diff.html", older, "report.json"]).finish()
    with open_page(viewport={"width": 1600, "height": 900}) as page:
        page.goto((rig.folder / "diff.html").as_uri())
        ids = [re.compile(f"job {one['job']['id']}") for one in (json.loads(older.read_text()), report)]
        expect(page.locator(".wl-run .wl-title")).to_have_text(ids)
        before, after = (run.bounding_box() for run in page.locator(".wl-run").all())
        assert (before["y"], page.errors) == (after["y"], [])
