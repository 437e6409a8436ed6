"""Drives the load generator."""

import json

from rig import BIN, until


def start_load(service, *phases, **options):
    flags = [word for name, value in options.items() for word in (f"--{name}", value) if word is not True]
    return service.rig.start([BIN / "load_generator", "--aggregator", service.link, *flags, *phases])


def lines_of(generator, count):
    """Waits until it has printed this many."""
    until(lambda: generator.out.count("\n") >= count or generator.poll() is not None, seconds=240, pause=0.005)
    return [json.loads(line) for line in generator.out.splitlines()]


def exact_report(service, generator, job="synthetic"):
    """The final report, once it is seen to hold exactly what was planted."""
    planted = json.loads(generator.finish().out.splitlines()[-1])
    report = service.web.final_report(job)
    assert report["notes"] == []
    assert report["traffic"]["messages"] == planted["messages"]
    assert abs(report["metrics"]["late_sender"]["total"] - planted["late_sender"]) < 1e-6 < planted["late_sender"]
    return report | {"planted": planted}
