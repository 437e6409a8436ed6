"""How soon a wait and a bottleneck show."""

import time

from measure import Figure
from rig import mpirun, program, scenario, until


def metric_latency(rig):
    job = rig.start_watch(mpirun(2, program("bench/ticker.c")))
    name = until(lambda: rig.web.jobs()[0]["id"])
    seen = []
    while (
        (messages := rig.web.series(f'waitline_messages_total{{job_id="{name}"}}')) is None
        or not seen
        or seen[-1][1] < 200
    ):
        # A message and its wait are booked in the same step.
        seen.append((time.monotonic(), messages or 0))
        time.sleep(0.01)
    shown = rig.web.series(f'waitline_wait_seconds_total{{job_id="{name}",kind="late_sender"}}')
    rig.tell("stop")
    waits = [tuple(map(float, line.split())) for line in job.finish().out.splitlines()]
    assert 0.9 * waits[-1][1] < shown <= waits[-1][1]
    delays = sorted(next(at for at, count in seen if count > index) - ended for index, (ended, _) in enumerate(waits))
    yield Figure("seconds_until_a_wait_shows", delays[197], 0.5, f"99th percentile of 200; median {delays[100]:.2f}")


def finding_latency(rig):
    delays = []
    rig.tell("mend")
    rig.start_watch(scenario("trouble", 2, "work"))
    rig.web.report_when(lambda report: report["job"]["elapsed_seconds"] > 6)
    for _ in range(5):
        (rig.folder / "mend").unlink()
        began = time.monotonic()
        rig.web.finding_when(lambda finding: finding["active"] and finding["cause"]["function"] == "extra_work")
        delays.append(time.monotonic() - began)
        rig.tell("mend")
        rig.web.report_when(lambda report: not any(finding["active"] for finding in report["findings"]))
    yield Figure("seconds_until_a_finding_shows", max(delays), 1, "the slowest of 5, in a job that was healthy before")
