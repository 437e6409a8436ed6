"""The user's files stay, and an output that fails costs only itself."""

import json
import shutil
import stat

import pytest

from rig import WAITLINE, Service, scenario, until


def test_a_full_disk_costs_one_output_and_shows_in_the_status(rig):
    run = [WAITLINE, "run", "--listen", "127.0.0.1:0", "--json", "/dev/full", "--html", "page.html", "--"]
    assert "cannot write /dev/full: No space left" in rig.start([*run, "true"]).finish(1).err
    assert (rig.folder / "page.html").read_text().endswith("</html>\n")
    rig.start([*run, "sh", "-c", "exit 7"]).finish(7)


def test_a_replay_says_that_its_text_was_not_written(rig):
    with open("/dev/full", "w") as full:
        replay = rig.start([WAITLINE, "replay", "--json", "report.json", rig.write_archive(2, 10)], stdout=full)
    assert "cannot write standard output" in replay.finish(1).err
    assert rig.report()["job"]["ranks"] == 2


def test_a_limit_on_file_size_costs_only_the_files_beyond_it(rig):
    # The job gets the signal as it was.
    job = ["sh", "-c", "head -c 50000 /dev/zero >own; echo $?"]
    watch = rig.start_watch(job, "--html", "page.html", under=["prlimit", "--fsize=40000"]).finish(1)
    assert watch.out == "153\n"
    assert "cannot write page.html: File too large" in watch.err
    assert rig.report()["job"]["state"] == "finished"
    assert not list(rig.folder.glob("*page*"))


def test_an_archive_beyond_that_limit_leaves_the_job_and_its_report(rig):
    command = ["prlimit", "--fsize=unlimited", *scenario("late_sender", 2, 3)]
    watch = rig.start_watch(command, "--otf2", "out", under=["prlimit", "--fsize=40000:unlimited"]).finish(1)
    assert "it has no archive" in watch.err
    assert rig.report()["traffic"]["messages"] == 3
    assert not list((rig.folder / "out").iterdir())


@pytest.mark.parametrize(
    "options", ["--json a --html a", "--json a --html ./link", "--json - --html -", "--html a --otf2 a/"]
)
def test_one_path_for_two_outputs_is_refused(rig, options):
    (rig.folder / "link").symlink_to("a")
    refused = rig.start([WAITLINE, "run", *options.split(), "--", "touch", "ran"]).finish(125)
    assert "give each its own" in refused.err
    assert not (rig.folder / "ran").exists()


def test_a_numbered_report_replaces_only_a_report(rig):
    (rig.folder / "report-2.json").write_text("mine")
    twice = ["sh", "-c", '"$@" && "$@"', "sh", *scenario("late_sender", 2, 1)]
    for _ in range(2):
        assert "report-3.json" in rig.watch(twice)[0].err
    assert (rig.folder / "report-2.json").read_text() == "mine"
    assert sorted(file.name for file in rig.folder.glob("report*")) == ["report-2.json", "report-3.json", "report.json"]


def start_with_umask(rig, *options):
    service = Service(rig, *options, under=["sh", "-c", 'umask 0 && exec "$@"', "sh"])
    service.start_job(scenario("late_sender", 2, 20)).finish()
    return service


def test_a_services_archives_have_the_modes_of_its_reports(rig):
    start_with_umask(rig, "--state", "state", "--otf2", "whole", "--recorder", "tapes")
    until(lambda: all(list(rig.folder.glob(name)) for name in ("whole/[!.]*", "tapes/[!.]*", "state/reports/*/*.json")))
    modes = {
        (path.is_dir(), stat.S_IMODE(path.stat().st_mode))
        for top in (rig.folder / name for name in ("whole", "tapes", "state/reports"))
        for path in (top, *top.rglob("*"))
        if ".parts" not in path.parts
    }
    assert modes == {(True, 0o750), (False, 0o640)}


@pytest.mark.parametrize("kept", [0, 0.5], ids=["empty", "cut"])
def test_a_stored_report_that_is_not_whole_is_an_error(rig, kept):
    service = Service(rig, "--state", "state", "--keep-ended", 0)
    service.start_job(scenario("late_sender", 2, 1)).finish()
    until(lambda: list(rig.folder.glob("state/reports/*/*.json")) and not service.web.jobs())
    job = json.loads(service.web.text("/api/v1/reports"))["reports"][0]["id"]
    for file in rig.folder.glob("state/reports/*/*"):
        text = file.read_text()
        file.write_text(text[: text.rfind("\n", 0, int(kept * len(text))) + 1 or int(kept * len(text))])
    for route in ("/reports/", "/api/v1/reports/"):
        status, body = service.web.ask(route + job)
        assert (status, "cut short" in body) == (500, True)


def test_a_state_folder_that_was_removed_is_made_again(rig):
    service = Service(rig, "--state", "state")
    job = service.start_job(scenario("late_sender", 2))
    until(lambda: list(rig.folder.glob("state/checkpoints/*-0")))
    (rig.folder / "state").rename(rig.folder / "gone")
    shutil.rmtree(rig.folder / "gone")
    until(lambda: list(rig.folder.glob("state/checkpoints/*-0")), seconds=20)
    (own := rig.folder / "state/checkpoints/1 of my notes").write_text("mine")
    assert (
        "other aggregators use" in rig.start([WAITLINE, "aggregator", "--state", "state", "--link", "0"]).finish(1).err
    )
    rig.tell("stop")
    job.finish()
    until(lambda: list(rig.folder.glob("state/reports/*/*.json")))
    assert own.exists()
