"""An exported script does what its cells did, or the export says which cell it cannot carry over."""

import signal

import pytest

from kernel import Kernel
from rig import ENVIRONMENT, mpirun

LOAD = "%load_ext waitline"
NOTEBOOKS = {
    "imports and results": [
        "import math",
        f"{LOAD}\nimport json, pandas\n%waitline",
        "display(pandas.DataFrame({'a': [1, 2]}))\njson.dumps(math.pi)",
        "%%waitline\n_ + Out[3]",
        "'hidden';",
        "text = '''a\\n\"\"\"ü'''\nprint(text)",
    ],
    "folders and commands": [
        LOAD,
        "import os\nos.makedirs('below', exist_ok=True); os.chdir('below')",
        "%env GREETING=hello\nn = 2",
        f"!{' '.join(mpirun('{n}', 'printenv', 'GREETING'))}; pwd",
        "files = !ls ..\n'below' in files",
        "%%bash\necho $GREETING",
        "!python -c 'import sys; print(sys.prefix)'",
    ],
    "await, pools and a reload": [
        f"{LOAD}\nimport asyncio, multiprocessing",
        "async def answer():\n    await asyncio.sleep(0.01)\n    return 42\ntask = asyncio.ensure_future(answer())",
        "%reload_ext waitline",
        "await task",
        "def square(x): return x * x\nwith multiprocessing.Pool(2) as pool: print(pool.map(square, range(4)))",
    ],
}


def words_of(output):
    return f"{output.shown} {output.result}".split()


def launch(rig, name, status=0):
    """From a shell that has nothing of the kernel's, but for what keeps the test to itself."""
    own = [f"{key}={value}" for key, value in ENVIRONMENT.items() if key.startswith(("OMPI_", "WAITLINE_"))]
    return rig.start(["env", "-i", "PATH=/usr/bin:/bin", f"HOME={rig.folder}", *own, rig.folder / name]).finish(status)


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_the_script_prints_what_the_notebook_did(rig, name):
    (rig.folder / "analysis.html").write_text("mine")
    kernel = Kernel(rig, load=False)
    outputs = [(cell, kernel.run(cell)) for cell in NOTEBOOKS[name]]
    # The live view and the flame graph are no results.
    wanted = [
        word
        for cell, output in outputs
        for word in (output.result.split() if "%waitline" in cell else words_of(output))
    ]
    assert kernel.run(f"%waitline export {rig.folder}/analysis.py").text.startswith("Wrote")
    assert launch(rig, "analysis.sh").out.split() == wanted != []
    assert (rig.folder / "analysis.html").read_text() == "mine"
    assert "<title>Waitline" in (rig.folder / "analysis-2.html").read_text()


def test_failed_and_interrupted_cells_are_named(rig):
    kernel = Kernel(rig)
    kernel.run("def rest(): time.sleep(0.3)\nx = 1\n1 / 0", "error")
    kernel.run("x = (", "error")
    kernel.run(
        "!echo asleep; sleep 600", meanwhile=lambda text: "^C" in text or kernel.process.send_signal(signal.SIGINT)
    )
    kernel.run("rest(); print(x)\nassert not os.path.exists('trap')")
    said = kernel.run("%waitline export report.py").text.splitlines()
    assert [(line.split()[0], line.split(": ")[1]) for line in said[1:3]] == [
        ("Left", "cell 4."),
        ("Failed", "cell 2."),
    ]
    assert launch(rig, "report.sh").out == "1\n"
    last = rig.report()["cells"][-1]
    assert (last["execution_count"], last["hot_lines"][0]["function"], last["hot_lines"][0]["cell"]) == (5, "rest", 2)
    rig.tell("trap")
    assert "cell 5 has failed" in launch(rig, "report.sh", status=1).err


def test_a_second_run_replaces_only_the_exports_own_files(rig):
    kernel = Kernel(rig, load=False)
    for _ in range(2):
        for cell in (LOAD, "print('once')", "%waitline export a.py"):
            kernel.run(cell)
        with (rig.folder / "a.sh").open("a") as launcher:
            launcher.write("# mine\n")
    assert (launch(rig, "a.sh").out, (rig.folder / "a.sh").read_text().count("# mine")) == ("once\n", 2)
    for name, cause in (("a.py", "edited"), ("b.py", "exists already"), ("foo.sh", "name the script")):
        if name.endswith(".py"):
            with (rig.folder / name).open("a") as script:
                script.write("# mine\n")
        assert cause in kernel.run(f"%waitline export {name}", "error").text
    assert (rig.folder / "b.py").read_text() == "# mine\n"


def test_each_cells_figures_are_its_own_and_are_saved(rig):
    kernel = Kernel(rig)
    cells = ["import matplotlib.pyplot as plt", *(f"plt.plot([0, {n}]); plt.savefig('{n}.png')" for n in (1, 2))]
    shown = [picture for cell in cells for picture in kernel.run(cell).pictures]
    kernel.run("%waitline export a.py")
    saved = (rig.folder / "2.png").rename(rig.folder / "by kernel").read_bytes()
    (rig.folder / "a-figures").mkdir()
    launch(rig, "a.sh")
    assert (rig.folder / "2.png").read_bytes() == saved
    assert [file.read_bytes() for file in sorted(rig.folder.glob("a-figures-2/*"))] == shown != []


def test_a_scratch_cell_does_not_double_the_notebook(rig):
    kernel = Kernel(rig, load=False)
    notebook = [LOAD, "x = 1", "print(x)"]
    for cell in (*notebook, "print('scratch')", *notebook):
        kernel.run(cell)
    assert "did not run again: cell 4." in kernel.run("%waitline export a.py").text
    assert launch(rig, "a.sh").out == "1\n"
