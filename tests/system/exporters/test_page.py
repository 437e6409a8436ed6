"""The web page, in a real browser."""

from browser import open_page
from rig import mpirun, program, until

MARKUP = "<img onerror=document.title=1 src=x>"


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
        assert (page.locator("img").count(), page.title(), page.errors) == (0, "Waitline", [])

        page.goto("about:blank")
        rig.tell("stop")
        job.finish()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((rig.folder / "saved.html").as_uri())
        assert MARKUP in page.inner_text(".wl-findings")
        assert (page.locator("img").count(), len(requests), page.errors) == (0, 1, [])
