"""A job on two nodes under real Slurm: with a sidecar, and through the site's prolog."""

import json
import os
import pwd
import shutil
import tempfile
from pathlib import Path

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


@pytest.fixture
def site(rig, nodes):
    """Slurm with the site's services and scripts, and a folder in which any user can work."""
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        shutil.copytree(PROLOG.parent, scripts := folder / "lib/waitline")
        (folder / "bin").mkdir()
        for file in (WAITLINE, program("programs/late_sender.c")):
            shutil.copy(file, folder / "bin")
        stand_ins = {"mail": f'cat >"{folder}/mail-to-$3"', "send": f'PATH={folder}/bin exec {scripts}/job-mail "$@"'}
        for script, line in stand_ins.items():
            (folder / "bin" / script).write_text(f"#!/bin/sh\n{line}\n")
            (folder / "bin" / script).chmod(0o755)
        hooks = f"TaskProlog={scripts}/task-prolog", f"TaskEpilog={scripts}/task-epilog", f"MailProg={folder}/bin/send"
        slurm = Slurm(rig, nodes, *hooks)
        rig.start([WAITLINE, "keygen", "key"]).finish()
        slurm.start(0, WAITLINE, "aggregator", "--link", "0.0.0.0", "--key", "key", "--state", "state")
        collectors = [
            slurm.start(node, WAITLINE, "collector", "--aggregator", ADDRESSES[0], "--key", "key") for node in (0, 1)
        ]
        until(lambda: all("collecting" in collector.err for collector in collectors))

        def run_as(user, *command):
            known = pwd.getpwnam(user)
            become = ["setpriv", f"--reuid={known.pw_uid}", f"--regid={known.pw_gid}", "--clear-groups"]
            (home := folder / user).mkdir(exist_ok=True)
            shutil.chown(home, user)
            return slurm.start(0, *become, "env", "-C", home, *command, PATH=f"{folder}/bin:/usr/bin:/bin", HOME=name)

        yield folder, run_as


@pytest.mark.slow
def test_three_users_jobs_rank_by_their_planted_losses_and_each_sees_only_their_own(site):
    folder, run_as = site
    planted = {}
    for number in range(30):
        user, steps = ("bin", "nobody", "games")[number // 10], 16 + 4 * (number // 10 * 10 + number * 7 % 10)
        options = ["--parsable", "-N2", "-n2", f"--account=of-{user}", "--mail-type=END", f"--mail-user={user}"]
        job = run_as(user, "sbatch", *options, "--wrap", f"srun late_sender {steps}").finish().out.strip()
        # Shared by both ranks, the sender's 50 ms would be 25 ms on each of two cores.
        planted[job] = (user, 0.05 * steps)
    until(lambda: run_as("root", "squeue", "-h").finish().out == "", seconds=300, pause=2)

    def ranking(user, by, *options):
        answer = json.loads(run_as(user, "waitline", "waste", "--by", by, "--json", "-", *options).finish().out)
        return answer, {row["key"]: row["lost_core_seconds"] for row in answer["rows"] if row["lost_core_seconds"]}

    by_job = {f"{job}.0": lost for job, (_, lost) in sorted(planted.items(), key=lambda one: -one[1][1])}
    _, found = ranking("root", "job")
    assert (list(found), found) == (list(by_job), pytest.approx(by_job, rel=0.1))
    assert list(ranking("root", "user")[1]) == ["games", "nobody", "bin"]
    assert list(ranking("root", "account")[1]) == ["of-games", "of-nobody", "of-bin"]

    own = ranking("root", "user")[1]["nobody"]
    for way in ((), ("--at", "127.0.0.1")):
        for by in ("job", "user", "account", "program", "cause", "node"):
            answer, rows = ranking("nobody", by, *way)
            assert (answer["total"]["lost_core_seconds"], sum(rows.values())) == pytest.approx((own, own))
            assert "games" not in json.dumps(answer)
        assert ranking("nobody", "job", "--only-user", "games", *way)[0]["total"]["jobs"] == 0
    for route in ("api/v1/list", "metrics", "api/v1/list?user=games", "api/v1/list?search=1"):
        seen = run_as("nobody", "curl", "-sf", "--noproxy", "*", f"127.0.0.1:10477/{route}").finish().out
        assert ("games" in seen, '"bin"' in seen) == (False, False)

    last = max(planted, key=int)
    output = (folder / f"games/slurm-{last}.out").read_text()
    assert output.count("Waitline:") == 1
    for text in (output, until(lambda: (folder / "mail-to-games").read_text())):
        assert ("and lost" in text, "The last run like it" in text, "rank 0" in text) == (True, True, True), text
