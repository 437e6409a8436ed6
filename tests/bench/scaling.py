"""How the aggregators scale, on synthetic jobs from the load generator."""

import re
import time
from pathlib import Path

from load import exact_report, lines_of, start_load
from measure import Figure, cpu_so_far, interleaved, peak_mebibytes
from rig import Service, until


def aggregator_ids(service):
    return [pid for pid in service.aggregator.session() if Path(f"/proc/{pid}/comm").read_text() == "waitline\n"]


def stop(service):
    service.aggregator.terminate()
    until(lambda: not service.aggregator.session())


def partition_now(service):
    text = service.web.text("/metrics")
    return {name: float(value) for name, value in re.findall(r"^waitline_partition_(\w+)\{.*\} (\S+)$", text, re.M)}


def partition(rig):
    service = Service(rig, aggregators=16, collector=False)
    generator = start_load(service, "stencil:6", "wavefront:12", ranks=4096, parts=16, shuffled=True)
    fresh = lines_of(generator, 2)[1]["fresh_cross_share"]
    changed, before = time.monotonic(), partition_now(service)
    history = []
    while (since := time.monotonic() - changed) < 11:
        history.append((since, partition_now(service)))
        time.sleep(0.05)
    exact_report(service, generator)
    stop(service)

    blocks = Service(rig, "--partition", "block", aggregators=16, collector=False)
    block_share = exact_report(blocks, start_load(blocks, "stencil:2", ranks=4096, shuffled=True))["partition"][
        "cross_share"
    ]
    yield Figure("stencil_cross_share", before["cross_share_ratio"], 0.14, f"blocks give {block_share:.2f}")
    yield Figure("stencil_balance", before["balance_ratio"], 1.1, "4,096 shuffled ranks on 16 aggregators")

    # The share is that of the last second, so this includes a second that it takes to show.
    settled, state = [entry for entry in history if entry[1]["cross_share_ratio"] > 1.2 * fresh][-1]
    last = history[-1][1]
    yield Figure(
        "seconds_to_follow_a_change", settled, 3, f"to {last['cross_share_ratio']:.3f}; a fresh plan has {fresh:.3f}"
    )
    yield Figure("plans_while_a_pattern_holds", last["epoch"] - state["epoch"], 0, f"in the next {11 - settled:.0f} s")


def longest_gap_in_metrics(service, generator):
    """The aggregator's own CPU time is new in each of its steps. A job's figures change only when its ranks send."""
    gaps, seen, changed = [0], None, None
    while generator.poll() is None:
        found = re.search(r"^waitline_aggregator_cpu_seconds_total.* (\S+)$", service.web.text("/metrics"), re.M)
        if found and found[1] != seen:
            now = time.monotonic()
            gaps.append(now - (changed or now))
            seen, changed = found[1], now
        time.sleep(0.05)
    return max(gaps)


def play_stencil(rig, aggregators, ranks, rate, seconds, late=0):
    """Each aggregator's CPU time for the whole stream, planning included; their peak memory; and the report."""
    service = Service(rig, aggregators=aggregators, collector=False)
    ids = aggregator_ids(service)
    before = [cpu_so_far(pid) for pid in ids]
    generator = start_load(service, f"stencil:{seconds}", ranks=ranks, rate=rate, late=late, shuffled=True).finish()
    cpu = [cpu_so_far(pid) - start for pid, start in zip(ids, before, strict=True)]
    report = exact_report(service, generator)
    memory = sum(peak_mebibytes(pid) for pid in ids)
    stop(service)
    return cpu, memory, report


def speedup(rig):
    runs = {str(count): lambda count=count: max(play_stencil(rig, count, 4096, 20, 15)[0]) for count in (1, 4, 16)}
    busiest = interleaved(3, **runs)
    for count, target in (("4", 0.35), ("16", 0.12)):
        detail = f"{busiest[count]:.2f} against {busiest['1']:.2f} CPU-s"
        yield Figure(f"busiest_of_{count}_vs_one", busiest.ratio(count, "1"), target, detail)


def is_before_excerpt():
    """A job of 65,536 ranks has an excerpt in every 17th period, and then needs most. See agg/excerpt.hpp."""
    return (time.time_ns() >> 32) % 17 == 14


def size(rig):
    def nanoseconds(ranks, rate):
        cpu, _, report = play_stencil(rig, 1, ranks, rate, 8)
        return 1e9 * cpu[0] / report["events"]["analysed"]

    until(is_before_excerpt, seconds=90, pause=0.2)
    _, memory, report = play_stencil(rig, 4, 65536, 1, 20, late=0.4)
    assert report["findings"][0]["causing_ranks"] == [1]
    behind = report["planted"]["seconds_behind"]
    yield Figure(
        "gibibytes_for_65536_ranks", memory / 1024, 2, f"on 4 aggregators, ending {behind:.1f} s after the job"
    )
    service = Service(rig, collector=False)
    gap = longest_gap_in_metrics(
        service, start_load(service, "stencil:12", ranks=65536, rate=0.5, late=0.4, shuffled=True)
    )
    stop(service)
    yield Figure("longest_gap_in_metrics_at_65536", gap, 0.5, "seconds, on one aggregator, with a step every 2 s")
    cost = interleaved(3, small=lambda: nanoseconds(64, 1280), large=lambda: nanoseconds(16384, 4))
    detail = f"{cost['large']:.0f} against {cost['small']:.0f} ns an event"
    yield Figure("event_cost_at_16384_vs_64_ranks", cost.ratio("large", "small"), 2, detail)
