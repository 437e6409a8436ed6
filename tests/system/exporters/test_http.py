"""The HTTP server, among browsers and clients that are not on its side."""

import contextlib
import re
import signal
import socket
from pathlib import Path

import pytest

from load import start_load
from rig import Service, until


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example:10477"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:9000"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "proxy.example"}, 200),
        ({"Origin": "https://proxy.example"}, 200),
    ],
)
def test_only_the_servers_own_page_may_ask_in_the_users_name(rig, headers, status):
    options = ["--host-names", "proxy.example"] if "proxy" in str(headers) else []
    assert Service(rig, *options, collector=False).web.ask("/api/v1/jobs", headers)[0] == status


@pytest.mark.parametrize("count", [100, 700])
def test_idle_and_dripping_connections_keep_nobody_out(rig, count):
    web = Service(rig, collector=False).web
    with contextlib.ExitStack() as held:
        clients = [held.enter_context(socket.create_connection(web.address.split(":"), 2)) for _ in range(count)]
        for client in clients[::2]:
            with contextlib.suppress(ConnectionError):
                client.sendall(b"GET /metrics HTTP/1.1\r\nHost: loc")
        assert "waitline_jobs" in web.text("/metrics")
        # It did not wait for them to time out.
        clients[-1].setblocking(False)
        with pytest.raises(BlockingIOError):
            clients[-1].recv(1)


@pytest.mark.slow
def test_scrapes_of_many_ended_jobs_take_little_memory(rig):
    service = Service(rig, collector=False)
    for half in ("a", "b"):
        start_load(service, "stencil:0.2", ranks=8, jobs=512, id=half).finish()
        until(lambda: service.web.series('waitline_jobs{state="running"}') == 0, pause=0.3)
    for _ in range(16):
        assert service.web.text("/metrics").count("\nwaitline_job_info") == 1024
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{service.aggregator.pid}/status").read_text())[1]
    assert int(peak) < 100_000


@pytest.mark.parametrize("are_closed", [True, False])
def test_abandoned_scrapes_cost_no_other_request_its_answer(rig, are_closed):
    service = Service(rig, collector=False)
    start_load(service, "stencil:0.1", ranks=8, jobs=64).finish()
    with contextlib.ExitStack() as held:
        # While it is stopped, all arrive together.
        service.aggregator.send_signal(signal.SIGSTOP)
        clients = [held.enter_context(socket.create_connection(service.web.address.split(":"))) for _ in range(100)]
        for client in clients:
            client.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
        if are_closed:
            held.close()
        service.aggregator.send_signal(signal.SIGCONT)
        assert service.web.text("/healthz") == "ok\n"
        assert service.web.text("/metrics").count("\nwaitline_job_info") == 64
        service.aggregator.terminate()
        service.aggregator.finish()
