"""A collector and an aggregator as separate processes, and what happens when they fail."""

import signal
import socket
import subprocess
import uuid

import pytest
import zmq

from checks import assert_explains, assert_nothing_lost, wait_of
from prometheus import Prometheus
from rig import WAITLINE, Service, free_port, scenario, self_timed, until


@pytest.mark.timed
def test_several_jobs_are_served_at_once_and_forgotten_later(rig):
    service = Service(rig, "--keep-ended", 3)
    jobs = {ranks: service.start_job(scenario("late_sender", ranks)) for ranks in (2, 3)}
    until(lambda: [job["ranks_seen"] == job["ranks"] for job in service.web.jobs()] == [True, True])
    ids = {job["ranks"]: job["id"] for job in service.web.jobs()}
    service.web.report_when(lambda report: report["traffic"]["messages"] > 5, ids[3])
    service.web.report_when(lambda report: report["traffic"]["messages"] > 5, ids[2])
    rig.tell("stop")
    reports = {ranks: service.web.final_report(ids[ranks]) for ranks in jobs}
    for ranks, job in jobs.items():
        assert_nothing_lost(reports[ranks])
        assert_explains(wait_of(reports[ranks], "late_sender", ranks - 1), self_timed(job.finish().out)["late_sender"])
    assert until(lambda: "job_id" not in service.web.text("/metrics"))


@pytest.mark.timed
def test_a_stopped_collector_costs_counted_drops_and_pairing_resumes(rig):
    service = Service(rig)
    job = service.start_job(scenario("flood", 2), WAITLINE_RING_RECORDS="4096")
    service.web.report_when(lambda report: report["events"]["analysed"] == 4)
    service.collector.send_signal(signal.SIGSTOP)
    rig.tell("flood")
    rig.hear("flooded")
    service.collector.send_signal(signal.SIGCONT)
    service.web.report_when(lambda report: report["events"]["analysed"] == 4 + 2 * 4096)
    rig.tell("resume")
    report = service.web.final_report()
    assert report["events"]["dropped"] == 2 * (100_000 + 101 - 4096)
    assert "dropped" in report["notes"][0]
    assert (
        service.web.series(f'waitline_events_dropped_total{{job_id="{report["job"]["id"]}"}}')
        == report["events"]["dropped"]
    )
    assert_explains(report["metrics"]["late_sender"]["by_region"]["MPI_Wait"], self_timed(job.finish().out)["MPI_Wait"])


@pytest.mark.parametrize("fault", ["absent", "stopped", "killed"])
def test_the_job_does_not_need_its_collector(rig, fault):
    service = Service(rig, collector=fault != "absent")
    if fault == "stopped":
        service.collector.send_signal(signal.SIGSTOP)
    job = service.start_job(scenario("flood", 2), WAITLINE_RING_RECORDS="4096")
    if fault == "killed":
        until(service.web.jobs)
        service.collector.kill()
    rig.tell("flood")
    rig.tell("resume")
    assert (list(self_timed(job.finish().out)), job.err) == (["MPI_Wait"], "")


def test_a_collector_keeps_a_job_for_an_aggregator_that_comes_late(rig):
    service = Service(rig)
    service.aggregator.terminate()
    service.aggregator.finish()
    service.start_job(scenario("late_sender", 2, 5)).finish()
    service.start_aggregator()
    report = service.web.final_report()
    assert_nothing_lost(report)
    assert report["traffic"]["messages"] == 5


def test_mpich_jobs_on_a_fixed_port_are_all_watched(rig):
    service = Service(rig)
    port = free_port()
    # With two hosts, the launcher has two proxies, and a rank knows its job only by the port.
    command = scenario("late_sender", 2, 2, mpi="mpich")
    command[1:1] = ["-launcher", "fork", "-hosts", "localhost,127.0.0.1", "-ppn", "1"]
    for _ in range(3):
        service.start_job(command, MPIEXEC_PORT_RANGE=f"{port}:{port}").finish()
    for suffix in ("", "-2", "-3"):
        report = service.web.final_report(f"{port}.0{suffix}")
        assert_nothing_lost(report)
        assert report["traffic"]["messages"] == 2


def test_after_a_restart_the_aggregator_goes_on_and_says_so(rig):
    service = Service(rig)
    service.start_job(scenario("late_sender", 2))
    service.web.report_when(lambda report: report["traffic"]["messages"] > 2)
    service.aggregator.kill()
    service.aggregator.wait()
    service.start_aggregator()
    report = service.web.report_when(lambda report: report["traffic"]["messages"] > 2 and report["notes"])
    assert "restarted" in report["notes"][0]
    assert report["metrics"]["late_sender"]["by_site"][0]["function"] == "main"


