"""What scripts/dist writes runs on old systems, from any folder, without root."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

from checks import assert_stands_alone, needed_by
from kernel import kernel_environment
from manual import blocks, shape
from rig import LIBRARIES, ROOT, mpirun, program, scenario

pytestmark = pytest.mark.slow
NOBODY = 65534
OLD_SYSTEM = next(ROOT.glob("build/dist/tools/*/sysroot"), None)


@pytest.fixture(scope="module")
def unpacked():
    with tempfile.TemporaryDirectory(prefix="a folder ") as folder:
        os.chmod(folder, 0o755)
        subprocess.run(["tar", "-C", folder, "-xf", *ROOT.glob("dist/*-linux-*.tar.gz")], check=True)
        yield next(Path(folder).iterdir())


def cause_found(rig, waitline, command, *options, **environment):
    rig.start([*waitline, "run", "--json", "report.json", *options, "--", *command], environment).finish()
    assert rig.report()["notes"] == []
    return rig.report()["findings"][0]["cause"]["function"]


@pytest.mark.parametrize("mpi", ["openmpi", "mpich", "openmpi5", "mpich5"])
def test_the_tarball_names_a_cause_with_two_aggregators(rig, unpacked, mpi):
    path = f"{LIBRARIES / mpi}/bin:{os.environ['PATH']}"
    job = scenario("mendable", 2, "uneven", mpi=mpi)
    assert cause_found(rig, [unpacked / "bin/waitline"], job, "--aggregators", 2, PATH=path) == "assemble"


def test_it_runs_under_the_loader_of_glibc_2_28(rig, unpacked):
    """The aggregators, the probe and the job too. conda-forge's MPI is built for such systems."""
    copy = Path(shutil.copytree(unpacked, rig.folder / "old system"))
    source, libraries = ROOT / "tests/programs/mendable.c", LIBRARIES / "mpich5"
    compiler = next(ROOT.glob("build/dist/tools/bin/*-linux-gnu-gcc"))
    rig.start(
        [compiler, "-g", "-O1", f"-I{libraries}/include", source, f"-L{libraries}/lib", "-lmpi", "-o", "job"]
    ).finish()
    for file in (copy / "bin/waitline", rig.folder / "job"):
        search = f"{OLD_SYSTEM}/lib64:{OLD_SYSTEM}/usr/lib64:{libraries}/lib"
        rig.start(["patchelf", "--set-interpreter", OLD_SYSTEM / "lib64/ld-2.28.so", file]).finish()
        rig.start(["patchelf", "--force-rpath", "--set-rpath", search, file]).finish()
        loaded = rig.start([file], {"LD_TRACE_LOADED_OBJECTS": "1"}).finish().out
        assert f"libc.so.6 => {OLD_SYSTEM}" in loaded
    job, path = mpirun(2, "./job", "uneven", mpi="mpich5"), f"{libraries}/bin:{os.environ['PATH']}"
    assert cause_found(rig, [copy / "bin/waitline"], job, "--aggregators", 2, PATH=path) == "assemble"


def test_it_needs_nothing_new(rig, unpacked):
    files = [unpacked / "bin/waitline", *unpacked.glob("lib/waitline/*.so")]
    wheels = list(ROOT.glob("dist/*.whl"))
    for wheel in wheels:
        assert re.search(r'tag:\s+"manylinux_2_(28|2[0-7]|1\d)_', rig.start(["auditwheel", "show", wheel]).finish().out)
        with zipfile.ZipFile(wheel) as packed:
            files += [Path(packed.extract(name, rig.folder)) for name in packed.namelist() if "/_probe.c" in name]
    assert len(wheels) == 6
    assert_stands_alone(files[1:])
    for file in files:
        assert all(re.match(r"lib(c|m|dl|rt|pthread|z)\.so|ld-linux", name) for name in needed_by(file)), file
        listing = subprocess.check_output(["readelf", "-dV", file], text=True)
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", listing))) <= 28
        assert not re.search("GLIBCXX|RPATH|RUNPATH", listing), file
    for part in (
        "lib/systemd/system/*.service",
        "lib/waitline/task-prolog",
        "share/waitline/grafana/*/job.json",
        "share/doc/*/licences/libdw",
        "share/man/man1/*",
        "share/bash-completion/*/*",
    ):
        assert list(unpacked.glob(part)), part


