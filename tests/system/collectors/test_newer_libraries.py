"""The planted programs on conda-forge's MPI libraries, which scripts/test-slow installs."""

import pytest
import test_probe
import test_unusual_programs

from checks import assert_explains, assert_nothing_lost, assert_rare_waits, wait_of
from rig import LIBRARIES, ROOT, mpirun, program, scenario, self_timed

pytestmark = pytest.mark.slow
ALL = ["openmpi5", "mpich5", "intel", "mvapich"]


@pytest.mark.parametrize("mpi", ALL)
@pytest.mark.parametrize(
    "test",
    [
        test_probe.test_every_way_to_pass_a_message_is_matched,
        test_probe.test_every_blocking_collective_books_its_own_kind_of_wait,
        test_probe.test_every_kind_of_communicator_is_followed,
        test_probe.test_threads_and_forked_children,
        test_unusual_programs.test_calls_in_delete_callbacks_are_the_programs,
    ],
)
def test_a_planted_program(rig, mpi, test):
    test(rig, mpi)


@pytest.mark.parametrize("mpi", ALL)
def test_the_calls_of_mpi_4(rig, mpi):
    job, report = rig.watch(scenario("rare_waits", 2, mpi=mpi))
    assert_rare_waits(report, job.out, has_mpi_4=True)


@pytest.mark.parametrize("mpi", ["openmpi5", "mpich5"])
def test_mpi4py_passes_buffers(rig, mpi):
    job, report = rig.watch(mpirun(2, LIBRARIES / mpi / "bin/python", ROOT / "tests/programs/buffers.py", mpi=mpi))
    assert_nothing_lost(report)
    assert report["traffic"] == {"messages": 5, "bytes": 40}
    assert_explains(wait_of(report, "late_sender", 1), self_timed(job.out)["late_sender"])


def test_open_mpi_5_is_followed_to_another_node(rig, nodes):
    timed = self_timed(nodes.watch([], in_script=True, mpi="openmpi5").finish().out)
    report = rig.report()
    assert_nothing_lost(report)
    assert [node["ranks"] for node in report["nodes"]] == [[0], [1]]
    assert report["metrics"]["late_sender"]["by_region"]["MPI_Recv"] == pytest.approx(timed["MPI_Recv"], abs=0.002)


def test_an_intel_job_has_its_launchers_name_which_all_nodes_know(rig):
    ranks = mpirun(
        2,
        "sh",
        "-c",
        'echo $I_MPI_HYDRA_UUID >name; "$0"',
        program("programs/every_message.c", mpi="intel"),
        mpi="intel",
    )
    _, report = rig.watch(ranks)
    assert report["job"]["id"] == (rig.folder / "name").read_text()[:13] + ".0"
