"""Archives of live jobs: whole ones, and the flight recorder's."""

import json
import re

import pytest

from checks import assert_same_waits, slow
from rig import WAITLINE, Service, scenario, until

COUNT_EVENTS = "import otf2, sys\nwith otf2.reader.open(sys.argv[1]) as trace: print(sum(1 for _ in trace.events))"


def checked_replay(rig, folder):
    anchor = rig.folder / folder / "traces.otf2"
    assert rig.start(["otf2-print", "--warnings-as-errors", "--silent", anchor]).finish().err == ""
    assert int(rig.start(["/usr/bin/python3", "-c", COUNT_EVENTS, anchor]).finish().out) > 10
    return rig.replay(anchor)


@pytest.mark.parametrize(
    ("name", "ranks", "aggregators"),
    [
        ("every_message", 2, 1),
        ("every_collective", 3, 3),
        ("every_communicator", 4, 2),
        ("other_waits", 3, 2),
        pytest.param("threads_and_children", 2, 1, marks=pytest.mark.slow),
        ("racing_threads", 1, 1),
    ],
)
def test_an_archive_replays_to_the_live_waits(rig, name, ranks, aggregators):
    threads = {"SCENARIO_THREADS": "1"} if "threads" in name else {}
    job, live = rig.watch(scenario(name, ranks), "--otf2", "out", "--aggregators", aggregators, environment=threads)
    assert "its archive is in out" in job.err
    assert sorted(path.name for path in (rig.folder / "out").iterdir()) == ["traces", "traces.def", "traces.otf2"]
    replayed = checked_replay(rig, "out")
    assert replayed["notes"] == []
    assert_same_waits(replayed, live)
    assert replayed["efficiency"] == pytest.approx(live["efficiency"], abs=1e-3)


def test_an_archive_is_never_overwritten(rig):
    rig.watch(scenario("late_sender", 2, 1), "--otf2", "out")
    before = (rig.folder / "out/traces/1.evt").read_bytes()
    assert "holds an archive already" in rig.start_watch(["touch", "ran"], "--otf2", "out").finish(125).err
    assert (rig.folder / "out/traces/1.evt").read_bytes() == before
    assert not (rig.folder / "ran").exists()


def test_dropped_events_leave_no_wrong_pair_in_the_archive(rig):
    for name in ("flood", "resume"):
        rig.tell(name)
    _, live = rig.watch(scenario("flood", 2), "--otf2", "out", environment={"WAITLINE_RING_RECORDS": "1024"})
    assert live["events"]["dropped"] > 0
    replayed = checked_replay(rig, "out")
    assert replayed["events"]["unmatched"] == 0
    assert_same_waits(replayed, live)


def test_a_full_disk_stops_the_archive_and_nothing_else(rig, small_disk):
    (small_disk / "other").write_bytes(bytes(1_900_000))
    for name in ("flood", "resume"):
        rig.tell(name)
    job, report = rig.watch(scenario("flood", 2), "--otf2", small_disk, "-q", status=1)
    assert "No space left on device; the archive stops here" in job.err
    assert "it has no archive" in job.err
    assert report["metrics"]["late_sender"]["by_region"]["MPI_Wait"] > 0.3
    assert [path.name for path in small_disk.iterdir()] == ["other"]


@pytest.mark.parametrize("aggregators", [2, *slow(1)])
def test_the_recorder_writes_the_last_seconds_at_a_finding_and_on_request(rig, aggregators):
    options = ("--recorder", "tapes", "--recorder-seconds", 1, "--aggregators", aggregators)
    job = rig.start_watch(scenario("trouble", 2, "work"), *options)
    at_finding = until(lambda: next((rig.folder / "tapes").glob("*-finding-1"), None))
    name = rig.web.report_when(lambda report: report["job"]["elapsed_seconds"] > 4)["job"]["id"]
    requested = (
        rig.start([WAITLINE, "record", "--at", rig.web.address, name]).finish().out.split(" to ")[1].split(",")[0]
    )
    rig.hear(f"tapes/{requested}")
    rig.tell("stop")
    job.finish()
    for folder in (at_finding, f"tapes/{requested}"):
        replayed = checked_replay(rig, folder)
        assert replayed["events"]["unmatched"] == replayed["events"]["incomplete_collectives"] == 0
        assert replayed["metrics"]["wait_nxn"]["by_rank"][0] > 0.2
    assert 0.8 < replayed["job"]["elapsed_seconds"] < 2.5


