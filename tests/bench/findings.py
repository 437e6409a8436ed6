"""How well the findings fit the causes that were planted in simulated jobs."""

import os
import statistics

from measure import Figure
from rig import BIN

JOBS = 1500
FIRST_SEED = 1_000_000


def diagnoses(rig):
    share = JOBS // os.cpu_count()
    runs = [rig.start([BIN / "diagnoses", FIRST_SEED + part * share, share, 1024]) for part in range(os.cpu_count())]
    trials = [line.partition(" | ")[0].split() for run in runs for line in run.finish(seconds=3600).out.splitlines()]
    for kind, name in (("planted", "first_finding_wrong"), ("healthy", "healthy_job_with_finding")):
        wrong = [trial[2] == "wrong" for trial in trials if trial[1] == kind]
        yield Figure(name, statistics.mean(wrong), 0.01, f"{sum(wrong)} of {len(wrong)} jobs")
    errors = [abs(float(error)) for trial in trials for error in trial[3:]]
    yield Figure("saving_error", statistics.median(errors), 0.1, f"the median of {len(errors)}")
    yield Figure("saving_error_of_nine_in_ten", statistics.quantiles(errors, n=10)[-1], 0.25, f"of {len(errors)}")


def judging(rig):
    sizes = (1024, 4096, 16384, 65536)
    rounds = [[rig.start([BIN / "judging", ranks]).finish().out.split() for ranks in sizes] for _ in range(3)]
    for place, name in enumerate(("diagnose", "estimate")):
        times = [statistics.median(float(one[size][place]) for one in rounds) for size in range(len(sizes))]
        detail = ", ".join(f"{1e3 * time:.1f} ms at {ranks:,}" for time, ranks in zip(times, sizes, strict=True))
        yield Figure(f"{name}_at_64_times_the_ranks", times[-1] / times[0], None, detail)
    yield Figure("seconds_to_estimate_65536_ranks", times[-1], 1.5, "on a thread of its own")
