"""What watching and tracing cost in a kernel. Each cell times itself."""

import functools
import os
import re
import statistics
import sys
from pathlib import Path

from kernel import Kernel
from measure import Figure, interleaved, process_cpu_time
from rig import WAITLINE

SETUP = """
import time, numpy, viztracer
def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
matrix = numpy.random.default_rng(1).random((500, 500))
def calls(): fibonacci(29)
def arrays():
    for _ in range(12): numpy.sort(matrix @ matrix)
def timed(work):
    began = time.perf_counter(); work()
    print(time.perf_counter() - began)
"""


def seconds_of(kernel, cell):
    return float(kernel.run(cell).text.split()[0])


def always_on(rig):
    kernel = Kernel(rig, load=False)
    kernel.run(SETUP)

    def run(magic, work):
        kernel.run(f"{magic} waitline")
        kernel.run("time.sleep(0.05)")
        return min(seconds_of(kernel, f"timed({work})") for _ in range(3))

    for work in ("calls", "arrays"):
        # In one process, since two differ by more than the cost; and in pairs, since the machine's speed drifts.
        ratio = interleaved(25, ratio=lambda work=work: run("%load_ext", work) / run("%unload_ext", work))["ratio"]
        yield Figure(f"always_on_with_{work}", ratio, 1.02, "the median of 25 pairs")


def script(rig):
    code = "import time\ndef f(n): return n if n < 2 else f(n - 1) + f(n - 2)\n" + (
        "def timed():\n    began = time.perf_counter(); f(29); return time.perf_counter() - began\nprint(min(timed() for _ in range(5)))"
    )
    times = interleaved(
        41,
        plain=lambda: float(rig.start(["/usr/bin/python3", "-c", code]).finish().out),
        watched=lambda: float(rig.watch(["/usr/bin/python3", "-c", code])[0].out),
    )
    yield Figure("script_with_calls", times.ratio("watched", "plain"), 1.02, "the median of 41 pairs")


def against_py_spy(rig):
    """Both sample 100 times a second. Each one's own CPU time leaves out its child's."""
    code = "import time\ndef f(n): return n if n < 2 else f(n - 1) + f(n - 2)\n" + (
        "def timed():\n    began = time.perf_counter(); f(27); return time.perf_counter() - began\n"
        "times = sorted(timed() for _ in range(100))\nprint('seconds', sum(times[:50]))"
    )
    watchers = {
        "plain": [],
        "ours": [WAITLINE, "run", "--"],
        "theirs": [
            Path(sys.executable).with_name("py-spy"),
            "record",
            "--nonblocking",
            "--rate",
            100,
            "--output",
            "flames.svg",
            "--",
        ],
    }
    cpu = {name: [] for name in watchers}

    def seconds(name):
        job = rig.start([*watchers[name], "/usr/bin/python3", "-c", code])
        os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
        cpu[name].append(process_cpu_time(job.pid))
        return float(re.search(r"seconds (\S+)", job.finish(None).out)[1])

    times = interleaved(15, **{name: functools.partial(seconds, name) for name in watchers})
    detail = f"{times.ratio('ours', 'plain'):.3f} against {times.ratio('theirs', 'plain'):.3f} of the unwatched time"
    yield Figure("script_vs_py_spy", times.ratio("ours", "theirs"), 1.0, detail)
    ours, theirs = statistics.median(cpu["ours"]), statistics.median(cpu["theirs"])
    yield Figure("own_cpu_vs_py_spy", ours / theirs, 1.0, f"{1e3 * ours:.0f} against {1e3 * theirs:.0f} ms")


def tracing(rig):
    kernel = Kernel(rig)
    kernel.run(SETUP)
    other = "with viztracer.VizTracer(verbose=0) as tracer:\n    timed(calls); tracer.stop(); tracer.clear(); tracer.save = lambda *_, **__: None"
    times = interleaved(
        9,
        plain=lambda: seconds_of(kernel, "timed(calls)"),
        ours=lambda: seconds_of(kernel, "%%waitline\ntimed(calls)"),
        viztracer=lambda: seconds_of(kernel, other),
    )
    ours, theirs = times["ours"] - times["plain"], times["viztracer"] - times["plain"]
    yield Figure(
        "tracing_vs_viztracer",
        times.ratio("ours", "viztracer", less="plain"),
        0.8,
        f"adds {ours:.2f} s to {times['plain']:.2f} s, VizTracer {theirs:.2f} s",
    )

    def start(one):
        one.run(
            "get_ipython().events.register('pre_execute', hook := lambda: globals().update(began=time.perf_counter()))"
        )
        return seconds_of(
            one, "%%waitline\nprint(time.perf_counter() - began)\nget_ipython().events.unregister('pre_execute', hook)"
        )

    large = Kernel(rig)
    large.run(SETUP + "variables = [numpy.ones(25_000_000) for _ in range(10)]")
    times = interleaved(41, none=lambda: start(kernel), large=lambda: start(large))
    detail = f"{1e3 * times['large']:.2f} against {1e3 * times['none']:.2f} ms; the target allows for noise"
    yield Figure("traced_start_with_2_GB_vs_none", times.ratio("large", "none"), 1.1, detail)
