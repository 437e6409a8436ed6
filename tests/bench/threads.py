"""What watching costs a program with OpenMP threads."""

import re

from measure import Figure, interleaved
from rig import program


def parallel_region(rig):
    def nanoseconds(job):
        return float(re.search(r"nanoseconds (\S+)", job.finish().out)[1])

    for name, flags in (("gcc", ()), ("llvm", ("-Wl,--no-as-needed,-l:libomp.so.5",))):
        binary = program("bench/regions.c", "-fopenmp", *flags, "-Wl,--as-needed")

        def watched(binary=binary):
            job, report = rig.watch([binary])
            assert report["job"]["threads"] == 2
            return nanoseconds(job)

        cost = interleaved(11, bare=lambda binary=binary: nanoseconds(rig.start([binary])), watched=watched)
        detail = f"an empty region takes {cost['watched']:.0f} ns, and {cost['bare']:.0f} ns unwatched"
        yield Figure(f"empty_region_vs_bare_{name}", cost.ratio("watched", "bare"), 2, detail)
