"""Legal programs that reach MPI in rare ways. None of their time may go missing without a word."""

import re

import pytest

from checks import assert_explains, assert_nothing_lost, assert_rare_waits, assert_same_waits, slow, wait_of
from rig import ROOT, mpirun, program, scenario, self_timed, until


@pytest.mark.parametrize("way", ["accepted", *slow("merged", "exchange")])
@pytest.mark.timed
def test_a_wait_for_another_job_is_no_deadlock_and_is_noted(rig, way):
    job = rig.start_watch(
        scenario("other_job", 1, way), "--abort-on-deadlock", environment={"OMPI_MCA_btl": "self,tcp"}
    )
    # A deadlock is called after 2 s and a second look.
    until(lambda: job.poll() is not None or rig.web.jobs()[1]["elapsed_seconds"] > 3.5)
    rig.tell("go")
    assert "deadlock" not in job.finish().err
    assert float(re.search(r"calls with another job, .* took ([\d.]+) s", rig.report()["notes"][0])[1]) > 2


@pytest.mark.timed
def test_calls_in_delete_callbacks_are_the_programs(rig, mpi):
    job, report = rig.watch(scenario("callbacks", 2, mpi=mpi))
    timed = self_timed(job.out)
    assert_nothing_lost(report)
    assert report["traffic"]["messages"] == 6
    assert_explains(wait_of(report, "late_sender", 1), timed["late_sender"])
    assert report["useful_seconds"][0] > 0.35


def test_calls_on_an_unknown_communicator_are_counted(rig):
    _, report = rig.watch(scenario("callbacks", 2, "hidden"))
    assert [note[:54] for note in report["notes"]] == ["On ranks 0-1, 6 calls were on a communicator whose mak"]


@pytest.mark.timed
def test_rare_calls_book_their_waits_live_and_replayed(rig, mpi):
    job, report = rig.watch(scenario("rare_waits", 2, mpi=mpi), "--otf2", "out")
    assert_rare_waits(report, job.out, has_mpi_4=mpi == "mpich")
    assert_same_waits(rig.replay("out"), report)


@pytest.mark.timed
def test_calls_through_the_librarys_handle_are_seen(rig):
    job, report = rig.watch(mpirun(2, "/usr/bin/python3", ROOT / "tests/programs/through_handle.py"))
    assert_explains(wait_of(report, "wait_barrier", 1), self_timed(job.out)["wait_barrier"])


def test_a_program_finds_only_the_calls_that_its_library_has(rig, mpi):
    job, _ = rig.watch(scenario("looks_for_calls", 1, mpi=mpi))
    assert job.out == ("1 1 1\n" if mpi == "mpich" else "0 0 0\n")


@pytest.mark.parametrize("sanitizer", ["address", "undefined"])
@pytest.mark.timed
def test_a_sanitized_program_is_watched(rig, sanitizer):
    binary = program("programs/late_sender.c", f"-fsanitize={sanitizer}")
    job, report = rig.watch(mpirun(2, binary, 4), environment={"ASAN_OPTIONS": "detect_leaks=0"})
    assert_nothing_lost(report)
    assert_explains(wait_of(report, "late_sender", 1), self_timed(job.out)["late_sender"])


def test_a_datatype_may_be_freed_during_an_exchange(rig, mpi):
    _, report = rig.watch(scenario("freed_type", 2, mpi=mpi), environment={"SCENARIO_THREADS": "1"})
    assert_nothing_lost(report)
    assert set(report["metrics"]["wait_irregular"]["by_region"]) == {"MPI_Alltoallv", "MPI_Neighbor_alltoall"}
