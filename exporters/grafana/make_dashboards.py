"""Writes the dashboards to dashboards/, or to the folder given. Run it with build/venv/bin/python after a change."""

import sys
from pathlib import Path

from panels import Panel, render

# The kinds that add up to the time lost to other ranks.
WAITS = 'kind!~"late_sender_wrong_order|.*_completion|finalize_wait"'
JOB = 'job_id="$job_id"'
RUNNING = 'and on(job_id) waitline_job_info{state="running"}'
OWNERS = "topk by(job_id) (1, max by(job_id, user, name, program) (max_over_time(waitline_job_info[$__range])))"
WAITED = f"sum by(job_id) (max_over_time(waitline_wait_seconds_total{{{WAITS}}}[$__range]))"
CORE_HOURS = f"{WAITED} / 3600 * on(job_id) group_left(user, name, program) {OWNERS}"
DAILY_LOSS = "What mending their findings would have saved the jobs that ended in the 24 hours before."


def rate(name: str, labels: str = "") -> str:
    return f"rate(waitline_{name}_total{{{labels}}}[$__rate_interval])"


def findings(labels: str) -> Panel:
    query = (
        f"sum by(job_id, finding) (waitline_finding_seconds{{{labels}}}) * on(job_id, finding) group_right() "
        "max by(job_id, finding, reason, causing, cause, site) (waitline_finding_info == 1)"
    )
    return Panel("Findings", query, "s", "Those that hold now, with the time lost over all ranks.", "lost")


def daily_ranking(by: str) -> Panel:
    query = f'max by(key) (waitline_daily_ranked_lost_core_seconds{{by="{by}"}}) / 3600'
    return Panel(f"Lost in a day, by {by}", query, "short", DAILY_LOSS, "core-hours")


def savings() -> Panel:
    query = (
        f"max by(finding, if) (waitline_finding_saving_seconds{{{JOB}}}) * on(finding) group_left(cause) "
        f"max by(finding, cause) (waitline_finding_info{{{JOB}}} == 1)"
    )
    meaning = "By how much the run so far would be shorter, if the extra work were spread evenly or removed."
    return Panel("Savings", query, "s", meaning, "saved")


def efficiency(title: str, kind: str, meaning: str) -> Panel:
    query = f'waitline_efficiency_ratio{{{JOB}, kind="{kind}"}}'
    return Panel(title, query, "percentunit", meaning, colour="red", steps=((0.5, "orange"), (0.8, "green")))


CLUSTER = [
    (
        "number",
        [
            Panel(
                "Running jobs",
                'count(waitline_job_info{state="running", type="mpi"}) or vector(0)',
                "none",
                "MPI jobs.",
            ),
            Panel(
                "Ranks",
                'sum(waitline_job_ranks and on(job_id) waitline_job_info{state="running", type="mpi"})',
                "none",
                "Of running MPI jobs.",
            ),
            Panel(
                "Cores that wait",
                f"sum({rate('wait_seconds', WAITS)})",
                "short",
                "Ranks that wait for another, on average.",
            ),
        ],
    ),
    (
        "listing",
        [
            Panel(
                "Jobs that waste most",
                f"topk(20, {CORE_HOURS})",
                "short",
                "Waiting since each job's start, of the jobs seen in this time range. A rank counts as one core.",
                "core-hours",
            ),
            Panel("By user", f"sum by(user) ({CORE_HOURS})", "short", "The same, of all such jobs.", "core-hours"),
        ],
    ),
    (
        "graph",
        [
            Panel(
                "Least efficient jobs",
                f'bottomk(10, waitline_efficiency_ratio{{kind="parallel"}} {RUNNING})',
                "percentunit",
                "Parallel efficiency since each job's start.",
                "{{job_id}}",
            ),
        ],
    ),
    ("listing", [findings("")]),
    (
        "graph",
        [
            Panel("Lost in a day", "waitline_daily_lost_core_seconds / 3600", "short", DAILY_LOSS, "core-hours"),
            Panel(
                "Share that is lost",
                "waitline_daily_lost_core_seconds / (waitline_daily_core_seconds > 0)",
                "percentunit",
                "The same, of the core time that those jobs held.",
            ),
        ],
    ),
    ("listing", [daily_ranking(by) for by in ("user", "account", "program", "cause")]),
    (
        "listing",
        [
            Panel(
                "Slow nodes",
                "max by(node) (waitline_slow_node_lateness_ratio)",
                "percentunit",
                "Nodes whose ranks take longer than their peers in job after job. `waitline waste` has the evidence.",
                "lateness",
            )
        ],
    ),
]

