"""Each walk of the manual runs as it is written, and prints what it shows."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from manual import all_blocks, blocks, shape
from rig import BIN, ORDINARY, ROOT, Web


def mend(folder, patch):
    header, *lines = patch.splitlines(keepends=True)
    file = folder / header.removeprefix("---").strip()
    before, after = ("".join(line[1:] for line in lines if line[0] == sign) for sign in "-+")
    assert file.read_text().count(before) == 1
    file.write_text(file.read_text().replace(before, after))


@pytest.mark.timed
@pytest.mark.parametrize("walk", ["mpi", "training", "batch"])
def test_a_walk_prints_what_it_shows(rig, walk):
    shutil.copytree(ROOT / "examples", rig.folder, dirs_exist_ok=True)
    environment = {
        "PATH": f"{BIN}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "WAITLINE_LISTEN": Web().address,
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
    }
    steps = all_blocks(f"docs/walk-{walk}.md")
    assert [language for language, _ in steps] == ["sh", "text", "diff", "sh", "text"]
    first, report, patch, second, comparison = (text for _, text in steps)
    assert shape(rig.start([*ORDINARY, "sh", "-ec", first], environment).finish().err) == shape(report)
    mend(rig.folder, patch)
    compared = rig.start([*ORDINARY, "sh", "-ec", second], environment).finish().out
    labels, sentences, _ = shape(compared)
    # On a busy machine, the mended run may get a finding of its own.
    assert ([label for label in labels if label != "Came"], sentences, []) == shape(comparison)
    assert ") shorter\n" in compared


def test_the_readme_shows_the_report_of_the_first_walk():
    shown = blocks("README.md", "text")[0].partition("\n\n")[2].removesuffix("...\n")
    assert "Finding" in shown
    assert blocks("docs/walk-mpi.md", "text")[0].startswith(shown)
