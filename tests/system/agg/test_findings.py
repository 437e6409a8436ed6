"""Each kind of bottleneck is told apart while the job runs, and named where users look."""

import os
import pty
import re
import select
import signal
import subprocess

import pytest

from checks import slow, spent
from rig import WAITLINE, forbidding, line_of, mpirun, program, scenario, until

SOURCE = "programs/trouble.c"


def first_finding(rig, command, *options, condition=lambda finding: True, **how):
    job = rig.start_watch(command, *options, **how)
    finding = rig.web.finding_when(lambda finding: finding["seconds"] > 1 and condition(finding))
    rig.tell("stop")
    job.finish()
    return finding


@pytest.mark.parametrize(
    ("kind", "reason", "function", "advice"),
    [
        ("work", "more_work", "extra_work", "Share this work"),
        ("sleep", "blocked", "write_checkpoint", "I/O"),
        ("hog", "off_cpu", "fixed_work", "core of its own"),
    ],
)
@pytest.mark.timed
def test_the_reason_for_a_delay_is_told_apart(rig, kind, reason, function, advice):
    finding = first_finding(rig, scenario("trouble", 2, kind))
    assert (finding["reason"], finding["cause"]["function"]) == (reason, function)
    assert (finding["kind"], finding["causing_ranks"], finding["waiting_ranks"][0]) == ("wait_nxn", [1], 0)
    assert finding["where"]["line"] == line_of(SOURCE, "MPI_Allreduce")
    assert finding["cause"]["parts"][0]["function"] == function
    if reason != "off_cpu":
        assert finding["saving_seconds"] == pytest.approx(finding["seconds"] / 2, rel=0.2)
        assert finding["saving_if_removed_seconds"] == pytest.approx(finding["seconds"], rel=0.2)
    assert advice in finding["advice"]


@pytest.mark.parametrize(
    ("kind", "reason", "line"), [("order", "wrong_order", "MPI_INT, 1, 2,"), ("tiny", "tiny_messages", "MPI_Sendrecv")]
)
@pytest.mark.timed
def test_a_costly_way_of_sending_is_named(rig, kind, reason, line):
    finding = first_finding(rig, scenario("trouble", 2, kind), condition=lambda finding: finding["reason"] == reason)
    assert finding["cause"]["line"] == line_of(SOURCE, line)


@pytest.mark.parametrize("aggregators", [2, *slow(1)])
@pytest.mark.timed
def test_a_finding_reaches_the_log_and_prometheus_and_keeps_its_identity(rig, aggregators):
    job = rig.start_watch(scenario("trouble", 2, "work"), "--aggregators", aggregators)
    number = rig.web.finding_when(lambda finding: finding["active"])["id"]
    series = rf'waitline_finding_info{{job_id="\d+",finding="{number}",.*causing="rank 1",cause="extra_work".*}} '
    until(lambda: re.search(series + "1", rig.web.text("/metrics")))
    until(lambda: re.search(rf"finding {number}: Rank 0 loses \d+ % of its time", job.err))
    rig.tell("mend")
    rig.web.finding_when(lambda finding: finding["id"] == number and not finding["active"])
    assert re.search(series + "0", rig.web.text("/metrics"))
    until(lambda: f"finding {number} has cleared" in job.err)
    (rig.folder / "mend").unlink()
    assert rig.web.finding_when(lambda finding: finding["active"] and finding["reason"] == "more_work")["id"] == number


@pytest.mark.parametrize("flags", [(), *slow(("-fno-pie", "-no-pie"))])
@pytest.mark.timed
def test_marked_regions_are_named_and_need_no_library(rig, flags):
    command = mpirun(2, program(SOURCE, *flags), "region")
    finding = first_finding(rig, command)
    assert (finding["cause"]["function"], finding["cause"]["region"]) == ("extra_work", "mesh refinement")
    regions = [(node["depth"], node["name"]) for node in rig.report()["call_tree"] if node["kind"] == "region"]
    assert regions == [(0, "time step"), (1, "mesh refinement")]
    rig.start(command).finish()


@pytest.mark.timed
@pytest.mark.slow
def test_a_stripped_program_gives_library_and_offset(rig):
    symbols = subprocess.check_output(["nm", program(SOURCE)], text=True)
    offset = int(re.search(r"(\w+) T extra_work", symbols)[1], 16)
    subprocess.run(["strip", "-o", rig.folder / "bare", program(SOURCE)], check=True)
    assert first_finding(rig, mpirun(2, rig.folder / "bare", "work"))["cause"]["function"] == f"bare+{offset:#x}"


@pytest.mark.timed
def test_without_sampling_the_stretch_is_named_and_why(rig):
    finding = first_finding(rig, scenario("trouble", 2, "work"), under=forbidding("perf", "ptrace"))
    call = f"MPI_Allreduce at trouble.c:{line_of(SOURCE, 'MPI_Allreduce')}"
    assert finding["cause"]["function"] == f"between {call} and {call}"
    assert "stacks cannot be sampled" in finding["advice"]


def test_a_stall_says_which_rank_is_where(rig):
    rig.start_watch(scenario("stalled", 3), "--stall-after", "1")
    stall = rig.web.finding_when(lambda finding: finding["reason"] == "stall" and len(finding["calls"]) == 3)
    assert "ranks 1-2, which stay in different code" in stall["summary"]
    assert [call["summary"].partition(" (")[0] for call in stall["calls"][1:]] == [
        "rank 1 is in read_input",
        "rank 2 is in await_licence",
    ]


