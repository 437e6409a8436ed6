"""Seeded programs with one planted culprit each, and balanced ones."""

import random

import pytest

from checks import slow
from rig import scenario

PATTERNS = ["chain", "handshake", "ring", "halo", "master", "barrier", "allreduce"]
FUNCTIONS = ["assemble_matrix", "sort_particles", "update_chemistry"]


@pytest.mark.slow
def test_the_first_finding_names_the_planted_rank_and_function(rig):
    wrong = []
    for seed in range(20):
        dice = random.Random(seed)
        ranks, function = dice.randint(2, 7), dice.choice(FUNCTIONS)
        culprit = dice.randrange(ranks)
        planted = (PATTERNS[seed % len(PATTERNS)], culprit, function, dice.randint(44, 54))
        findings = rig.watch(scenario("planted", ranks, *planted))[1]["findings"]
        # On a small machine, it is just as true that the ranks outnumber the CPUs.
        first = [finding for finding in findings if finding["placement"] is None][:1]
        if [(finding["causing_ranks"], finding["cause"]["function"]) for finding in first] != [([culprit], function)]:
            wrong.append((ranks, planted, [finding["summary"] for finding in first]))
    print(*wrong, sep="\n")
    assert len(wrong) <= 1


@pytest.mark.parametrize("seed", [0, 3, 6, *slow(1, 2, 4, 5, 7, 8, 9)])
@pytest.mark.timed
def test_balanced_programs_have_no_finding(rig, seed):
    _, report = rig.watch(scenario("planted", 2 + seed % 4, PATTERNS[seed % len(PATTERNS)], -1, "none", 0))
    assert (report["complete"], report["findings"]) == (True, [])
