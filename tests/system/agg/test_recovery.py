"""Checkpoints, stored reports, and services that are killed."""

import json
import random
import time

import pytest

from checks import assert_nothing_lost, assert_same_waits, slow
from cuttable_link import CuttableLink
from rig import WAITLINE, Service, mpirun, program, scenario, self_timed, until


def suffer(rig, faults, seed, **environment):
    """Runs a job on two collectors through the faults. Returns its own counts, and its report."""
    dice = random.Random(seed)
    service = Service(rig, "--state", "state", "--otf2", "archives", "--whole-up-to", 0, collector=False)
    command = service.command
    with CuttableLink(service.link) as link:

        def start_collector(node):
            return service.start_collector(service.socket + node, "--node", node, link=link.address)

        def recover():
            known = service.web.report()["job"]["elapsed_seconds"]
            service.web.report_when(
                lambda report: (
                    report["job"]["elapsed_seconds"] > known + 1.5
                    and all(node["silent_seconds"] == 0 for node in report["nodes"])
                )
            )

        collectors = {node: start_collector(node) for node in "ab"}
        first, second = (
            ["env", f"WAITLINE_SOCKET={service.socket}{node}", program("programs/steady.c"), 4] for node in "ab"
        )
        job = service.start_job(mpirun(2, *first, ":", "-n", 2, *second), **environment)
        service.web.report_when(lambda report: report["traffic"]["messages"] > 0)
        for fault in range(faults):
            time.sleep(dice.uniform(0, 0.5))  # the moment is what is tested
            victim = dice.choice(["aggregators", "aggregators", "a", "b", "link", "link"])
            if victim == "aggregators":
                service.aggregator.kill_session()
                until(lambda: not service.aggregator.session())
                service.command = [*command, "--aggregators", dice.choice([1, 1, 2, 3])]
                service.start_aggregator()
            elif victim == "link":
                link.cut = True
                time.sleep(dice.uniform(0, 0.5))
                link.cut = False
            else:
                collectors[victim].kill_session()
                collectors[victim] = start_collector(victim)
            if fault % 10 == 9:
                until(service.web.jobs)
                recover()
        rig.tell("stop")
        assert job.finish().err == ""
        report = service.web.final_report()
        rig.hear(f"archives/{report['job']['id']}")
    return self_timed(job.out), report


@pytest.mark.parametrize("faults", [12, *slow(30, 100)])
def test_faults_change_no_total(rig, faults):
    own, report = suffer(rig, faults, seed=1)
    assert_nothing_lost(report)
    assert (report["traffic"]["messages"], report["events"]["analysed"]) == (own["messages"], own["events"])
    assert_same_waits(rig.replay(f"archives/{report['job']['id']}"), report)


@pytest.mark.slow
def test_beyond_the_buffers_every_loss_is_counted(rig):
    own, report = suffer(rig, 20, seed=2, WAITLINE_RING_RECORDS="256")
    events = report["events"]
    assert events["dropped"] > 0
    assert not report["complete"]
    # The mark of a gap counts as an event too, if it is lost itself.
    assert own["events"] <= events["analysed"] + events["dropped"] <= own["events"] + 4 * 20


def stopped_with_a_job(rig):
    service = Service(rig, "--state", "state")
    service.start_job(scenario("late_sender", 2))
    until(lambda: service.web.series("waitline_checkpoints_total") >= 3)
    service.aggregator.terminate()
    service.aggregator.finish()
    return service, max((rig.folder / "state/checkpoints").iterdir(), key=lambda file: int(file.name[:-2]))


def test_a_damaged_checkpoint_is_set_aside_and_named(rig):
    service, newest = stopped_with_a_job(rig)
    newest.write_bytes(newest.read_bytes()[:-1])
    service.start_aggregator()
    assert f"{newest.name} is damaged: its checksum is wrong" in service.aggregator.err
    assert newest.with_suffix(".damaged").exists()
    assert service.web.report()["traffic"]["messages"] > 10
    assert (
        "give each set its own --state"
        in rig.start([WAITLINE, "aggregator", "--link", 0, "--state", "state"]).finish(1).err
    )


def test_a_full_disk_keeps_the_last_checkpoint_and_the_analysis_goes_on(rig, small_disk):
    service = Service(rig, "--state", small_disk)
    service.start_job(scenario("late_sender", 2))
    until(lambda: service.web.series("waitline_checkpoints_total") >= 2)

    def fill_up():
        rig.start(["sh", "-c", f"cat /dev/zero >> {small_disk}/other"]).finish(1)
        return "No space left on device; the last checkpoint stays" in service.aggregator.err

    until(fill_up, pause=0.1)
    assert list((small_disk / "checkpoints").glob("*-0"))
    messages = service.web.report()["traffic"]["messages"]
    service.web.report_when(lambda report: report["traffic"]["messages"] > messages + 20)
    assert service.web.series('waitline_failed_writes_total{what="checkpoint"}') > 0
    (small_disk / "other").unlink()
    until(lambda: "checkpoints are written again" in service.aggregator.err)
    rig.tell("stop")
    assert_nothing_lost(service.web.final_report())


@pytest.mark.slow
def test_a_report_that_cannot_be_stored_is_stored_later(rig):
    service = Service(rig, "--state", "state")
    (obstacle := rig.folder / "state/reports").touch()
    service.start_job(scenario("late_sender", 2, 1)).finish()
    until(lambda: "its report is not stored" in service.aggregator.err)
    obstacle.unlink()
    assert until(lambda: list(obstacle.glob("*/*.json")))


@pytest.mark.parametrize("way", ["--socket", "--at", "--state"])
def test_reports_outlast_their_jobs_up_to_a_limit(rig, way):
    service = Service(rig, "--state", "state", "--keep-ended", 0, "--keep-reports", 2)
    source = {"--socket": service.socket, "--at": service.web.address, "--state": "state"}[way]

    def report(*arguments, status=0):
        return rig.start([WAITLINE, "report", way, source, *arguments]).finish(status)

    for number in (1, 2, 3):
        slurm = {
            "SLURM_JOB_ID": str(number),
            "SLURM_JOB_NAME": "\033[2J",
            "SLURM_ARRAY_JOB_ID": "1",
            "SLURM_ARRAY_TASK_ID": str(number),
        }
        service.start_job(scenario("late_sender", 2, number), **slurm).finish()
        until(
            lambda number=number: list(rig.folder.glob(f"state/reports/*/{number}.*.json")) and not service.web.jobs()
        )
    until(lambda: len(report().out.splitlines()) == 3)
    assert "2 messages" in report(2).out
    job = json.loads(report("--as-json", "1_3").out)["job"]
    assert (job["name"], job["slurm"]["job"], job["state"]) == ("?[2J", "3", "finished")
    assert "no report of job 1" in report(1, status=1).err


def test_a_job_that_ends_between_two_collectors_is_lost_from_sight(rig):
    service = Service(rig)
    job = service.start_job(scenario("late_sender", 2))
    service.web.report_when(lambda report: report["traffic"]["messages"] > 0)
    service.collector.kill_session()
    rig.tell("stop")
    job.finish()
    service.start_collector(service.socket)
    report = service.web.report_when(lambda report: report["job"]["state"] != "running", seconds=20)
    assert report["job"]["state"] == "lost"
    assert report["notes"][0].startswith("Waitline lost sight of ranks 0-1")
    assert "lost from sight" in service.web.text("/top")
