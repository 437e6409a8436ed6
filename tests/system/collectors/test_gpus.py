"""GPU jobs: OpenCL for real on PoCL, and CUDA, NVML and NCCL through stand-ins."""

import json
import os
import sys
from pathlib import Path

import pytest

from gpus import Gpus, stand_in
from kernel import Kernel
from rig import BIN, LIBRARIES, ROOT, WAITLINE, Service, line_of, mpirun, program, self_timed, until

OPENCL, LOOPS, RANKS = (f"programs/gpu/{name}" for name in ("opencl.c", "loops.py", "ranks.c"))
TWO_RANKS = [ROOT / "tests/programs/gpu/two_ranks", sys.executable]
slow = pytest.mark.slow


def linking(library):
    return f"-Wl,--no-as-needed,{library},--as-needed"


def on_pocl(rig, kind, seconds):
    """Its compiler takes a second, unless it has seen the kernel before."""
    command, environment = [program(OPENCL, linking("-lOpenCL")), kind], {"POCL_CACHE_DIR": str(BIN.parent / "pocl")}
    rig.start([*command, 0], environment).finish()
    process, report = rig.watch([*command, seconds], environment=environment)
    return self_timed(process.out)["waited"], report


def loop(rig, gpus, *arguments, launcher=(sys.executable,), **environment):
    return rig.watch([*launcher, ROOT / "tests" / LOOPS, *arguments], environment=gpus.environment | environment)[1]


def ranks(rig, gpus, count, *arguments, flags=(), **environment):
    command = mpirun(count, program(RANKS, linking(gpus.driver), *flags), *arguments)
    return rig.watch(command, environment=gpus.environment | environment)[1]


def causes(report):
    return [(one["reason"], one["cause"]["function"]) for one in report["findings"]]


def first_wait(report):
    return report["gpu_waits"][0]["call"], report["gpu_waits"][0]["line"]


@pytest.mark.parametrize(
    ("kind", "call"), [("bound", "clFinish"), pytest.param("copies", "clEnqueueReadBuffer", marks=slow)]
)
def test_a_program_that_waits_for_its_kernels_has_that_time_at_its_line(rig, kind, call):
    waited, report = on_pocl(rig, kind, 2)
    assert (causes(report), first_wait(report)) == ([], (call, line_of(OPENCL, f"{call}(queue")))
    assert report["breakdown"]["gpu_waiting"] == pytest.approx(waited / report["job"]["elapsed_seconds"], abs=0.1)


@pytest.mark.timed
def test_a_program_that_starves_its_kernels_has_its_code_named(rig):
    waited, report = on_pocl(rig, "starved", 3.5)
    assert causes(report) == [("gpu_idle", "prepare")]
    assert report["findings"][0]["cause"]["line"] in range(
        line_of(OPENCL, "void prepare"), line_of(OPENCL, "void write_log")
    )
    assert report["breakdown"]["gpu_waiting"] == pytest.approx(waited / report["job"]["elapsed_seconds"], abs=0.1)
    assert report["breakdown"]["computing"] > 0.5


@slow
def test_code_that_runs_beside_the_kernels_is_not_blamed(rig):
    assert causes(on_pocl(rig, "overlapped", 5)[1]) == []
    assert causes(on_pocl(rig, "logs", 8)[1]) == [("gpu_idle", "prepare")]


@slow
def test_the_checks_for_a_real_gpu_hold_on_the_simulated_ones(rig):
    command = [sys.executable, ROOT / "tests/gpu/check.py", WAITLINE, ROOT / "tests" / LOOPS, *TWO_RANKS]
    assert rig.start(command, Gpus(rig).environment).finish(seconds=60).out.count("ok  ") == 8


@pytest.mark.parametrize(
    ("arguments", "call", "text"),
    [
        (["bound", 2, "sleeps"], "cuStreamSynchronize", "# waits for"),
        pytest.param(["queues", 5], "cuLaunchKernel", "cuLaunchKernel", marks=slow),
    ],
)
def test_a_scripts_wait_counts_whether_it_sleeps_or_finds_the_queue_full(rig, arguments, call, text):
    report = loop(rig, Gpus(rig), *arguments)
    assert (causes(report), first_wait(report)) == ([], (call, line_of(LOOPS, text)))
    assert report["breakdown"]["gpu_waiting"] > 0.7
    assert (report["gpus"]["held"], report["gpus"]["peak_memory_bytes"]) == (1, 3e9)


@slow
def test_a_wait_of_the_backward_pass_is_that_of_the_line_which_has_asked_for_it(rig):
    report = loop(rig, Gpus(rig), "backward", 3, stand_in("autograd"))
    assert (causes(report), first_wait(report)) == ([], ("cuStreamSynchronize", line_of(LOOPS, ".backward(")))
    assert report["breakdown"]["gpu_waiting"] > 0.7


