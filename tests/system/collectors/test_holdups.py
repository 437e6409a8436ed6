"""Who waits for whom in programs without MPI: locks, queues, pipes, loaders, event loops and crowded cores."""

import json
import subprocess
import sys

import pytest

from checks import side_by_side
from everyday import KINDS, generate
from kernel import Kernel
from rig import LIBRARIES, ROOT, line_of, mpirun, program

HEALTHY = ROOT / "tests/programs/healthy.py"
FRAMEWORKS = [LIBRARIES / "torch/bin/python", ROOT / "tests/programs/frameworks.py"]
SLEEPERS = [kind for kind in KINDS if kind not in ("garbage", "neighbour", "loader")]


def sleeping_program(kind):
    return next(one for seed in range(99) if not (one := generate(kind, seed, 2.5)).computes)


def what_is_wrong(rig, planted, python=sys.executable):
    planted.write(rig.folder)
    findings = rig.watch([python if word == sys.executable else word for word in planted.command])[1]["findings"]
    return None if findings and planted.is_found_by(findings[0]) else [one["summary"] for one in findings]


@pytest.mark.timed
def test_each_kind_of_wait_gets_its_cause_and_advice(rig):
    wrong = side_by_side(rig, lambda own, kind: what_is_wrong(own, sleeping_program(kind)), SLEEPERS)
    assert wrong == dict.fromkeys(SLEEPERS)


@pytest.mark.slow
def test_a_task_that_began_almost_first_is_not_told_to_begin_first(rig):
    script = "import multiprocessing, time; multiprocessing.Pool(2).map(time.sleep, [0.02] * 8 + [3], 1)"
    [finding] = rig.watch([sys.executable, "-c", script])[1]["findings"]
    assert "began with the first" in finding["advice"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["garbage", "neighbour", "loader"])
def test_causes_that_need_the_cores(rig, kind):
    assert what_is_wrong(rig, generate(kind, 1), FRAMEWORKS[0]) is None


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.8", "3.9", "3.10", "3.12", "3.13", "3.13t", "3.14", "3.14t"])
def test_older_and_newer_pythons(rig, version):
    python = LIBRARIES / f"python{version}/bin/python"
    kinds = ["python_lock", "queues", "slow_producer", "straggler", "last_round", "blocked_loop"]
    wrong = side_by_side(rig, lambda own, kind: what_is_wrong(own, sleeping_program(kind), python), kinds)
    assert wrong == dict.fromkeys(kinds)
    (rig.folder / "collect.py").write_text(
        "import gc, time\nkept = [[item] for item in range(10**6)]\nend = time.time() + 2\nwhile time.time() < end: gc.collect()"
    )
    [finding] = rig.watch([python, "collect.py"])[1]["findings"]
    assert (finding["reason"], finding["cause"]["line"]) == ("garbage_collection", 4)


@pytest.mark.slow
@pytest.mark.parametrize("name", subprocess.check_output([sys.executable, HEALTHY], text=True).split())
def test_a_healthy_program_gets_no_finding(rig, name):
    assert rig.watch([sys.executable, HEALTHY, name])[1]["findings"] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", ["forest", "grid_search", "boosting", "dask_array", "dask_cluster", "lightning"])
def test_healthy_work_in_a_framework_gets_no_finding(rig, name):
    assert rig.watch([*FRAMEWORKS, name])[1]["findings"] == []


