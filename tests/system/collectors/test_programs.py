"""Other languages, the rest of MPI, and other tools in the same job."""

import json
import subprocess

import pytest

from checks import LEAST_EXPLAINED, assert_nothing_lost, wait_of
from rig import ROOT, WAITLINE, Service, line_of, mpirun, program, scenario, self_timed

PROBE = subprocess.check_output([WAITLINE, "probe-path"], text=True).strip()


@pytest.mark.timed
def test_the_waits_that_scalasca_does_not_see(rig, mpi):
    job, report = rig.watch(scenario("other_waits", 3, mpi=mpi))
    assert_nothing_lost(report)
    assert report["traffic"]["messages"] == 2
    timed = self_timed(job.out)
    for kind, calls in {
        "wait_irregular": ["MPI_Alltoallv", "MPI_Neighbor_alltoall"],
        "wait_nonblocking_collective": ["MPI_Waitall"],
        "wait_setup": ["MPI_Cart_create", "MPI_Win_allocate"],
        "wait_rma": ["MPI_Win_fence", "MPI_Win_wait"],
        "wait_file": ["MPI_File_open"],
    }.items():
        assert set(calls) <= set(report["metrics"][kind]["by_region"])
        # Later calls of the same kind, which are not timed, add a little.
        assert 0.12 * len(calls) < wait_of(report, kind, 2) < sum(timed[call] for call in calls) + 0.1
    assert LEAST_EXPLAINED * timed["polls_on_core"] < wait_of(report, "wait_poll", 2) <= timed["MPI_Test"] + 0.002


@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
@pytest.mark.timed
def test_fortran_calls_count_once_at_the_users_line(rig, mpi, binding):
    _, report = rig.watch(mpirun(2, program("programs/bindings.F90", f"-D{binding}", mpi=mpi), mpi=mpi))
    assert_nothing_lost(report)
    assert (report["traffic"]["messages"], report["events"]["analysed"]) == (1, 8)
    assert report["findings"][0]["where"]["line"] == line_of("programs/bindings.F90", "MPI_Recv")


@pytest.mark.timed
def test_mpi4py_which_loads_mpi_privately_gives_the_python_line(rig):
    _, report = rig.watch(mpirun(2, "/usr/bin/python3", ROOT / "tests/programs/objects.py"))
    assert_nothing_lost(report)
    where = report["findings"][0]["where"]
    assert (report["traffic"]["messages"], where["function"], where["line"]) == (
        1,
        "fetch",
        line_of("programs/objects.py", ".recv("),
    )


@pytest.mark.parametrize("order", ["{probe}:{tool}", "{tool}:{probe}"])
def test_another_tool_and_waitline_both_see_each_call_once(rig, mpi, order):
    preload = order.format(probe=PROBE, tool=program("programs/other_tool.c", "-shared", "-fPIC", mpi=mpi))
    binary = program("programs/late_sender.c", mpi=mpi)
    job, report = rig.watch(mpirun(2, "env", f"LD_PRELOAD={preload}", binary, 3, mpi=mpi))
    assert job.err.count("the other tool saw") == report["traffic"]["messages"] == 3
    assert report["metrics"]["late_sender"]["by_site"][0]["function"] == "main"


def test_a_preload_in_every_process_of_a_login_harms_none(rig, mpi):
    service = Service(rig)
    script = 'ls / >/dev/null && python3 -c "import os; os.system(\'true\')" && exec "$@"'
    job = service.start_job(["bash", "-c", script, "bash", *scenario("late_sender", 2, 2, mpi=mpi)], LD_BIND_NOW="1")
    assert job.finish().err == ""
    assert_nothing_lost(service.web.final_report())
    assert len(service.web.jobs()) == 1


def test_a_spawned_job_is_a_job_of_its_own(rig):
    over_tcp = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    rig.watch(scenario("spawner", 1), environment=over_tcp)
    reports = [json.loads(file.read_text()) for file in rig.folder.glob("report*.json")]
    assert sorted((report["job"]["ranks"], report["traffic"]["messages"]) for report in reports) == [(1, 0), (2, 2)]
