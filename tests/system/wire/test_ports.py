"""Collectors and browsers keep dialling a listener that is gone, so no launcher may be handed its port."""

import re
import socket
import subprocess
from pathlib import Path

import pytest

from rig import WAITLINE, Service, Web, free_port, until

LAST_AUTOMATIC = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[1])
pytestmark = pytest.mark.skipif(LAST_AUTOMATIC > 65000, reason="this system leaves too few ports spare")


def ports_of(process):
    """Where the Waitline processes in its session listen."""
    listing = subprocess.check_output(["ss", "--listening", "--tcp", "--numeric", "--processes"], text=True)
    listeners = re.findall(r':(\d+) .*\("waitline",pid=(\d+)', listing)
    members = process.session()
    return {int(port) for port, pid in listeners if int(pid) in members}


def test_further_aggregators_listen_on_spare_ports(rig):
    service = Service(rig, aggregators=3, collector=False)
    given = {int(address.split(":")[1]) for address in (service.link, service.web.address)}
    assert [port > LAST_AUTOMATIC for port in ports_of(service.aggregator) - given] == [True, True]


@pytest.mark.parametrize("taken", [False, True], ids=["any port", "a port that is taken"])
def test_a_run_has_its_link_and_its_page_on_spare_ports(rig, taken):
    listen = Service(rig, collector=False).web.address if taken else "127.0.0.1:0"
    job = rig.start([WAITLINE, "run", "--nodes", "many", "--listen", listen, "--", "sleep", "infinity"])
    until(lambda: "live at" in job.err)
    assert [port > LAST_AUTOMATIC for port in ports_of(job)] == [True, True]


def automatic_port():
    """Any fixed one in the kernel's range may be held by another test's connection."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.parametrize("choose", [free_port, automatic_port], ids=["below the kernel's range", "within it"])
def test_a_collector_never_connects_to_whoever_gets_its_aggregators_port(rig, choose):
    port = choose()
    aggregator = [WAITLINE, "aggregator", "--listen", (web := Web()).address, "--link", port]
    first = rig.start(aggregator)
    # Below the range, a collector insists on an answer by UDP only once it has had one.
    until(lambda: web.text("/healthz"))
    collector = rig.start([WAITLINE, "collector", "--aggregator", port, "--socket", f"waitline-test-{port}"])
    until(lambda: web.series('waitline_collectors{state="answering"}') == 1)
    first.kill_session()
    with socket.create_server(("127.0.0.1", port)) as launcher:
        until(lambda: "no answer" in collector.err)
        launcher.setblocking(False)
        with pytest.raises(BlockingIOError):
            launcher.accept()
    rig.start(aggregator)
    until(lambda: web.series('waitline_collectors{state="answering"}') == 1)