ONE_JOB = [
    (
        "number",
        [
            efficiency("Efficiency", "parallel", "The share of all ranks' time outside MPI."),
            efficiency("Load balance", "load_balance", "The mean time outside MPI over the largest."),
            efficiency("Communication", "communication", "The busiest rank's share of time outside MPI."),
            Panel("Size", f"waitline_job_ranks{{{JOB}}}", "none", "Ranks."),
            Panel("Elapsed", f"waitline_job_elapsed_seconds{{{JOB}}}", "s", "Since MPI_Init."),
            Panel(
                "Events dropped",
                f"waitline_events_dropped_total{{{JOB}}}",
                "short",
                "With any, the waits are lower bounds.",
                steps=((1, "orange"),),
            ),
        ],
    ),
    (
        "graph",
        [
            Panel(
                "Where the time goes",
                f"deriv(waitline_time_seconds{{{JOB}}}[$__rate_interval]) / on(job_id) group_left() waitline_job_ranks > 0.005",
                "percentunit",
                "As shares of all ranks' time.",
                "{{part}}",
            )
        ],
    ),
    ("listing", [findings(JOB), savings()]),
    (
        "graph",
        [
            Panel("Pace", f"waitline_step_seconds{{{JOB}}}", "s", "The time for one turn of the outermost loop."),
            Panel("Memory", f"waitline_memory_bytes{{{JOB}}}", "bytes", "On the job's fullest node.", "{{kind}}"),
        ],
    ),
    (
        "graph",
        [
            Panel("Use of GPUs", f"waitline_gpu_use_ratio{{{JOB}}}", "percentunit", "The mean of those that it is on."),
            Panel("Memory on GPUs", f"waitline_gpu_memory_bytes{{{JOB}}}", "bytes", "On all of them together."),
        ],
    ),
    (
        "graph",
        [
            Panel(
                "Waiting by kind",
                f"{rate('wait_seconds', f'{JOB}, {WAITS}')} / on(job_id) group_left() waitline_job_ranks > 0",
                "percentunit",
                "As a share of all ranks' time.",
                "{{kind}}",
            ),
            Panel(
                "Waiting by rank",
                f"topk(10, sum by(rank) ({rate('rank_wait_seconds', f'{JOB}, {WAITS}')}) > 0)",
                "percentunit",
                "As a share of each rank's time.",
                "rank {{rank}}",
            ),
        ],
    ),
    (
        "listing",
        [
            Panel(
                "Where ranks wait",
                f"sum by(call, site) (waitline_site_wait_seconds_total{{{JOB}}})",
                "s",
                "The ten call sites with the most waiting.",
                "waited",
            ),
        ],
    ),
    (
        "graph",
        [
            Panel("Messages", rate("messages", JOB), "ops", "Point-to-point, matched."),
            Panel("Message bytes", rate("message_bytes", JOB), "Bps", "Point-to-point, matched."),
        ],
    ),
]

