"""What the collector and the aggregator cost."""

import time

from measure import Figure, cpu_of, cpu_so_far, interleaved, peak_mebibytes
from rig import BIN, Service, mpirun, program, scenario, self_timed


def cpu_of_both(service):
    return cpu_so_far(service.collector.pid) + cpu_so_far(service.aggregator.pid)


def stop_both(service):
    for process in (service.collector, service.aggregator):
        process.terminate()
        process.finish()


def live_calls(rig):
    command = mpirun(2, program("bench/exchange.c"), 250_000)
    job, report = rig.watch(command, "--otf2", "archive", environment={"WAITLINE_RING_RECORDS": "1048576"})
    assert report["complete"]
    calls, received = self_timed(job.out)["calls"], []

    def live():
        service = Service(rig, "--budget", 0)
        before = cpu_of_both(service)
        service.start_job(command).finish()
        assert service.web.final_report()["complete"]
        cpu = cpu_of_both(service) - before
        received.append(service.web.series('waitline_aggregator_received_bytes_total{aggregator="0"}'))
        stop_both(service)
        return cpu

    cpu = interleaved(11, live=live, bare=lambda: cpu_of(rig.start([BIN / "read_archive", "archive/traces.otf2"])))
    detail = f"{1e9 * cpu['live'] / calls:.0f} against {1e9 * cpu['bare'] / calls:.0f} ns a call"
    yield Figure("live_call_vs_bare_read", cpu.ratio("live", "bare"), 2.8, detail)
    stored = sum(file.stat().st_size for file in rig.folder.glob("archive/traces/*.evt"))
    detail = f"{max(received) / calls:.1f} against {stored / calls:.1f} bytes a call"
    yield Figure("wire_bytes_vs_otf2", max(received) / stored, 0.4, detail)


def budget(rig):
    """A flood of a minute, with the services' default budget and with none."""
    for name, options, target in (("with_budget", (), 0.02), ("without_budget", ("--budget", 0), None)):
        service = Service(rig, *options)
        before = cpu_so_far(service.collector.pid), cpu_of_both(service)
        job = service.start_job(scenario("chatter", 2, 60))
        of_job, own, report = cpu_of(job), self_timed(job.out), service.web.final_report()
        first = report["findings"][0]
        assert (first["cause"]["function"], first["causing_ranks"]) == ("refine", [1])
        detail = (
            f"with the aggregator {(cpu_of_both(service) - before[1]) / of_job:.3f}; "
            f"{report['job']['analysed_share']:.0%} analysed; the finding has {first['seconds']:.1f} s of "
            f"{own['waited']:.1f}; useful {report['useful_seconds'][1]:.1f} s of {own['useful']:.1f}"
        )
        yield Figure(
            f"collector_in_flood_{name}", (cpu_so_far(service.collector.pid) - before[0]) / of_job, target, detail
        )
        stop_both(service)


def idle(rig):
    service = Service(rig, "--state", "state")
    service.start_job(mpirun(2, program("bench/halo.c"), 100)).finish()
    service.web.final_report()
    before, began = cpu_of_both(service), time.monotonic()
    time.sleep(15)
    yield Figure(
        "idle_share_of_a_core",
        (cpu_of_both(service) - before) / (time.monotonic() - began),
        0.005,
        "both together, after a job",
    )


def memory(rig):
    def peak(steps):
        service = Service(rig)
        service.start_job(mpirun(2, program("bench/halo.c", "-fopenmp"), steps), OMP_WAIT_POLICY="passive").finish(
            seconds=900
        )
        report = service.web.final_report()
        assert (report["traffic"]["messages"], report["job"]["threads"]) == (40 * steps, 2)
        assert report["profile"]
        assert report["findings"][0]["example"]
        mebibytes = peak_mebibytes(service.aggregator.pid) + peak_mebibytes(service.collector.pid)
        stop_both(service)
        return mebibytes

    # The short run must outlast the 15 s or so of recent evidence that an aggregator holds.
    peaks = interleaved(1, short=lambda: peak(8_000), long=lambda: peak(80_000))
    yield Figure(
        "memory_at_ten_times_the_length",
        peaks.ratio("long", "short"),
        1.05,
        f"{peaks['long']:.1f} against {peaks['short']:.1f} MiB",
    )
