"""A job on two nodes under real Slurm: with a sidecar, and through the site's prolog."""

import json
import os
import shutil

import pytest

from checks import assert_explains, assert_nothing_lost, spent, wait_of
from manual import blocks
from nodes import ADDRESSES
from rig import BIN, ENVIRONMENT, ROOT, WAITLINE, program, self_timed, until
from slurm import Slurm

PROLOG = ROOT / "build/lib/waitline/task-prolog"


def assert_watched(report, output):
    assert_nothing_lost(report)
    assert [(node["name"], node["ranks"]) for node in report["nodes"]] == [("first", [0]), ("second", [1])]
    assert (report["job"]["name"], report["job"]["user"], report["traffic"]["messages"]) == ("planted", "root", 10)
    assert_explains(wait_of(report, "late_sender", 1), self_timed(output)["late_sender"])


@pytest.mark.slow
@pytest.mark.parametrize("way", ["srun {}", "--aggregators 2 sh -c 'srun {}'"])
def test_run_starts_its_collectors_as_a_sidecar_step(rig, nodes, way):
    job = way.format(program("programs/late_sender.c") + " 10")
    number, output = Slurm(rig, nodes).batch(
        f"{WAITLINE} run --json report.json {job} && echo steps: $(squeue --steps -ho %j)"
    )
    assert_watched(rig.report(), output)
    assert rig.report()["job"]["slurm"] == {"job": number, "step": "1", "array_task": "", "restarts": 0}
    assert "waitline" not in output.rpartition("steps:")[2]


@pytest.mark.slow
def test_tasks_without_mpi_and_the_steps_around_them_are_one_report(rig, nodes):
    plain = program("programs/plain.c")
    Slurm(rig, nodes).batch(f"{WAITLINE} run --json report.json sh -c '{plain} threads; srun {plain} loop'")
    report = rig.report()
    assert [(node["name"], node["ranks"]) for node in report["nodes"]] == [("first", [0]), ("second", [1])]
    assert (spent(report, "long_loop") > 1, spent(report, "short_thread") > 0.5) == (True, True)
    assert (report["notes"], list(rig.folder.glob("report-*"))) == ([], [])


@pytest.mark.slow
def test_the_prolog_has_every_job_watched(rig, nodes):
    slurm = Slurm(rig, nodes, f"TaskProlog={PROLOG}")
    rig.start([WAITLINE, "keygen", "key"]).finish()
    slurm.start(0, WAITLINE, "aggregator", "--link", "0.0.0.0", "--key", "key", "--state", "state")
    collectors = [
        slurm.start(node, WAITLINE, "collector", "--aggregator", ADDRESSES[0], "--key", "key") for node in (0, 1)
    ]
    until(lambda: all("collecting" in collector.err for collector in collectors))
    script = f"srun {program('programs/late_sender.c')} 10"

    def stored():
        return sorted(file.name.partition("~")[0] for file in rig.folder.glob("state/reports/*/*.json"))

    def report(name):
        return json.loads(slurm.start(1, WAITLINE, "report", "--as-json", name).finish().out)

    slurm.batch(script, WAITLINE_OFF="1")
    number, output = slurm.batch(script)
    until(lambda: stored() == [f"{number}.0"])
    assert_watched(report(number), output)

    array, _ = slurm.batch(script, "--array=1-2")
    until(lambda: len(stored()) == 3)
    assert report(f"{array}_1")["job"]["id"] != report(f"{array}_2")["job"]["id"]

    # Slurm holds a requeued job back for two minutes, unless told otherwise.
    again = (
        slurm.start(0, "sbatch", "--parsable", "-N2", "-n2", "--requeue", "--wrap", f"{script}; touch ran; sleep 60")
        .finish()
        .out.strip()
    )
    rig.hear("ran")
    slurm.start(0, "scontrol", "requeue", again).finish()
    until(
        lambda: (
            slurm.start(0, "scontrol", "update", f"job={again}", "starttime=now").finish(None) and len(stored()) == 5
        ),
        seconds=200,
        pause=1,
    )
    assert [report(name)["traffic"]["messages"] for name in (f"{again}.0", f"{again}.0-r1")] == [10, 10]


@pytest.mark.parametrize(
    ("environment", "preload"),
    [
        ({}, "{}"),
        ({"LD_PRELOAD": "libm.so.6"}, "{}:libm.so.6"),
        ({"WAITLINE_OFF": "1"}, None),
        ({"ASAN_OPTIONS": "a\nunset PATH"}, None),
    ],
)
def test_the_prolog_adds_the_probe_and_never_fails(rig, environment, preload):
    said = rig.start([PROLOG], environment | {"PATH": ""}).finish().out
    assert said.splitlines()[:1] == (
        [f"export LD_PRELOAD={preload.format(PROLOG.with_name('libwaitline-probe.so'))}"] if preload else []
    )
    assert rig.start([shutil.copy(PROLOG, rig.folder)], environment).finish().out == ""


@pytest.mark.slow
def test_the_manuals_batch_script(rig, nodes):
    (rig.folder / "app").symlink_to(program("programs/every_message.c"))
    _, output = Slurm(rig, nodes).batch(blocks("docs/cluster.md", "bash")[0], PATH=f"{BIN}:{os.environ['PATH']}")
    assert "2 ranks on 2 nodes, finished" in output
    assert (rig.folder / "report.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("for_batch", "for_step"), [("--export=NONE", ""), ("--export=ALL", "--export=NONE")])
def test_the_probe_survives_a_limited_export(rig, nodes, for_batch, for_step):
    slurm = Slurm(rig, nodes)
    (own := rig.folder / "own-prolog").write_text(
        "#!/bin/sh\n"
        + "".join(
            f"echo export {name}={value}\n"
            for name, value in (ENVIRONMENT | slurm.environment).items()
            if name.startswith(("OMPI_", "PMIX_"))
        )
    )
    own.chmod(0o755)
    settings = f"export SLURM_CONF={slurm.environment['SLURM_CONF']} SLURM_TASK_PROLOG={own}"
    job = f"srun {for_step} {program('programs/late_sender.c')} 10"
    _, output = slurm.batch(f"{settings}\n{WAITLINE} run --json report.json {job}", for_batch)
    assert_watched(rig.report(), output)