NOTEBOOKS = [
    (
        "number",
        [
            Panel(
                "Kernels",
                'count(waitline_job_info{state="running", type="kernel"}) or vector(0)',
                "none",
                "Those that are watched.",
            ),
            Panel(
                "Cells running",
                f"count(waitline_kernel_cell_seconds > 0 {RUNNING}) or vector(0)",
                "none",
                "In all kernels.",
            ),
            Panel(
                "Memory in all",
                f"sum(waitline_kernel_memory_bytes {RUNNING})",
                "bytes",
                "Of the kernels and their children.",
            ),
        ],
    ),
    (
        "graph",
        [
            Panel(
                "Cores in use", rate("kernel_cpu_seconds"), "short", "By each kernel and its children.", "{{job_id}}"
            ),
            Panel(
                "Memory of the limit",
                f"waitline_kernel_memory_bytes / waitline_kernel_memory_limit_bytes {RUNNING}",
                "percentunit",
                "At 100 % the kernel is killed.",
                "{{job_id}}",
            ),
        ],
    ),
    (
        "graph",
        [
            Panel("I/O", rate("kernel_io_bytes"), "Bps", "Read and written.", "{{job_id}}"),
            Panel(
                "GPU use",
                f"waitline_kernel_gpu_use_ratio {RUNNING}",
                "percentunit",
                "Of the GPUs that each kernel is on.",
                "{{job_id}}",
            ),
        ],
    ),
    (
        "listing",
        [
            Panel(
                "Longest cells",
                f"sum by(job_id) (waitline_kernel_cell_seconds > 0 {RUNNING}) * on(job_id) group_left(user) max by(job_id, user) (waitline_job_info)",
                "s",
                "Those that run now.",
                "running for",
            ),
            findings('job_id=~"kernel-.*"'),
        ],
    ),
]

HEALTH = [
    (
        "number",
        [
            Panel("Collectors", 'sum(waitline_collectors{state="answering"})', "none", "Those that answer."),
            Panel("Aggregators", "count(waitline_aggregator_memory_bytes)", "none", "Processes."),
            Panel(
                "Failed writes",
                "sum(waitline_failed_writes_total)",
                "none",
                "Checkpoints, archives and reports, since the aggregators started.",
                steps=((1, "red"),),
            ),
            Panel(
                "Clock uncertainty",
                f"max(waitline_clock_uncertainty_seconds {RUNNING})",
                "s",
                "The largest of any node with a job.",
                steps=((0.005, "orange"),),
            ),
        ],
    ),
    (
        "graph",
        [
            Panel("Events", f"sum({rate('events')})", "ops", "Analysed, of all jobs."),
            Panel("Drops", "waitline_events_dropped_total > 0", "short", "Events lost so far, by job.", "{{job_id}}"),
            Panel("Checkpoints", rate("checkpoints"), "ops", "About one a second while a job runs."),
        ],
    ),
    (
        "graph",
        [
            Panel(
                "Aggregator CPU",
                rate("aggregator_cpu_seconds"),
                "percentunit",
                "Near 100 %, add aggregators.",
                "{{aggregator}}",
            ),
            Panel("Aggregator memory", "waitline_aggregator_memory_bytes", "bytes", "Resident.", "{{aggregator}}"),
            Panel("Received", rate("aggregator_received_bytes"), "Bps", "From collectors.", "{{aggregator}}"),
        ],
    ),
    (
        "listing",
        [
            Panel(
                "Silent collectors",
                "max by(node) (waitline_collector_silent_seconds)",
                "s",
                "A node is forgotten after an hour.",
                "silent for",
            ),
            Panel(
                "Refused",
                "sum by(reason) (waitline_frames_refused_total)",
                "none",
                "Frames and connections, since the aggregators started.",
                "count",
            ),
        ],
    ),
]

DASHBOARDS = {
    "cluster": render("cluster", "cluster", CLUSTER),
    "job": render("job", "one job", ONE_JOB, jobs='waitline_job_info{type!="kernel"}'),
    "notebooks": render("notebooks", "notebooks", NOTEBOOKS),
    "health": render("health", "its own health", HEALTH),
}

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("dashboards")
    folder.mkdir(exist_ok=True)
    for name, text in DASHBOARDS.items():
        (folder / f"{name}.json").write_text(text)