def test_the_module_file(rig, unpacked):
    script = '. /etc/profile.d/modules.sh; module use "$0/share/modulefiles"; module load waitline; command -v waitline'
    # Environment Modules cannot take a space in its path.
    (rig.folder / "waitline").symlink_to(shutil.copytree(unpacked, rig.folder / "real"))
    assert (
        rig.start(["bash", "-c", script, rig.folder / "waitline"]).finish().out == f"{rig.folder}/real/bin/waitline\n"
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="it needs to become another user")
def test_a_user_without_root_installs_the_wheel_and_watches_a_job_and_a_notebook(rig):
    with tempfile.TemporaryDirectory() as home:
        os.chown(home, NOBODY, NOBODY)
        own = kernel_environment(Path(home)) | {"HOME": home, "PATH": f"{home}/venv/bin:/usr/bin:/bin"}
        own |= dict.fromkeys(["PYTHONPATH", "JUPYTER_CONFIG_PATH", "JUPYTER_PATH"], "")

        def run(*command):
            return rig.start(["env", "-C", home, *command], own, user=NOBODY, group=NOBODY).finish(seconds=600)

        for file in (*ROOT.glob("dist/*cp311*.whl"), ROOT / "examples/tour.ipynb", program("programs/mendable.c")):
            shutil.copy(file, home)
        # The packages are fetched with this user's settings for pip.
        rig.start(
            [
                sys.executable,
                "-m",
                "pip",
                "download",
                "-qd",
                f"{home}/packages",
                *Path(home).glob("*.whl"),
                "nbclient",
                "jupyterlab",
            ]
        ).finish()
        run("/usr/bin/python3", "-m", "venv", "venv")
        run("pip", "install", "-q", "--no-index", "-f", "packages", "waitline", "nbclient", "jupyterlab")
        assert "assemble" in run("waitline", "run", "--", *mpirun(2, "./mendable", "uneven")).err
        run("jupyter", "execute", "--output", "done", "tour.ipynb")
        assert "collatz_steps" in json.dumps(json.loads(Path(home, "done.ipynb").read_text())["cells"][-1]["outputs"])
        for kind in (["server", "extension"], ["labextension"]):
            listed = run("jupyter", *kind, "list")
            assert re.search(r"waitline .*OK", listed.out + listed.err)


@pytest.mark.parametrize("source", ["tarball", "wheel", "git"])
def test_the_readme_s_example_runs_outside_the_checkout(rig, unpacked, source):
    home = unpacked
    if source != "tarball":
        home = rig.folder / "venv"
        package = next(ROOT.glob("dist/*cp311*.whl")) if source == "wheel" else f"git+file://{ROOT}"
        rig.start(["/usr/bin/python3", "-m", "venv", home]).finish()
        rig.start([home / "bin/pip", "install", "-q", package]).finish(seconds=1800)
    rig.start(["mpicc", "-g", "-O2", next(home.glob("**/examples/zoom.c")), "-o", "zoom"]).finish()
    command, _, report = blocks("README.md", "text")[0].removeprefix("$ ").partition("\n")
    environment = {"PATH": f"{home}/bin:/usr/bin:/bin", "OMPI_MCA_rmaps_base_oversubscribe": "1"}
    assert shape(rig.start(["sh", "-c", command], environment).finish().err) == shape(report)


def test_a_job_in_apptainer_is_watched_from_outside(rig, unpacked):
    image = rig.folder / "image"
    for folder in ("usr", "etc", "app", "tmp", "var/tmp", "proc", "sys", "dev", "waitline"):
        (image / folder).mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (image / name).symlink_to(f"usr/{name}")
    shutil.copy(program("programs/mendable.c"), image / "app")
    copy = shutil.copytree(unpacked, rig.folder / "copy")
    binds = f"/usr,/etc,{copy}/lib/waitline:/waitline"
    inside = ["--env", "LD_PRELOAD=/waitline/libwaitline-probe.so", image, *mpirun(2, "/app/mendable", "uneven")]
    command = [
        LIBRARIES / "apptainer/bin/apptainer",
        "exec",
        "--userns",
        "--pid",
        "--no-home",
        "--bind",
        binds,
        *inside,
    ]
    assert cause_found(rig, [copy / "bin/waitline"], command) == "assemble"


def test_an_independent_viewer_draws_an_archive(rig):
    rig.watch(scenario("overlapping", 4), "--otf2", "out")
    rig.start(["vite", "-f", "out/traces.otf2", "-e", "out.svg"], {"QT_QPA_PLATFORM": "offscreen"}).finish()
    drawing = (rig.folder / "out.svg").read_text()
    assert all(f"MPI Rank {rank}" in drawing for rank in range(4))