@pytest.mark.timed
def test_a_wait_counts_before_it_ends_and_then_becomes_a_stall(rig):
    job = rig.start_watch(scenario("trouble", 2, "stall"), "--stall-after", 3)
    early = rig.web.finding_when(lambda finding: True)
    assert rig.web.report()["metrics"]["wait_nxn"]["total"] == 0
    stall = rig.web.finding_when(lambda finding: finding["kind"] == "stall")
    assert (stall["id"], stall["causing_ranks"], stall["cause"]["function"]) == (early["id"], [1], "extra_work")
    assert stall["seconds"] >= 3
    rig.tell("mend")
    rig.web.finding_when(lambda finding: finding["id"] == early["id"] and finding["kind"] == "wait_nxn")
    rig.tell("stop")
    job.finish()
    report = rig.report()
    assert report["findings"][0]["seconds"] == pytest.approx(report["metrics"]["wait_nxn"]["total"], rel=0.05)


def test_a_deadlocked_job_is_ended_on_request_even_under_a_script(rig):
    script = ["sh", "-c", '"$@"; sleep 1000', "sh", *scenario("trouble", 2, "deadlock")]
    job, report = rig.watch(script, "--abort-on-deadlock", "-q", status=-signal.SIGTERM)
    finding, line = report["findings"][0], line_of(SOURCE, "MPI_Ssend")
    assert (finding["kind"], finding["causing_ranks"], report["job"]["state"]) == ("deadlock", [0, 1], "aborted")
    assert f"rank 1 is in MPI_Ssend at trouble.c:{line}, waiting for rank 0" in job.err
    assert report["breakdown"]["mpi_waiting"] > 5 * report["breakdown"]["mpi_other"]
    until(lambda: not job.session())


def test_top_is_plain_text_when_piped_and_refreshes_on_a_terminal(rig):
    rig.start_watch(scenario("trouble", 2, "work"))
    rig.web.finding_when(lambda finding: True)
    text = rig.start([WAITLINE, "top", f"http://{rig.web.address}/"]).finish().out
    assert "extra_work" in text
    assert "\033" not in text
    assert re.search(r"waiting caused.*\n +1 ", text)

    screen, terminal = pty.openpty()
    top = rig.start([WAITLINE, "top", "--interval", 0.1, rig.web.address], stdout=terminal)
    shown = b""
    while shown.count(b"\033[H") < 3:
        assert select.select([screen], [], [], 60)[0]
        shown += os.read(screen, 65536)
    top.send_signal(signal.SIGINT)
    top.finish()
    assert b"extra_work" in shown
    assert "no Waitline answers" in rig.start([WAITLINE, "top", "127.0.0.1:1"]).finish(1).err


@pytest.mark.parametrize(
    ("kind", "ranks", "causing", "words"),
    [
        ("spin", 2, [0, 1], "wait for each other in MPI_Test"),
        ("nap", 3, [0, 1], "and rank 2 is stuck behind them"),
        ("blocks_and_naps", 2, [0, 1], "wait for each other in MPI_Recv"),
        ("sleeps", 2, [0], "waits in MPI_Test"),
        pytest.param("blocks", 2, [0, 1], "wait for each other in MPI_Recv", marks=pytest.mark.slow),
        pytest.param("probe", 2, [0, 1], "wait for each other in MPI_Iprobe", marks=pytest.mark.slow),
    ],
)
def test_polling_in_vain_is_a_stall(rig, kind, ranks, causing, words):
    tight = {"OMPI_MCA_mpi_yield_when_idle": "0"} if kind == "spin" else {}
    rig.start_watch(scenario("polling", ranks, kind), "--stall-after", 1, environment=tight)

    def has_only_a_stall(report):
        return [finding["reason"] for finding in report["findings"] if finding["reason"] != "off_cpu"] == ["stall"]

    report = rig.web.report_when(has_only_a_stall)
    stall = report["findings"][0]
    assert (stall["reason"], stall["causing_ranks"], words in stall["summary"]) == ("stall", causing, True)
    poll = line_of("programs/polling.c", "MPI_Iprobe" if kind == "probe" else "MPI_Test")
    assert [call["where"]["line"] for call in stall["calls"] if 1 in call["ranks"]] == [poll]
    assert report["steps"] is None
    assert spent(report, "main") < 0.2 * report["job"]["rank_seconds"]


def test_ranks_that_work_between_their_polls_are_not_stalled(rig):
    rig.start_watch(scenario("polling", 2, "work"), "--stall-after", 1)
    report = rig.web.report_when(lambda report: spent(report, "integrate") > 4)
    assert "stall" not in [finding["reason"] for finding in report["findings"]]


def test_naps_between_polls_have_their_place_and_a_killed_rank_is_in_no_io(rig):
    job = rig.start_watch(scenario("polling", 2, "nap"))
    rig.web.report_when(lambda report: spent(report, "nap") > 1)
    job.send_signal(signal.SIGINT)
    job.finish(status=None)
    assert rig.report()["metrics"]["blocked_in_io"]["total"] < 0.1
