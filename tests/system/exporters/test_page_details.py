"""What a reader of the page meets in everyday use."""

import json
import os
import re
import sys
import time

import pytest
from playwright.sync_api import expect

from browser import open_page
from colours import contrast, least_difference
from rig import ROOT, WAITLINE, Web, line_of, mpirun, scenario, until

expect.set_options(timeout=60_000)
LONG_NAME = (
    "Solvers::Multigrid<Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace>>::Level<3>::" * 2 + "smooth"
)
# A colour as it stands on the page's ground, with its opacity.
SEEN_AS = """([selector, property]) => [...document.querySelectorAll(selector)].map((part) => {
  const brush = document.createElement("canvas").getContext("2d");
  const ground = document.body.appendChild(document.createElement("i"));
  ground.style.color = "Canvas";
  for (const [style, name] of [[getComputedStyle(ground), "color"], [getComputedStyle(part), property]]) {
    [brush.fillStyle, brush.globalAlpha] = [style[name] ?? "transparent", style.opacity];
    brush.fillRect(0, 0, 1, 1);
  }
  return [...brush.getImageData(0, 0, 1, 1).data].slice(0, 3).map((part) => part / 255);
})"""


def change_saved_page(rig, change):
    page = (rig.folder / "saved.html").read_text()
    found = re.search(r'(?s)id="saved"[^>]*>(.*?)</script>', page)
    change((saved := json.loads(found[1]))["report"])
    (rig.folder / "saved.html").write_text(page.replace(found[1], json.dumps(saved).replace("<", "\\u003c")))
    return (rig.folder / "saved.html").as_uri()


def test_names_searches_zooms_and_colours(rig):
    rig.watch(scenario("late_sender", 2, 30), "--html", "saved.html")

    def change(report):
        report["findings"].append(report["findings"][0] | {"id": 99})
        report["breakdown"] = dict.fromkeys(report["breakdown"], 0.1)
        report["profile"][0]["function"] = LONG_NAME

    with open_page() as page:
        page.goto(change_saved_page(rig, change))
        name = page.locator(".wl-functions td.wl-name", has_text="smooth")
        assert name.evaluate("cell => cell.scrollWidth <= cell.clientWidth")
        page.locator(".wl-explanation summary").first.click()
        expect(page.locator(".wl-explanation p").first).to_contain_text("The late ranks sleep", use_inner_text=True)
        line = line_of("programs/late_sender.c", "MPI_Recv")
        for typed, count in ((line, "[1-9] call path"), (line // 10, "0 call paths")):
            page.fill(".wl-search input", f"late_sender.c:{typed}")
            expect(page.locator(".wl-found")).to_have_text(re.compile(f"Found in {count}"))
        page.locator(".wl-flames button", has_text="MPI_Recv").click()
        expect(page.locator(".wl-flame-graph")).to_contain_text("Show all")
        page.click("text=Show where")
        expect(page.locator(".wl-flame-graph")).to_contain_text("Click a bar")

        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            [ground] = page.evaluate(SEEN_AS, ["body", "none"])
            parts = page.evaluate(SEEN_AS, [".wl-split i", "backgroundColor"])
            assert (len(parts), least_difference([ground, *parts]) > 15) == (10, True)
            assert (
                min(contrast(ground, text) for text in page.evaluate(SEEN_AS, [".wl-link, .wl-quiet", "color"])) > 4.5
            )


@pytest.mark.slow
def test_the_page_and_the_text_write_a_time_alike(rig):
    report = json.loads(next(ROOT.glob("tests/formats/1/state/reports/*/1.*.json")).read_text())
    for name, length in (("a.json", 206), ("b.json", 9000)):
        (rig.folder / name).write_text(json.dumps(report | {"job": report["job"] | {"elapsed_seconds": length}}))
    text = rig.start([WAITLINE, "diff", "--html", "diff.html", "a.json", "b.json"]).finish().out
    with open_page() as page:
        page.goto((rig.folder / "diff.html").as_uri())
        times = page.locator(".wl-changes .wl-tile b").all_inner_texts()
    assert times == [line.rpartition(", ")[2] for line in text.splitlines()[:2]] == ["3.43 min", "2.5 h"]


@pytest.mark.slow
def test_a_tab_keeps_the_last_result_and_follows_the_next_run(rig):
    web = Web()

    def start(*command):
        return rig.start([WAITLINE, "run", "--listen", web.address, "--", *command])

    with open_page() as page:
        job = start(*scenario("late_sender", 2))
        until(web.jobs)
        page.goto(f"http://{web.address}/")
        page.locator(".wl-title", has_text="running").select_text()
        rig.tell("stop")
        job.finish()
        expect(page).to_have_title(re.compile("finished"))
        page.evaluate("getSelection().empty()")
        expect(page.locator(".wl-title")).to_contain_text(re.compile("late_sender.*finished"))

        start("sleep", "1").finish()
        expect(page.locator(".wl-title")).to_contain_text(re.compile("sleep.*finished"))
        assert page.inner_text("[role=status]") == ""


@pytest.mark.slow
def test_a_deadlock_shows_the_source_of_each_rank_unless_it_has_changed(rig):
    source = rig.folder / "crossed.py"
    source.write_text(
        "from mpi4py import MPI\nif MPI.COMM_WORLD.rank:\n    MPI.COMM_WORLD.recv(source=0)\nelse:\n    MPI.COMM_WORLD.recv(source=1)\n"
    )
    with open_page() as page:
        for is_edited in (False, True):
            if is_edited:
                os.utime(source, (time.time() + 600,) * 2)
            rig.watch(mpirun(2, "/usr/bin/python3", source), "--abort-on-deadlock", "--html", "saved.html", status=None)
            page.goto((rig.folder / "saved.html").as_uri())
            marked = sorted(line.strip()[-9:] for line in page.locator(".wl-source .wl-marked").all_inner_texts())
            assert marked == ([] if is_edited else ["source=0)", "source=1)"])
            assert ("the file has changed" in page.inner_text(".wl-findings")) == is_edited


@pytest.mark.slow
def test_a_pools_moment_has_its_idle_workers(rig):
    script = "import multiprocessing, time\ndef task(n): time.sleep(1 if n == 0 else 0.01)\nwith multiprocessing.Pool(4) as pool:\n    for _ in range(5): pool.map(task, range(4))"
    (rig.folder / "pool.py").write_text(script)
    rig.watch([sys.executable, "pool.py"], "--html", "saved.html")
    with open_page() as page:
        page.goto((rig.folder / "saved.html").as_uri())
        assert page.locator(".wl-example .wl-left span").all_inner_texts() == ["slowest", "others"]
        cause, idle = (page.locator(f".wl-lane .wl-doing-{kind}").bounding_box()["width"] for kind in ("cause", "wait"))
        assert idle == pytest.approx(cause, rel=0.2)
