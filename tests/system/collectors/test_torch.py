"""The ranks of torchrun, with Gloo on the CPU."""

import pytest

from rig import LIBRARIES, ROOT, Service, free_port, line_of, until

pytestmark = pytest.mark.slow
SOURCE = "programs/training.py"


def torchrun(kind, *options, port=None):
    meeting = ["--master-addr", "127.0.0.1", "--master-port", port or free_port()]
    return [
        LIBRARIES / "torch/bin/torchrun",
        *meeting,
        *(options or ["--nproc-per-node", 2]),
        ROOT / "tests" / SOURCE,
        kind,
    ]


def final_report(rig, command):
    """Gloo's threads race with the interpreter's end, so PyTorch sometimes aborts as it exits."""
    rig.start_watch(command).finish(None)
    return rig.report()


@pytest.mark.parametrize(
    ("kind", "reason", "function", "lost"),
    [("loader", "blocked", "decode_image", 6), ("loop", "more_work", "augment", 6)],
)
def test_the_rank_that_others_wait_for_is_named_with_its_code(rig, kind, reason, function, lost):
    [finding] = final_report(rig, torchrun(kind))["findings"]
    assert (finding["reason"], finding["cause"]["function"], finding["causing_ranks"]) == (reason, function, [1])
    assert (finding["where"]["line"], finding["seconds"]) == (
        line_of(SOURCE, ".backward()"),
        pytest.approx(lost, rel=0.2),
    )


def test_even_ranks_get_no_finding(rig):
    report = final_report(rig, torchrun("even"))
    assert (report["job"]["ranks_seen"], report["findings"], list(rig.folder.glob("report-*"))) == (2, [], [])


def test_a_hang_shows_where_each_rank_stands(rig):
    job = rig.start_watch(torchrun("hang"), "--stall-after", 3)
    # The ranks have sessions of their own, so only their launcher ends them.
    rig.clients.callback(lambda: job.terminate() or job.finish(None))
    stall = rig.web.finding_when(lambda finding: finding["reason"] == "stall")
    assert (stall["causing_ranks"], stall["cause"]["function"]) == ([1], "augment")
    assert [(call["ranks"], call["call"], call["where"]["line"]) for call in stall["calls"]] == [
        ([0], "barrier", line_of(SOURCE, ".barrier()"))
    ]
    assert len(rig.web.report()["findings"]) == 1


def test_ranks_under_two_collectors_are_one_job(rig):
    service, port = Service(rig), free_port()
    service.start_collector(f"{service.socket}-b", "--node", "b")
    for node, socket in enumerate((service.socket, f"{service.socket}-b")):
        service.start_job(torchrun("loop", "--nnodes", 2, "--node-rank", node, port=port), WAITLINE_SOCKET=socket)
    until(service.web.jobs)
    report = service.web.final_report()
    assert (len(service.web.jobs()), len(report["nodes"]), report["notes"]) == (1, 2, [])
    assert (report["findings"][0]["causing_ranks"], report["findings"][0]["cause"]["function"]) == ([1], "augment")
