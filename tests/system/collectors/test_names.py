"""Functions get the names of the very file that ran."""

import json
import shutil
import subprocess

import pytest

from rig import WAITLINE, Service, line_of, mpirun, program, until

SOURCE = "programs/solvers.c"
WITHOUT_PRIVILEGES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
LIBRARY = ("-shared", "-fPIC")


def place(rig, name, *flags):
    return shutil.copy(program(SOURCE, *flags), rig.folder / name)


def waiting_functions(report):
    return {site["function"] for site in report["metrics"]["wait_barrier"]["by_site"] if site["seconds"] > 0.3}


def assert_named(report, function):
    assert waiting_functions(report) == {function}
    assert report["findings"][0]["cause"]["function"] == function
    assert report["notes"] == []


@pytest.mark.parametrize("under", [[], WITHOUT_PRIVILEGES], ids=["root", "user"])
def test_a_rank_in_a_container_gets_its_own_names(rig, under):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("a mount namespace needs root")
    place(rig, "app", "-DOWN=host_solver")
    place(rig, "inner", "-DOWN=inner_solver")
    service = Service(rig, collector=False)
    collector = [*under, WAITLINE, "collector", "--aggregator", service.link, "--socket", service.socket]
    started = rig.start(collector)
    until(lambda: "collecting" in started.err)
    contained = ["unshare", "--mount", "sh", "-c", 'mount --bind inner app && exec "$@"', "sh", *under, "./app"]
    service.start_job(mpirun(2, *contained)).finish()
    assert_named(service.web.final_report(), "inner_solver")


def test_a_library_at_an_unloaded_ones_address_has_its_own_names(rig):
    names = ["first_solver", "other_solver"]
    libraries = [place(rig, f"lib{name}.so", *LIBRARY, f"-DSOLVER={name}") for name in names]
    job, report = rig.watch(mpirun(2, program(SOURCE), *libraries))
    assert len(set(job.out.split())) == 1
    assert waiting_functions(report) == set(names)
    # A second of each is so short that they may be taken for two parts of one cause.
    parts = [part for finding in report["findings"] for part in finding["cause"]["parts"]]
    assert {part["function"] for part in parts if part["seconds"] > 0.4} == set(names)


@pytest.mark.parametrize("way", ["debuglink", "checksum", "build-id"])
def test_a_separate_debug_file_is_read(rig, way):
    app = place(rig, "app", "-Wl,--build-id=" + {"checksum": "none"}.get(way, "0xabcdef0123456789"))
    debug = rig.folder / (".debug/.build-id/ab/cdef0123456789.debug" if way == "build-id" else "app.debug")
    debug.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["objcopy", "--only-keep-debug", app, debug], check=True)
    link = [] if way == "build-id" else [f"--add-gnu-debuglink={debug}"]
    subprocess.run(["objcopy", "--strip-all", *link, app], check=True)
    _, report = rig.watch(mpirun(2, app))
    assert_named(report, "own_solver")
    assert report["findings"][0]["cause"]["line"] == line_of(SOURCE, "DEFINE_SOLVER(OWN)")


def start_paused(rig, *command):
    job = rig.start_watch(mpirun(2, *command), environment={"SCENARIO_PAUSE": "1"}, under=WITHOUT_PRIVILEGES)
    rig.hear("0")
    rig.hear("1")
    return job


def test_a_program_that_is_rebuilt_after_its_start_keeps_its_names(rig):
    job = start_paused(rig, place(rig, "app"))
    (rig.folder / "app").unlink()
    place(rig, "app", "-DOWN=host_solver")
    rig.tell("go")
    job.finish()
    assert_named(rig.report(), "own_solver")


def test_attach_names_a_program_that_was_deleted(rig):
    app = shutil.copy(program("programs/fresh_tags.c"), rig.folder / "app")
    job = rig.start(mpirun(2, app))
    rig.hear("running")
    app.unlink()
    attach = rig.start([WAITLINE, "attach", "--json", "-", "--listen", "127.0.0.1:0", "--for", 1, job.pid])
    assert {node["name"] for node in json.loads(attach.finish().out)["call_tree"]} >= {"main"}


def test_a_file_that_cannot_be_read_is_named(rig):
    library = place(rig, "libprivate.so", *LIBRARY, "-DSOLVER=first_solver")
    job = start_paused(rig, program(SOURCE), library)
    library.chmod(0)
    rig.tell("go")
    job.finish()
    assert rig.report()["notes"] == [
        f"Functions are shown as offsets where the collector cannot read their file: {library} (Permission denied)."
    ]
