"""Whether programs without MPI get the right first finding, and a saving that their mended twins bear out."""

import collections
import itertools
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from everyday import KINDS, generate
from measure import Figure
from rig import LIBRARIES, Rig

PROGRAMS = int(os.environ.get("PROGRAMS", "300"))
FIRST_SEED = int(os.environ.get("FIRST_SEED", "0"))
# Programs that only sleep disturb each other little.
SLEEPERS_AT_ONCE = 4
TORCH = LIBRARIES / "torch/bin/python"


def judge(case):
    """Returns the error of the saving, or None if the first finding is wrong."""
    kind, seed, program = case
    command = [TORCH, *program.command[1:]] if kind == "loader" else program.command
    with tempfile.TemporaryDirectory(prefix="waitline-bench-") as folder, Rig(folder) as rig:
        program.write(rig.folder)
        _, report = rig.watch(command)
        if not report["findings"] or not program.is_found_by(first := report["findings"][0]):
            said = [f"{one['summary']} {one['advice']}" for one in report["findings"]]
            return print(f"{kind} {seed}: expected {program.reason} in {program.cause}: {said}", file=sys.stderr)
        saved = report["job"]["elapsed_seconds"] - rig.watch([*command, "mended"])[1]["job"]["elapsed_seconds"]
        return abs(first["saving_if_removed_seconds"] - saved) / abs(saved)


def everyday(_):
    kinds = os.environ.get("KINDS", "").split() or [kind for kind in KINDS if kind != "loader" or TORCH.exists()]
    seeds = range(FIRST_SEED, FIRST_SEED + PROGRAMS)
    cases = [(kind, seed, generate(kind, seed)) for kind, seed in zip(itertools.cycle(kinds), seeds, strict=False)]
    errors = collections.defaultdict(list)
    for computes, at_once in ((False, SLEEPERS_AT_ONCE), (True, 1)):
        chosen = [case for case in cases if case[2].computes == computes]
        with ThreadPoolExecutor(at_once) as pool:
            for case, error in zip(chosen, pool.map(judge, chosen), strict=True):
                errors[case[0]].append(error)
    right = {kind: [error for error in own if error is not None] for kind, own in errors.items()}
    all_right = list(itertools.chain(*right.values()))
    yield Figure(
        "wrong_everyday_findings", 1 - len(all_right) / len(cases), 0.05, f"{len(all_right)} of {len(cases)} right"
    )
    yield Figure(
        "error_of_everyday_savings",
        statistics.median(all_right),
        0.15,
        ", ".join(f"{kind} {statistics.median(own):.2f}" for kind, own in right.items() if own),
    )
