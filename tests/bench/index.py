"""How soon the rankings and the list answer with a million jobs, and the server among abandoned scrapes."""

import contextlib
import random
import socket
import sqlite3
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

from load import start_load
from measure import Figure
from rig import Service, until
from stored_jobs import DAY

JOBS = 1_000_000
SORTS = "id name program user state ended_at elapsed_seconds cores efficiency lost_core_seconds reason cause"


def rows():
    """Two years of 500 users, of whom the first has half of the jobs. A job has 7 of 2,000 nodes on average."""
    draw, first = random.Random(1), time.time() - 729 * DAY
    for number in range(JOBS):
        ended, length = first + number * 728 * DAY / JOBS, draw.expovariate(1 / 3600)
        owner = 0 if number % 2 else draw.randrange(500)
        user, account, program, name = (
            f"user{owner}",
            f"account{owner % 60}",
            f"code{draw.randrange(3000)}",
            f"run-{number}",
        )
        nodes, lowest = 1 << int(draw.random() ** 1.5 * 6), draw.randrange(2000)
        saving = length * draw.random() / 2 if draw.random() < 0.6 else 0
        reason, cause = ("more_work", f"step_of_{program} (solver.c:{draw.randrange(9)})") if saving else ("", "")
        cores, task = 64 * nodes, f"{number - number % 100}_{number % 100}" if owner == 0 else ""
        words = " ".join([f"{number}.0", task, user, account, "batch", name, program, "finished", reason, cause])
        yield (
            *(int(1e6 * ended), saving * cores, length * cores, user, account, program, f"{number}.0", name, "batch"),
            *(str(number), task, 0, "finished", ended - length, length, cores, cores, cores, 1 - saving / length),
            *(saving, reason, cause, words.replace("_", " "), f"{user}/{number}.0~{task}~{number:016x}-2000"),
            f"1000\t{cause}\n" if saving else "",
            "".join(f"64\tnode{(lowest + node) % 2000:04}\n" for node in range(nodes)),
        )


def seconds_of(web, path):
    began = time.monotonic()
    web.text(path)
    return time.monotonic() - began


def seconds_for(web, route, **fields):
    return statistics.median(seconds_of(web, f"/api/v1/{route}?{urlencode(fields)}") for _ in range(3))


def slowest(name, times):
    worst = max(times, key=times.get)
    return Figure(
        name, times[worst], 1, f"{worst}; the median of {len(times)} is {statistics.median(times.values()):.2f}"
    )


def million_jobs(rig):
    Service(rig, "--state", "state", collector=False).aggregator.kill_session()
    with contextlib.closing(sqlite3.connect(file := rig.folder / "state/jobs.sqlite")) as database, database:
        database.execute("PRAGMA cache_size = -500000")
        database.executemany(f"INSERT INTO jobs VALUES ({', '.join('?' * 26)})", rows())
    web = Service(rig, "--state", "state", collector=False).web
    assert web.json("/api/v1/waste?by=user")["total"]["jobs"] == JOBS

    rankings = {
        f"by {by} {whose}": seconds_for(web, "waste", by=by, **whose)
        for by in ("job", "user", "account", "program", "cause", "node")
        for whose in ({}, {"user": "user0"})
    }
    yield slowest("seconds_for_ranking", rankings)
    questions = [{"sort": sort, "order": order} for sort in SORTS.split() for order in ("asc", "desc")]
    questions += [{"search": words} for words in ("4711", "4700_3", "4700", "code7 user3", "nowhere", "99999999")]
    questions += [{"user": "user0", "sort": "name"}, {"node": "node0007", "sort": "lost_core_seconds"}]
    questions += [{"after": f"[0,{int(1e6 * (time.time() - 700 * DAY))}]", "sort": "lost_core_seconds"}]
    pages = {str(fields): seconds_for(web, "list", **fields) for fields in questions}
    yield slowest("seconds_for_page_of_list", pages)
    yield Figure("index_bytes_for_job", file.stat().st_size / JOBS, 1000, "with its indexes")


def abandoned_scrapes(rig):
    service = Service(rig, collector=False)
    for half in ("a", "b"):
        start_load(service, "stencil:0.2", ranks=8, jobs=512, id=half).finish()
        until(lambda: service.web.series('waitline_jobs{state="running"}') == 0, pause=0.3)
    with contextlib.ExitStack() as held:
        for _ in range(250):
            client = held.enter_context(socket.create_connection(service.web.address.split(":")))
            client.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
        with ThreadPoolExecutor() as pool:
            scrape = pool.submit(seconds_of, service.web, "/metrics")
            checks = [seconds_of(service.web, "/healthz")]
            while not scrape.done():
                checks.append(seconds_of(service.web, "/healthz"))
                time.sleep(0.02)
    detail = "behind 250 abandoned scrapes of 1,024 ended jobs"
    yield Figure("seconds_for_health_check", max(checks), 1, f"the slowest of {len(checks)}, {detail}")
    yield Figure("seconds_for_scrape", scrape.result(), 2, detail)