@slow
def test_a_cell_that_starves_its_gpu_is_named_and_a_later_one_without_the_gpu_is_not(rig):
    kernel = Kernel(rig, **Gpus(rig).environment)
    kernel.run("import ctypes, time\ncuda = ctypes.CDLL('libcuda.so.1')\ncuda.cuCtxCreate(0, 3000, 0)")
    kernel.run("for _ in range(60):\n    time.sleep(0.06)\n    cuda.cuLaunchKernel(20)\n    cuda.cuStreamSynchronize()")
    [finding] = until(lambda: [one for one in kernel.report()["findings"] if one["reason"] == "gpu_idle"])
    assert (finding["cause"]["line"], first_wait(kernel.report())) == (2, ("cuStreamSynchronize", 4))
    kernel.run("def other_work(): time.sleep(5)\nother_work()")
    assert [cause for cause in causes(kernel.report()) if cause[0] == "gpu_idle"] == [("gpu_idle", "<module>")]


@slow
def test_a_slow_loader_gets_its_own_finding_and_no_second_one_for_the_gpu(rig):
    report = loop(rig, Gpus(rig), "loader", 10, launcher=[LIBRARIES / "torch/bin/python"])
    # The import may have to read from the disk.
    assert [reason for reason, _ in causes(report) if reason != "all_in_io"] == ["starved"]


@slow
@pytest.mark.parametrize("sleeps", [0, 1])
def test_mpi_ranks_have_their_gpus_use_and_the_line_of_the_longer_kernel(rig, sleeps):
    report = ranks(rig, Gpus(rig), 2, "uneven", 60, sleeps)
    assert (causes(report), report["findings"][0]["causing_ranks"]) == ([("more_work", "relax")], [1])
    assert first_wait(report) == ("cuMemcpyDtoH", line_of(RANKS, "  cuMemcpyDtoH_v2();"))
    assert report["breakdown"]["gpu_waiting"] == pytest.approx(0.625, abs=0.08)
    assert [tuple(one.values()) for one in report["gpus"]["idlest_ranks"]] == [
        (0, pytest.approx(0.25, abs=0.05), 1e9),
        (1, pytest.approx(1, abs=0.08), 2e9),
    ]


@slow
def test_mpi_ranks_that_all_starve_their_gpus_get_the_saving_of_the_mended_run(rig):
    [finding] = ranks(rig, Gpus(rig), 2, "starved", 150, 0)["findings"]
    assert (finding["reason"], finding["cause"]["function"], finding["waiting_ranks"]) == (
        "gpu_idle",
        "prepare",
        [0, 1],
    )
    savings = finding["saving_seconds"], finding["saving_if_removed_seconds"]
    assert savings == pytest.approx((150 * 0.02, 150 * 0.06), rel=0.25)


@slow
def test_a_team_whose_first_thread_waits_for_the_gpu_has_no_serial_code(rig):
    report = ranks(rig, Gpus(rig), 1, "even", 50, 0, flags=["-fopenmp"], OMP_NUM_THREADS="2", OMP_WAIT_POLICY="passive")
    assert (report["job"]["threads"], causes(report)) == (2, [])
    assert report["breakdown"]["gpu_waiting"] > 0.85


@slow
@pytest.mark.parametrize(
    ("kind", "environment", "summaries"),
    [
        ("crowded", {}, ["2 ranks shared one GPU, while 3 others on their node were free."]),
        ("crowded", {"CUDA_VISIBLE_DEVICES": "2"}, []),
        ("even", {}, []),
        ("even", {"CUDA_VISIBLE_DEVICES": "GPU-8e, 1,3,-1,2"}, ["The job held 3 GPUs, and used only 2 of them."]),
        ("even", {"SLURM_GPUS_ON_NODE": "2", "CUDA_VISIBLE_DEVICES": "0,1"}, []),
        ("even", {"SLURM_GPUS_ON_NODE": "4"}, ["The job held 4 GPUs, and used only 2 of them."]),
    ],
)
def test_gpus_that_are_left_alone_are_named(rig, kind, environment, summaries):
    report = ranks(rig, Gpus(rig, 4), 2, kind, 55, 1, **environment)
    assert [one["summary"] for one in report["findings"]] == summaries


def test_a_job_that_never_uses_its_gpu_is_named_and_ranked(rig):
    gpus = Gpus(rig)
    service = Service(rig, "--state", "state", collector=False)
    service.start_collector(service.socket, **gpus.environment)
    script = (
        'exec env SLURM_TASK_PID=$$ SLURM_JOB_ID=5 SLURM_GPUS_ON_NODE=2 sh -c "until [ -e end ]; do sleep 0.1; done"'
    )
    service.start_job(["sh", "-c", script])
    until(lambda: (service.web.series('waitline_gpu_seconds_total{job_id="5.batch",kind="idle"}') or 0) > 5.5)
    rig.tell("end")
    report = service.web.final_report()
    assert [one["summary"] for one in report["findings"]] == ["The job held 2 GPUs, and used none of them."]
    [row] = until(lambda: service.web.json("/api/v1/waste?by=cause&of=gpus")["rows"])
    lost = pytest.approx(2 * report["job"]["elapsed_seconds"] - 1.5, abs=2)
    assert (row["key"], row["lost_gpu_seconds"], row["gpu_seconds"]) == ("(gpu_unused)", lost, lost)
    said = rig.start([WAITLINE, "waste", "--at", service.web.address]).finish().out
    assert "GPU-seconds (100 %)" in " ".join(said.split())


