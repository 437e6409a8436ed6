"""Jobs that are running already."""

import json
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from checks import slow
from rig import ROOT, WAITLINE, Service, forbidding, line_of, mpirun, program, scenario, until

PROBE = subprocess.check_output([WAITLINE, "probe-path"], text=True).strip()
DORMANT = {"LD_PRELOAD": PROBE, "WAITLINE_SOCKET": "waitline-none"}


def start_churn(rig, mpi="openmpi", environment=None):
    for name in ("warm", "stop"):
        (rig.folder / name).unlink(missing_ok=True)
    binary = program("programs/churn.c", "-march=native", "-Wl,-z,now,-z,relro", mpi=mpi)
    job = rig.start(mpirun(2, binary, mpi=mpi), environment)
    rig.hear("warm")
    return job


def finish_churn(rig, job):
    rig.tell("stop")
    assert job.finish(seconds=60).err == ""


def start_attach(rig, pid, seconds, under=()):
    return rig.start([*under, WAITLINE, "attach", "--json", "-", "--listen", "127.0.0.1:0", "--for", seconds, pid])


def attach(rig, pid, seconds):
    return json.loads(start_attach(rig, pid, seconds).finish().out)


def assert_paired_rightly(report):
    """Off by one message, the waits would be at the other line, or nowhere."""
    waits = {site["line"]: site["seconds"] for site in report["metrics"]["late_sender"]["by_site"]}
    rounds = report["traffic"]["messages"] / 4
    assert rounds > 20
    assert waits.pop(line_of("programs/churn.c", "/* waits */")) > max(0.001 * rounds, 4 * sum(waits.values()))
    assert report["traffic"]["bytes"] == pytest.approx(40 * rounds, abs=40)


@pytest.mark.parametrize("case", ["openmpi ptrace", "mpich dormant", *slow("openmpi dormant", "mpich ptrace")])
@pytest.mark.timed
def test_attaching_leaving_and_attaching_again(rig, case):
    mpi, way = case.split()
    job = start_churn(rig, mpi, DORMANT if way == "dormant" else None)
    for _ in range(2):
        report = attach(rig, job.pid, 1.5)
        assert (report["job"]["state"], report["job"]["ranks_seen"]) == ("running", 2)
        assert report["job"]["elapsed_seconds"] < 5
        assert report["metrics"]["wait_nxn"]["total"] > 0
        assert_paired_rightly(report)
    finish_churn(rig, job)


@pytest.mark.slow
def test_a_collector_that_starts_late_finds_the_job(rig):
    service = Service(rig, collector=False)
    job = start_churn(rig, environment=DORMANT | {"WAITLINE_SOCKET": service.socket})
    service.start_collector(service.socket)
    service.web.report_when(lambda report: report["traffic"]["messages"] > 1000)
    assert "watches it already" in start_attach(rig, job.pid, 1).finish(1).err
    finish_churn(rig, job)
    assert_paired_rightly(service.web.final_report())


def test_a_job_that_was_hung_is_shown_by_its_stacks(rig):
    job = rig.start(scenario("trouble", 2, "deadlock"))
    place = f"ranks 0-1 stayed in MPI_Ssend, from misbehave (trouble.c:{line_of('programs/trouble.c', 'MPI_Ssend')})"
    until(lambda: (one := start_attach(rig, job.pid, 0.1).finish(None)).returncode == 0 and place in one.out)


def test_where_ptrace_is_forbidden_the_job_stays_untouched(rig):
    job = start_churn(rig)
    refused = start_attach(rig, job.pid, 1, under=forbidding("ptrace")).finish(1)
    assert "ptrace is forbidden" in refused.err
    assert not any("waitline" in Path(f"/proc/{pid}/maps").read_text() for pid in job.session())
    finish_churn(rig, job)


def kill_attaches(rig, jobs):
    dice = random.Random(1)
    for _ in range(jobs):
        job = start_churn(rig)
        for delay in sorted(dice.uniform(0.005, 0.06) for _ in range(6)):
            attaching = start_attach(rig, job.pid, 10)
            time.sleep(delay)  # the moment is what is tested
            attaching.send_signal(signal.SIGKILL)
            attaching.wait()
        finish_churn(rig, job)


def test_killing_attach_leaves_no_rank_stopped_or_broken(rig):
    kill_attaches(rig, 5)


@pytest.mark.slow
def test_killing_many_attaches(rig):
    kill_attaches(rig, 40)


@pytest.mark.slow
def test_200_attaches_to_a_program_that_allocates(rig):
    # Only a job's first attach needs ptrace, so there are many jobs.
    for _ in range(40):
        job = start_churn(rig)
        assert [attach(rig, job.pid, 0.01)["job"]["ranks_seen"] for _ in range(5)] == [2] * 5
        finish_churn(rig, job)


@pytest.mark.slow
def test_200_attaches_change_nothing_in_lammps(rig):
    script = (ROOT / "examples/unbalanced.lammps").read_text().partition("timer timeout")[0]
    (rig.folder / "in.lammps").write_text(script + "thermo 10\nthermo_modify flush yes\nrun 100000000\n")

    def rows(job):
        return [line for line in job.out.splitlines()[:-1] if len(line.split()) == 6 and line.split()[0].isdigit()]

    def run(attaches, least_rows):
        job = rig.start(mpirun(2, "lmp", "-in", "in.lammps", "-log", "none"))
        until(lambda: rows(job))
        assert [attach(rig, job.pid, 0.01)["job"]["ranks_seen"] for _ in range(attaches)] == [2] * attaches
        least_rows = max(least_rows, len(rows(job)) + 2)
        until(lambda: len(rows(job)) >= least_rows, seconds=600)
        job.terminate()
        job.wait()
        return rows(job)[:least_rows]

    watched = [run(25, 0) for _ in range(8)]
    plain = run(0, max(map(len, watched)))
    assert all(one == plain[: len(one)] for one in watched)


@pytest.mark.timed
@pytest.mark.slow
def test_messages_are_paired_where_tags_never_repeat(rig):
    job = rig.start(scenario("fresh_tags", 2))
    rig.hear("running")
    report = attach(rig, job.pid, 2)
    assert report["traffic"]["messages"] > 50
    assert report["metrics"]["late_sender"]["total"] > 0.008 * report["traffic"]["messages"]
    assert report["events"]["unmatched"] <= 1