@pytest.mark.slow
def test_a_compilers_build_gets_no_finding(rig):
    sources = [path for folder in ("os", "core", "agg/tracking") for path in (ROOT / folder).glob("*.cpp")]
    # A long file at the end would truly leave a core idle.
    sources.sort(key=lambda path: (path.parent.name != "tracking", -path.stat().st_size))
    rules = [f"{path.stem}.o:\n\tg++ -std=c++20 -O1 -I{ROOT} -c {path}\n" for path in sources]
    (rig.folder / "Makefile").write_text(f"all: {' '.join(rule.partition(':')[0] for rule in rules)}\n{''.join(rules)}")
    assert rig.watch(["make", "-s", "-j2"])[1]["findings"] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "reason", "words", "ranks"),
    [
        ("starved_lightning", "starved", "read_image", 1),
        ("late_lightning", "blocked", "rank 1 was blocked in lightning.<locals>.log_images", 2),
        ("blas_in_a_pool", "off_cpu", "OPENBLAS_NUM_THREADS=1", 1),
        ("large_argument", "unfed_workers", "Send less", 1),
    ],
)
def test_what_slows_a_framework_is_named(rig, name, reason, words, ranks):
    _, report = rig.watch([*FRAMEWORKS, name], environment={"OPENBLAS_NUM_THREADS": "8"} if "blas" in name else {})
    first = report["findings"][0]
    assert (first["reason"], report["job"]["ranks"]) == (reason, ranks)
    assert words in first["summary"] + first["advice"]


@pytest.mark.slow
def test_snakemake_waits_for_a_command(rig):
    (rig.folder / "Snakefile").write_text(
        'rule all:\n  input: expand("{span}", span=[0.5, 0.6, 0.7, 5])\n'
        'rule step:\n  output: "{span}"\n  shell: "sleep {output}; touch {output}"\n'
    )
    [finding] = rig.watch([LIBRARIES / "torch/bin/snakemake", "--cores", 2])[1]["findings"]
    assert (finding["reason"], finding["cause"]["command"]) == ("uneven_workers", "sleep 5; touch 5")


@pytest.mark.parametrize(
    ("kind", "waits_at", "stopped_at", "words"),
    [
        ("killed_worker", "pool.map(", "time.sleep(span)", "vanished"),
        ("crossed_locks", "thread.join()", "with second", "for a lock"),
    ],
)
def test_a_program_that_waits_for_ever_is_a_stall(rig, kind, waits_at, stopped_at, words):
    source = "programs/standstill.py"
    rig.start_watch([sys.executable, ROOT / "tests" / source, kind], "--stall-after", 1)
    stall = rig.web.finding_when(lambda finding: finding["reason"] == "stall")
    assert (stall["where"]["line"], stall["cause"]["line"]) == (line_of(source, waits_at), line_of(source, stopped_at))
    assert words in stall["summary"]


def test_the_launcher_of_another_mpi_is_named(rig):
    rig.start_watch(mpirun(2, program("programs/course.c", mpi="mpich"), "steady", 10**5))
    report = rig.web.report_when(lambda report: report["notes"])
    assert "started 2 copies" in report["notes"][0]
    assert report["efficiency"]["overall"] is None


@pytest.mark.slow
def test_ranks_that_all_lack_cpus_name_their_neighbour(rig):
    for cpu in (0, 1):
        rig.start(["taskset", "-c", cpu, "sha256sum", "/dev/zero"])
    lammps = ["lmp", "-in", ROOT / "examples/unbalanced.lammps", "-log", "none", "-var", "steps", 1]
    _, report = rig.watch(["taskset", "-c", "0,1", *mpirun(2, *lammps, "-var", "balanced_seconds", 5)])
    assert (report["findings"][0]["reason"], "sha256sum" in report["findings"][0]["summary"]) == ("off_cpu", True)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [kind for kind in KINDS if "job.py" in generate(kind, 0).files and kind != "loader"])
def test_a_cell_gets_the_same_finding(rig, kind):
    planted = generate(kind, 3, 4)
    planted.write(rig.folder)
    kernel = Kernel(rig)
    kernel.run(planted.files["job.py"].replace("asyncio.run(main())", "await main()"))
    findings = kernel.report()["findings"]
    assert any(map(planted.is_found_by, findings)), json.dumps([one["summary"] for one in findings])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["shell_pipe", "one_long_command", "mutex"])
def test_a_cells_command_gets_the_same_finding(rig, kind):
    planted = generate(kind, 3, 4)
    planted.write(rig.folder)
    kernel = Kernel(rig)
    kernel.run(f"!{' '.join(planted.command)}")
    findings = kernel.report()["findings"]
    assert any(map(planted.is_found_by, findings)), json.dumps([one["summary"] for one in findings])
