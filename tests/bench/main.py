"""Runs the benchmarks, and prints each figure beside its target. The exit status is 1 if one is missed."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import applications
import calls
import commands
import costs
import course
import daemons
import findings
import holdups
import index
import latency
import notebook
import page
import scaling
import threads
from rig import Rig

BENCHMARKS = {
    run.__name__: run
    for run in (
        calls.probe,
        calls.halo,
        calls.other_calls,
        costs.attach,
        threads.parallel_region,
        costs.replay,
        costs.replay_memory,
        applications.lammps,
        applications.gromacs,
        applications.nwchem,
        commands.build,
        commands.short_commands,
        commands.start_and_end,
        commands.without_perf,
        daemons.live_calls,
        daemons.budget,
        daemons.memory,
        daemons.idle,
        scaling.partition,
        scaling.speedup,
        scaling.size,
        index.million_jobs,
        index.abandoned_scrapes,
        latency.metric_latency,
        latency.finding_latency,
        findings.diagnoses,
        findings.judging,
        holdups.everyday,
        course.forecasts,
        page.page,
        notebook.always_on,
        notebook.script,
        notebook.against_py_spy,
        notebook.tracing,
    )
}


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}; all by default")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write {name: figure} there")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    figures = []
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="waitline-bench-") as folder, Rig(folder) as rig:
            for figure in BENCHMARKS[name](rig):
                figures.append(figure)
                verdict = (
                    "" if figure.target is None else f"at most {figure.target:<5} {'MISSED' if figure.missed else 'ok'}"
                )
                print(f"{figure.name:36} {figure.value:7.3f}  {verdict:21}{figure.detail}", flush=True)
    if arguments.json:
        arguments.json.write_text(json.dumps({figure.name: figure.value for figure in figures}, indent=1) + "\n")
    return int(any(figure.missed for figure in figures))


if __name__ == "__main__":
    sys.exit(main())
