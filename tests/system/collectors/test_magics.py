"""A cell's lines, its findings and its summary are right under IPython's magics."""

import pytest

from kernel import Kernel
from rig import mpirun, program

BODY = "pause = 0.4\ntime.sleep(pause)"


def hot_line(cell):
    return cell["hot_lines"][0]["cell"] - cell["execution_count"], cell["hot_lines"][0]["line"]


def test_the_hot_line_is_the_cells_own(rig):
    kernel = Kernel(rig)
    heads = ["", "\n\n", "%%time\n", "%%time\n\n", "%%timeit -n1 -r1\n", "%%capture\n", "%%capture\n%%time\n"]
    heads += ["%%waitline\n%%time\n", "%%time\n%%waitline\n"]
    assert {head: hot_line(kernel.cell(head + BODY)) for head in heads} == {
        head: (0, head.count("\n") + 2) for head in heads
    }
    assert hot_line(kernel.cell("pass\n%time time.sleep(0.4)")) == (0, 2)
    kernel.run("%%time\npass\ndef rest():\n    time.sleep(0.4)")
    assert hot_line(kernel.cell("%%time\nrest()")) == (-1, 4)


def test_the_cell_that_loads_the_extension_is_watched(rig):
    kernel = Kernel(rig, load=False)
    cell = kernel.cell(f"%load_ext waitline\nimport waitline, json, time\n{BODY}")
    assert (cell["execution_count"], cell["state"], hot_line(cell)) == (1, "finished", (0, 4))


def test_only_the_cells_own_calls_of_a_module_are_traced(rig):
    graph = Kernel(rig).run("%%waitline --only json\nfor n in range(3): json.dumps(n); display(n)").html
    assert graph.count('title="dumps') == 1
    assert "3 calls" in graph.partition('title="dumps')[2].partition('"')[0]


def test_the_summary_has_the_end_of_the_last_cell(rig):
    kernel = Kernel(rig)
    kernel.run("%waitline")
    for count, pause in enumerate((0.3, 0, 0, 0.3), 3):
        number, length, unit, *rest = kernel.run(f"time.sleep({pause})").text.splitlines()[-1].split()
        assert (int(number), "(running)" in rest) == (count, False)
        assert float(length) * (1e-3 if unit == "ms" else 1) >= pause


@pytest.mark.slow
def test_a_job_under_the_bash_magic_is_no_pool_of_workers(rig):
    kernel = Kernel(rig)
    job = " ".join(mpirun(2, program("programs/late_sender.c"), 150))
    assert kernel.cell(f"%%bash\n{job}")["jobs"]
    assert kernel.report()["findings"] == []
