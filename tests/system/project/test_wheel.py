"""Installs the Python package outside the checkout. Each case builds all of Waitline."""

import json
import os
import shutil
import sys

import pytest

from kernel import kernel_environment
from rig import ROOT, scenario


@pytest.mark.slow
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_package_runs_the_example_and_a_job(rig, way):
    def run(*command):
        own = {
            "PYTHONPATH": "",
            "JUPYTER_CONFIG_PATH": "",
            "JUPYTER_PATH": "",
            "PATH": f"{rig.folder}/venv/bin:{os.environ['PATH']}",
        }
        return rig.start(command, kernel_environment(rig.folder) | own).finish(seconds=1800)

    run(os.environ.get("WAITLINE_TEST_PYTHON", sys.executable), "-m", "venv", "venv")
    if way == "wheel":
        run("pip", "wheel", "--no-deps", ROOT)
    run(
        "pip",
        "install",
        "nbclient",
        "ipykernel",
        "jupyter_server",
        next(rig.folder.glob("*.whl"), f"git+file://{ROOT}"),
    )
    shutil.copy(ROOT / "examples/tour.ipynb", rig.folder)
    run("jupyter", "execute", "--inplace", "tour.ipynb")
    assert "collatz_steps" in json.dumps(json.loads((rig.folder / "tour.ipynb").read_text())["cells"][-1]["outputs"])
    assert "waitline" in (listed := run("jupyter", "server", "extension", "list")).out + listed.err
    assert (
        "sort_particles" in run("waitline", "run", "--", *scenario("planted", 2, "ring", 1, "sort_particles", 80)).err
    )