@slow
@pytest.mark.parametrize("process", ["of the same allocation", "in another namespace"])
def test_a_gpu_that_may_be_in_use_is_not_called_unused(rig, process):
    gpus, allocation = Gpus(rig, 3), {"SLURM_JOB_ID": "5", "SLURM_GPUS_ON_NODE": "2"}
    sibling = rig.start(["sleep", "60"], allocation).pid
    # The stand-in takes the id of a group of processes for one that exists.
    gpus.occupy(2, sibling if process == "of the same allocation" else -sibling, 50, 1000)
    assert causes(loop(rig, gpus, "bound", 4.5, "sleeps", **allocation)) == []


def test_another_programs_use_of_a_shared_gpu_is_not_the_jobs(rig):
    gpus = Gpus(rig)
    gpus.occupy(0, os.getpid(), 60, 50_000)
    job = rig.start_watch(["sleep", "600"], environment=gpus.environment)
    gpus.occupy(0, until(lambda: next((pid for pid in job.session() if command_of(pid) == "sleep"), 0)), 20, 2000)
    seen = rig.web.report_when(lambda report: report["gpus"] and report["gpus"]["use_over_time"])["gpus"]
    assert (seen["mean_use"], seen["peak_memory_bytes"], seen["idle_seconds"]) == (pytest.approx(0.2), 2e9, 0)


def command_of(process):
    return Path(f"/proc/{process}/comm").read_text().strip()


@slow
def test_an_instance_of_mig_has_its_memory_and_no_use(rig):
    report = loop(rig, Gpus(rig, instances=3), "starved", 4, CUDA_VISIBLE_DEVICES="MIG-4f")
    seen = report["gpus"]
    assert (seen["held"], seen["mean_use"], seen["idle_seconds"], causes(report)) == (1, None, 0, [])
    assert (seen["peak_memory_bytes"], seen["memory_limit_bytes"]) == (3e9, 1e10)


@pytest.mark.parametrize(
    ("kind", "options", "late"),
    [
        pytest.param("late", [], True, marks=pytest.mark.timed),
        pytest.param("late", ["one-gpu"], True, marks=slow),
        pytest.param("bound", [], False, marks=slow),
        pytest.param("logs", [], False, marks=slow),
    ],
)
def test_under_nccl_only_a_host_that_holds_its_gpu_up_is_late(rig, kind, options, late):
    report = loop(
        rig,
        Gpus(rig, 1 if options else 2),
        kind,
        4 if late and not options else 10,
        "sleeps",
        *options,
        launcher=TWO_RANKS,
    )
    assert (causes(report), report["efficiency"]["overall"]) == ([("more_work", "prepare")] * late, None)
    assert len(report["notes"]) == 1 + len(options)
    for finding in report["findings"]:
        assert (finding["causing_ranks"], finding["where"]["line"]) == ([1], line_of(LOOPS, "# waits for"))
        # The first seconds pass before it is known what the GPUs do.
        assert 0.4 < finding["saving_if_removed_seconds"] / (0.6 * report["job"]["elapsed_seconds"]) < 1.1


def test_a_node_without_gpus_has_no_thread_for_them_and_a_hung_driver_delays_nothing(rig):
    def threads_of_waitline(environment):
        job = rig.start_watch(["sh", "-c", "until [ -e end ]; do sleep 0.05; done; rm end"], environment=environment)
        rig.web.report_when(lambda report: report["job"]["elapsed_seconds"] > 0.8)
        count = len(list(Path(f"/proc/{job.pid}/task").iterdir()))
        rig.tell("end")
        job.finish()
        assert (rig.report()["gpus"], rig.report()["job"]["state"]) == (None, "finished")
        return count

    assert threads_of_waitline({}) + 1 == threads_of_waitline(Gpus(rig, hangs=True).environment)


@slow
@pytest.mark.parametrize("sleeps", [{}, {"DRIVER_SLEEPS": "1"}])
@pytest.mark.parametrize("runtime", ["libcudart.so.13", "libcudart_static.a"])
def test_a_wait_in_nvidias_own_runtime_is_found(rig, runtime, sleeps):
    [folder] = LIBRARIES.glob("torch/lib/python*/site-packages/nvidia/cu13/lib")
    source = ROOT / "tests/programs/gpu/runtime.c"
    rig.start(
        ["g++", "-g", "-O1", "-xc", source, "-xnone", folder / runtime, f"-Wl,-rpath,{folder}", "-o", "app"]
    ).finish()
    report = rig.watch(["./app"], environment=Gpus(rig).environment | sleeps)[1]
    assert first_wait(report) == ("cudaStreamSynchronize", line_of("programs/gpu/runtime.c", "= cudaStream"))
    assert report["breakdown"]["gpu_waiting"] > 0.9
    assert json.dumps(report["profile"]).count("libcuda") == 0
