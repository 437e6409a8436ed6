"""pools.py KIND TASKS: a pool of four, whose tasks are even, have a straggler, come slowly, or hold the GIL."""

import concurrent.futures
import multiprocessing
import sys
import threading
import time


def fit(seconds):
    time.sleep(seconds)


def crunch(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


def read_input():
    for _ in range(60):
        time.sleep(0.05)
        yield 0.01


def run_all(kind, function, tasks):
    if kind in ("fork", "spawn"):
        with multiprocessing.get_context(kind).Pool(4) as pool:
            list(pool.imap(function, tasks))
    elif kind in ("processes", "threads"):
        executor = (
            concurrent.futures.ThreadPoolExecutor if kind == "threads" else concurrent.futures.ProcessPoolExecutor
        )
        with executor(4) as pool:
            list(pool.map(function, tasks))
    elif kind == "plain":
        threads = [threading.Thread(target=function, args=[task]) for task in list(tasks)[:4]]
        for step in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                step(thread)
    elif kind == "joblib":
        import joblib

        joblib.Parallel(4)(joblib.delayed(function)(task) for task in tasks)
    elif kind == "dask":
        import dask

        dask.compute(*map(dask.delayed(function), tasks), num_workers=4)
    elif kind == "distributed":
        import distributed

        with distributed.Client(n_workers=2, threads_per_worker=2, dashboard_address=None, host="127.0.0.1") as client:
            client.gather(client.map(function, tasks, pure=False))


TASKS = {
    "even": (fit, [0.5] * 24),
    "straggler": (fit, [0.3, 3, *[0.3] * 6]),
    "busy_straggler": (crunch, [0.05, 3, *[0.05] * 6]),
    "busy": (crunch, [0.4] * 8),
    "slow_input": (fit, read_input()),
}

if __name__ == "__main__":
    run_all(sys.argv[1], *TASKS[sys.argv[2]])
