"""What watching and tracing cost in a kernel. Each cell times itself."""

from kernel import Kernel
from measure import Figure, interleaved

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
