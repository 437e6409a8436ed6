"""The tutorials of NumPy, pandas, matplotlib and scikit-learn give the same outputs and files when they are exported."""

import doctest
import re
import shutil
import textwrap

import pytest

from kernel import Kernel
from rig import ROOT

TUTORIALS = ROOT / "build/tutorials"
FILES = [
    "numpy/doc/source/user/quickstart.rst",
    "numpy/doc/source/user/absolute_beginners.rst",
    "pandas/**/10min.rst.txt",
    "matplotlib/galleries/tutorials/pyplot.py",
    "matplotlib/galleries/tutorials/lifecycle.py",
    "scikit-learn/examples/classification/plot_digits_classification.py",
    "scikit-learn/examples/cluster/plot_kmeans_assumptions.py",
]
# Their authors leave chance unseeded.
FIRST_CELL = "%load_ext waitline\nimport numpy as np\nnp.random.seed(0)"


def cells_in(file):
    text = file.read_text().replace("default_rng()", "default_rng(0)")
    if file.suffix == ".py":
        return re.split(r"^(?:#{20,}|# %%)$", text, flags=re.MULTILINE)
    if blocks := re.findall(r"^\.\. ipython:: python\n((?:\n| {3}.*\n)+)", text, re.MULTILINE):
        return [textwrap.dedent(re.sub(r"(?m)^ +[:@].*\n", "", block)) for block in blocks]
    return [example.source for example in doctest.DocTestParser().get_examples(re.sub(r"#\s*doctest:.*", "", text))]


def words_in(text):
    """Without the addresses of objects."""
    return re.sub(r"0x[0-9a-fA-F]+|\b\d{14,15}\b", "", text).split()


def files_in(folder):
    # The other kinds have the time of their writing in them.
    return {
        file.name: file.read_bytes() if file.suffix in (".csv", ".npy", ".png") else b"" for file in folder.iterdir()
    }


@pytest.mark.slow
@pytest.mark.parametrize("pattern", FILES)
def test_the_export_of_a_tutorial_does_what_it_did(rig, pattern):
    (work := rig.folder / "work").mkdir()
    kernel = Kernel(rig, load=False, python=TUTORIALS / "venv/bin/python")
    cells = [f"import os; os.chdir({str(work)!r})", FIRST_CELL, *cells_in(next(TUTORIALS.glob(pattern)))]
    outputs = [kernel.run(cell, None) for cell in cells if "input(" not in cell]
    assert sum(output.status == "ok" for output in outputs) > 0.8 * len(outputs) > 2
    kernel.run(f"%waitline export {rig.folder}/tutorial.py")
    written = files_in(work)
    shutil.rmtree(work)
    work.mkdir()

    script = rig.start(["env", "-i", "PATH=/usr/bin:/bin", f"HOME={rig.folder}", rig.folder / "tutorial.sh"]).finish()
    assert words_in(script.out) == words_in(" ".join(output.printed for output in outputs))
    assert files_in(work) == written
    saved = sorted(rig.folder.glob("tutorial-figures/*"), key=lambda file: [*map(int, re.findall(r"\d+", file.name))])
    assert [file.read_bytes() for file in saved] == [picture for output in outputs for picture in output.pictures]
