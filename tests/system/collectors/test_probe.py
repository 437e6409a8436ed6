"""The probe, in real MPI programs."""

import subprocess

import pytest

from checks import LEAST_EXPLAINED, assert_explains, assert_nothing_lost, slow, wait_of
from rig import ROOT, mpirun, program, scenario, self_timed


@pytest.mark.timed
def test_every_way_to_pass_a_message_is_matched(rig, mpi):
    job, report = rig.watch(scenario("every_message", 2, mpi=mpi))
    timed = self_timed(job.out)
    assert_nothing_lost(report)
    assert report["traffic"] == {"messages": timed["sent"], "bytes": 4 * timed["sent"]}
    for call in ("MPI_Probe", "MPI_Mprobe", "MPI_Recv"):
        assert report["metrics"]["late_sender"]["by_region"][call] >= LEAST_EXPLAINED * timed[call] > 0.05
    assert not any("Test" in call for call in report["metrics"]["late_sender"]["by_region"])


@pytest.mark.timed
def test_every_blocking_collective_books_its_own_kind_of_wait(rig, mpi):
    job, report = rig.watch(scenario("every_collective", 3, mpi=mpi))
    assert_nothing_lost(report)
    kinds = {
        "late_broadcast": {"MPI_Bcast", "MPI_Scatter", "MPI_Scatterv"},
        "early_reduce": {"MPI_Reduce", "MPI_Gather", "MPI_Gatherv"},
        "early_scan": {"MPI_Scan", "MPI_Exscan"},
    }
    timed = self_timed(job.out)
    kinds["wait_nxn"] = set(timed).difference(*kinds.values())
    assert len(kinds["wait_nxn"]) == 6
    for kind, calls in kinds.items():
        assert set(report["metrics"][kind]["by_region"]) == calls
        assert_explains(wait_of(report, kind, 2), sum(timed[call] for call in calls))


def test_every_kind_of_communicator_is_followed(rig, mpi):
    _, report = rig.watch(scenario("every_communicator", 4, mpi=mpi))
    assert_nothing_lost(report)
    assert report["traffic"]["messages"] == 4 * 13


@pytest.mark.parametrize("mpi", ["openmpi", *slow("mpich")])
@pytest.mark.slow
def test_threads_and_forked_children(rig, mpi):
    _, report = rig.watch(scenario("threads_and_children", 2, mpi=mpi), environment={"SCENARIO_THREADS": "1"})
    assert_nothing_lost(report)
    assert report["traffic"]["messages"] == 2 * 300 * 20


@pytest.mark.parametrize("optimisation", ["-O0", "-O2"])
@pytest.mark.timed
def test_a_wait_is_booked_at_its_line(rig, optimisation):
    _, report = rig.watch(mpirun(2, program("programs/call_paths.c", optimisation)))
    source = (ROOT / "tests/programs/call_paths.c").read_text().splitlines()
    (site,) = report["metrics"]["late_sender"]["by_site"]
    assert (site["region"], site["function"]) == ("MPI_Recv", "pass")
    assert site["file"].endswith("call_paths.c")
    assert "/* the wait */" in source[site["line"] - 1]
    assert_nothing_lost(report)


def test_a_stripped_program_gives_its_file_and_offset(rig):
    _, report = rig.watch(mpirun(2, program("programs/late_sender.c", "-s"), 2))
    assert report["metrics"]["late_sender"]["by_site"][0]["file"].startswith("late_senders+0x")


@pytest.mark.timed
def test_the_monotonic_clock_serves_where_the_cycle_counter_cannot(rig):
    job, report = rig.watch(scenario("late_sender", 2, 8), environment={"WAITLINE_CLOCK": "monotonic"})
    assert_explains(wait_of(report, "late_sender", 1), self_timed(job.out)["late_sender"])


def test_a_rank_without_the_probe_is_named(rig):
    binary = program("programs/late_sender.c")
    _, report = rig.watch(mpirun(1, binary, 2, ":", "-n", 1, "env", "-u", "LD_PRELOAD", binary, 2))
    assert (report["job"]["ranks_seen"], report["job"]["unseen_ranks"]) == (1, [1])
    assert "Nothing was seen of rank 1" in report["notes"][0]
    assert not report["complete"]


def test_on_an_unknown_mpi_the_probe_steps_aside_and_says_so(rig):
    source = ROOT / "tests/programs/foreign_mpi.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-DLIBRARY", source, "-o", "libother.so"], cwd=rig.folder, check=True)
    subprocess.run(["cc", source, rig.folder / "libother.so", "-o", "user"], cwd=rig.folder, check=True)
    job, report = rig.watch(["./user"])
    assert job.out == "654321\n"
    assert "user is not watched: its MPI library is not" in report["notes"][0]


def test_a_limit_on_file_size_does_not_kill_the_job(rig):
    command = f"ulimit -f 8000 && exec {program('programs/late_sender.c')} 1"
    _, report = rig.watch(mpirun(2, "bash", "-c", command))
    assert "shared memory" in report["notes"][0]
