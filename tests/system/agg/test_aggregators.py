"""Several aggregators, as an MPI program."""

import os
import resource
import signal

import pytest

from archives import unpack
from checks import assert_explains, assert_nothing_lost, slow, wait_of
from load import exact_report, start_load
from rig import WAITLINE, Service, mpirun, scenario, self_timed, until


@pytest.mark.timed
def test_a_job_is_split_and_its_waits_merged(rig):
    job, report = rig.watch(scenario("every_collective", 3), "--aggregators", 3)
    assert_nothing_lost(report)
    assert report["partition"]["owner"] == [0, 1, 2]
    timed = self_timed(job.out)
    assert_explains(wait_of(report, "early_scan", 2), timed["MPI_Scan"] + timed["MPI_Exscan"])
    assert not job.session()


def test_an_interrupt_ends_the_job_first_and_then_the_aggregators(rig):
    job = rig.start_watch(scenario("ending", 2, "hang"), "--aggregators", 2)
    rig.hear("hanging")
    os.killpg(job.pid, signal.SIGINT)
    job.finish(None)
    assert rig.report()["traffic"]["messages"] == 1
    assert until(lambda: not job.session(), seconds=10)


def test_aggregators_do_not_outlive_a_killed_waitline(rig):
    job = rig.start_watch(["cat"], "--aggregators", 2, environment={"TMPDIR": str(rig.folder)}, stdin=-1)
    until(lambda: "live at" in job.err)
    job.kill()
    job.stdin.close()
    assert until(lambda: not job.session())


@pytest.mark.parametrize("name", ["comms", "halo2d", "scan"])
def test_a_parallel_replay_gives_the_same_numbers(rig, name):
    anchor, _ = unpack(name, rig.folder)
    alone, together = rig.replay(anchor), rig.replay(anchor, "--aggregators", 5)
    assert together.pop("partition")["aggregators"] == 5
    assert together == {field: alone[field] for field in alone if field != "partition"}


def test_a_replay_plans_from_a_sample(rig):
    anchor = rig.write_archive(64, 100)
    shares = [
        rig.replay(anchor, "--aggregators", 4, "--partition", way)["partition"]["cross_share"]
        for way in ("rolling", "block")
    ]
    assert shares[0] < 0.1 < 0.6 < shares[1]


@pytest.mark.parametrize("aggregators", [1, *slow(3)])
def test_an_archive_of_8192_ranks_needs_few_files(rig, aggregators):
    report = rig.replay(
        rig.write_archive(8192, 20),
        "--aggregators",
        aggregators,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024)),
    )
    assert_nothing_lost(report)
    assert report["traffic"]["messages"] == 8192 * 40
    assert report["metrics"]["late_sender"]["total"] == pytest.approx(4096 * 40 * 3e-6)


def test_damage_that_one_aggregator_finds_is_named(rig):
    anchor = rig.write_archive(4, 20_000)
    events = anchor.parent / "traces/3.evt"
    with events.open("r+b") as file:
        file.seek(1 << 20)
        file.write(b"\xff" * 64)
    assert str(events) in rig.start([WAITLINE, "replay", "--aggregators", 2, anchor]).finish(1).err


@pytest.mark.timed
@pytest.mark.slow
def test_the_plan_follows_the_pattern_and_no_event_counts_twice(rig):
    service = Service(rig, aggregators=4)
    phases = ("stencil:3", "wavefront:3", "master:1", "all-to-all:1")
    small = start_load(service, "stencil:4", id="small", ranks=27)
    report = exact_report(service, start_load(service, *phases, ranks=512, nodes=3, shuffled=True))
    assert report["partition"]["epoch"] >= 2
    assert report["partition"]["moved_ranks"] > 256
    assert len(set(exact_report(service, small, "small")["partition"]["owner"])) == 1


def test_a_block_plan_stays(rig):
    service = Service(rig, "--partition", "block", aggregators=2)
    report = exact_report(service, start_load(service, "stencil:2", ranks=512, shuffled=True))
    assert (report["partition"]["epoch"], report["partition"]["owner"]) == (0, [0] * 256 + [1] * 256)


def test_a_stopped_collector_delays_no_other_job_and_loses_nothing(rig):
    service = Service(rig, aggregators=2)
    stopped = start_load(service, "stencil:3", id="stopped", ranks=216, nodes=1, shuffled=True)
    service.web.report_when(lambda report: report["traffic"]["messages"] > 0, "stopped")
    stopped.send_signal(signal.SIGSTOP)
    exact_report(service, start_load(service, "wavefront:1", ranks=216))
    silent = service.web.report_when(lambda report: report["notes"], "stopped")
    assert "node0 has been silent" in silent["notes"][0]
    stopped.send_signal(signal.SIGCONT)
    exact_report(service, stopped, "stopped")


def test_only_a_collector_with_the_key_gets_in(rig):
    for name in ("right", "wrong"):
        rig.start([WAITLINE, "keygen", name]).finish()
    assert "exists" in rig.start([WAITLINE, "keygen", "right"]).finish(1).err
    service = Service(rig, "--key", "right", aggregators=2, collector=False)
    strangers = [
        service.start_collector(service.socket + "-plain"),
        service.start_collector(service.socket + "-wrong", "--key", "wrong"),
    ]
    service.start_collector(service.socket, "--key", "right")
    for ranks, suffix in ((3, "-plain"), (4, "-wrong"), (2, "")):
        service.start_job(scenario("late_sender", ranks, 2), WAITLINE_SOCKET=service.socket + suffix).finish()
    assert_nothing_lost(service.web.final_report())
    until(lambda: all("no answer" in stranger.err for stranger in strangers))
    assert [job["ranks"] for job in service.web.jobs()] == [2]


def test_mpich_can_launch_the_aggregators(rig):
    service = Service(rig, "--whole-up-to", 0, under=mpirun(3, mpi="mpich"), collector=False)
    report = exact_report(service, start_load(service, "stencil:1"))
    assert set(report["partition"]["owner"]) == {0, 1, 2}


def test_a_private_team_uses_mpich_where_open_mpi_is_missing(rig):
    if os.geteuid() != 0:
        pytest.skip("hiding a file needs root")
    hide = ["unshare", "--mount", "sh", "-c", 'mount --bind /dev/null "$(command -v mpirun.openmpi)" && exec "$@"', "-"]
    rig.start_watch(scenario("late_sender", 2, 3, mpi="mpich"), "--aggregators", 2, under=hide).finish()
    assert_nothing_lost(rig.report())
    assert rig.report()["partition"]["owner"] == [0, 1]