def test_bad_frames_are_counted_and_the_aggregator_goes_on(rig):
    service = Service(rig)
    with zmq.Context() as context, context.socket(zmq.DEALER) as link:
        link.connect(f"tcp://{service.link}")
        for frame in (
            [b""],
            [b"WAITLN\x05\x00" + b"\xff" * 64],
            [b"two", b"parts"],
            [b"WAITLN\x63\x00"],
            [bytes(33 << 20)],
        ):
            link.send_multipart(frame)
        for reason, count in {"oversized": 1, "wrong_version": 1, "malformed": 3}.items():
            name = f'waitline_frames_refused_total{{reason="{reason}"}}'
            assert until(lambda name=name, count=count: service.web.series(name) == count)
    service.start_job(scenario("late_sender", 2, 2)).finish()
    assert_nothing_lost(service.web.final_report())


@pytest.mark.parametrize(
    "role", [["aggregator", "--link", "0.0.0.0:10478"], ["collector", "--aggregator", "0.0.0.0:10478"]]
)
def test_a_link_in_the_clear_stays_on_loopback(rig, role):
    assert "not a loopback address" in rig.start([WAITLINE, *role]).finish(1).err


def test_a_second_service_on_the_same_address_is_refused(rig):
    service = Service(rig)
    assert "another collector" in rig.start([WAITLINE, "collector", "--socket", service.socket]).finish(1).err
    assert service.link in rig.start(service.command).finish(1).err


@pytest.mark.timed
def test_prometheus_scrapes_a_running_job(rig):
    job = rig.start_watch(scenario("late_sender", 2))
    query = Prometheus(rig, rig.web.address).value
    until(lambda: query("count_over_time(waitline_messages_total[1m])") >= 3)
    planted = 'waitline_rank_wait_seconds_total{rank="1",kind="late_sender"}'
    assert query(f"{planted} / on(job_id) waitline_messages_total") == pytest.approx(0.05, rel=0.1)
    assert query('waitline_efficiency_ratio{kind="load_balance"}') == pytest.approx(0.5, abs=0.05)
    lint = subprocess.run(
        ["promtool", "check", "metrics"], input=rig.web.text("/metrics"), text=True, capture_output=True, check=True
    )
    assert lint.stdout + lint.stderr == ""
    assert job.poll() is None


def test_a_collector_outlasts_another_program_on_the_aggregators_port(rig):
    service = Service(rig)
    service.aggregator.send_signal(signal.SIGTERM)
    service.aggregator.finish()
    with zmq.Context() as context, context.socket(zmq.PUB) as stranger:
        stranger.linger = 0
        with stranger.get_monitor_socket(zmq.EVENT_DISCONNECTED) as refusals:
            stranger.bind(f"tcp://{service.link}")
            # Only one that answers as an aggregator is ever dialled.
            with socket.socket(type=socket.SOCK_DGRAM) as doorbell:
                doorbell.bind(("127.0.0.1", int(service.link.split(":")[1])))
                doorbell.settimeout(60)
                while not refusals.poll(0):
                    question, collector = doorbell.recvfrom(16)
                    doorbell.sendto(question.replace(b"?", b"!", 1), collector)
    service.start_aggregator()
    service.start_job(scenario("late_sender", 2, 3)).finish()
    assert_nothing_lost(service.web.final_report())


@pytest.mark.parametrize("aggregators", [1, 2])
def test_systemd_hears_that_the_service_is_ready_alive_and_stopping(rig, aggregators):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        name = f"waitline-test-{uuid.uuid4().hex}"
        manager.bind(f"\0{name}")
        manager.settimeout(60)
        service = Service(rig, "--aggregators", aggregators, under=["env", f"NOTIFY_SOCKET=@{name}"], collector=False)
        assert [manager.recv(64), manager.recv(64)] == [b"READY=1", b"WATCHDOG=1"]
        service.aggregator.terminate()
        until(lambda: manager.recv(64) == b"STOPPING=1")
        service.aggregator.finish()


def test_ranks_that_report_to_another_collector_are_watched_only_there(rig):
    service = Service(rig)
    launcher, *rest = scenario("late_sender", 2, 10)
    _, report = rig.watch([launcher, "-x", f"WAITLINE_SOCKET={service.socket}", *rest], "--nodes", "one")
    assert "late_sender" not in [member["name"] for member in report["members"]]
    assert report["job"]["ranks"] < 2
    assert_nothing_lost(service.web.final_report())