def test_the_recorder_keeps_to_its_memory_and_pairs_rightly_from_the_middle(rig):
    service = Service(
        rig, "--recorder", "tapes", "--recorder-memory", 1, "--recorder-seconds", 1000, "--finding-seconds", 1e6
    )
    service.start_job(scenario("steady", 2, 0))
    name = service.web.report_when(lambda report: report["events"]["analysed"] > 1_000_000)["job"]["id"]
    rig.start([WAITLINE, "record", "--socket", service.socket, name]).finish()
    rig.tell("stop")
    rig.hear(f"tapes/{name}-1")
    replayed = rig.replay(f"tapes/{name}-1")
    assert ["flight recording" in note for note in replayed["notes"]] == [True]
    assert 20_000 < replayed["events"]["analysed"] < (1 << 20) / 3


def test_a_request_without_a_recorder_says_so(rig):
    rig.start_watch(scenario("late_sender", 2))
    name = rig.web.job_id()
    assert "--recorder" in rig.start([WAITLINE, "record", "--at", rig.web.address, name]).finish(1).err


@pytest.mark.parametrize("size", ["3m", *slow("6m", "8m")])
@pytest.mark.parametrize("flag", ["--otf2", "--recorder"])
def test_an_archive_that_does_not_fit_is_left_out_whole(rig, small_disk, flag, size):
    rig.start(["mount", "-o", f"remount,size={size}", small_disk]).finish()
    for name in ("flood", "resume"):
        rig.tell(name)
    job, _ = rig.watch(scenario("flood", 2, 8), flag, small_disk, "-q", "--finding-seconds", 0.1, status=None)
    assert job.returncode == ("No space left" in job.err)
    if anchors := list(small_disk.rglob("*.otf2")):
        assert checked_replay(rig, anchors[0].parent)["events"]["unmatched"] == 0
    else:
        assert "No space left on device" in job.err
        assert not list(small_disk.iterdir())


def test_the_recording_of_a_deadlock_shows_the_calls_that_never_returned(rig):
    options = ("--abort-on-deadlock", "--recorder", "tapes", "--otf2", "whole")
    job, _ = rig.watch(scenario("trouble", 2, "deadlock"), *options, status=None)
    assert "count only in the finding" in job.err
    for folder, state in (("tapes", "running"), ("whole", "aborted")):
        replayed = rig.replay(rig.folder / folder)
        assert replayed["job"]["state"] == state
        assert replayed["job"]["elapsed_seconds"] > 2
        assert "MPI_Ssend" in json.dumps(replayed)


def test_an_archive_has_real_bytes_members_and_records_of_non_blocking_collectives(rig):
    _, live = rig.watch(scenario("overlapping", 4), "--otf2", "out")
    listing = rig.start(["otf2-print", "-A", "out/traces.otf2"]).finish().out
    assert len(re.findall(r"MPI_COLLECTIVE_END .*ALLGATHER.*Sent: 12, Received: 48", listing)) == 4
    groups = re.findall(r"COMM_GROUP.* Members?: (.*)", listing)
    assert sorted(re.findall(r"(\d) \(", group) for group in groups) == [list("0123"), list("20"), list("31")]
    assert re.search(r'MPI_I?SEND +0 .*Receiver: 0 \("Master thread" <2>\)', listing)
    assert len(re.findall("NON_BLOCKING_COLLECTIVE_REQUEST", listing)) == 8
    assert len(re.findall("NON_BLOCKING_COLLECTIVE_COMPLETE .*(BARRIER|ALLREDUCE)", listing)) == 8
    replayed = checked_replay(rig, "out")
    assert_same_waits(replayed, live)
    assert (replayed["notes"], replayed["metrics"]["wait_nonblocking_collective"]["total"] > 0.3) == ([], True)


SWITCHED_OFF = """import otf2
from otf2.enums import GroupType, MeasurementMode, Paradigm
with otf2.writer.open("off", timer_resolution=1000) as trace:
    define = trace.definitions
    thread = define.location("main", group=define.location_group("rank 0", system_tree_parent=define.system_tree_node("node")))
    define.group("", group_type=GroupType.COMM_LOCATIONS, paradigm=Paradigm.MPI, members=[thread])
    out, init = trace.event_writer_from_location(thread), define.region("MPI_Init", paradigm=Paradigm.MPI)
    out.enter(0, define.region("main"))
    out.enter(1, init)
    out.leave(2, init)
    out.measurement_on_off(9, MeasurementMode.OFF)"""


def test_a_recording_that_was_switched_off_is_not_aborted(rig):
    rig.start(["/usr/bin/python3", "-c", SWITCHED_OFF]).finish()
    report = rig.replay("off")
    assert (report["job"]["state"], ["switching" in note for note in report["notes"]]) == ("finished", [True])
