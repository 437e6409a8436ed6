"""healthy.py NAME: a program in which threads or processes wait for each other, and nothing is to be mended."""

import asyncio
import concurrent.futures
import gc
import http.server
import logging
import logging.handlers
import multiprocessing
import os
import queue
import socket
import subprocess
import sys
import threading
import time
import urllib.request

SECONDS = 2.5
CORES = len(os.sched_getaffinity(0))
PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def crunch(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(2000))


def steps(each):
    return range(int(SECONDS / each))


def in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def together(*functions, kind=threading.Thread):
    workers = [kind(target=function) for function in functions]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def shell(command):
    os.execvp("sh", ["sh", "-c", command])


def drain(items, each=0):
    while items.get() is not None:
        time.sleep(each)


@program
def idle_helpers():
    for _ in range(4):
        in_background(drain, queue.Queue())
    crunch(SECONDS)


@program
def polling_helpers():
    def poll(items):
        while True:
            try:
                items.get(timeout=0.05)
            except queue.Empty:
                continue

    for _ in range(3):
        in_background(poll, queue.Queue())
    crunch(SECONDS)


@program
def heartbeats():
    def beat(each):
        while True:
            time.sleep(each)

    for each in (0.01, 0.1, 1):
        in_background(beat, each)
    crunch(SECONDS)


@program
def logger_thread():
    records = queue.Queue()
    logging.getLogger().addHandler(logging.handlers.QueueHandler(records))
    logging.handlers.QueueListener(records, logging.FileHandler(os.devnull)).start()
    for step in steps(0.01):
        crunch(0.01)
        logging.warning("step %d", step)


@program
def prefetcher_that_keeps_up():
    def prefetch():
        while True:
            time.sleep(0.01)
            batches.put(1)

    batches = queue.Queue(4)
    in_background(prefetch)
    for _ in steps(0.03):
        batches.get()
        crunch(0.03)


@program
def writer_that_keeps_up():
    results = queue.Queue()
    in_background(drain, results, 0.01)
    for step in steps(0.04):
        crunch(0.04)
        results.put(step)


@program
def checkpoints_in_a_pool():
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for _ in steps(0.4):
            crunch(0.4)
            pool.map(time.sleep, [0.01] * 2)


@program
def pool_left_open():
    with multiprocessing.Pool(4) as pool:
        pool.map(time.sleep, [0.1] * 8, 1)
        crunch(SECONDS)


@program
def helper_behind_a_lock():
    stop = threading.Lock()
    stop.acquire()
    in_background(stop.acquire)
    in_background(lambda: stop.acquire())
    crunch(SECONDS)


@program
def monitor_that_shares_a_lock():
    def monitor():
        while True:
            with lock:
                pass
            time.sleep(0.1)

    lock = threading.Lock()
    in_background(monitor)
    for _ in steps(0.2):
        with lock:
            time.sleep(0.2)
        time.sleep(0.001)


@program
def brief_lock():
    def work():
        for _ in steps(0.02):
            time.sleep(0.02)
            with lock:
                counts.append(1)

    lock, counts = threading.Lock(), []
    together(*[work] * 8)


@program
def limited_downloads():
    def download():
        for _ in steps(0.2):
            with limit:
                time.sleep(0.1)

    limit = threading.Semaphore(4)
    together(*[download] * 8)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.03)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@program
def server_at_rest():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Timer(SECONDS, server.shutdown).start()
    server.serve_forever()


@program
def server_with_a_client():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    in_background(server.serve_forever)
    for _ in steps(0.04):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{server.server_port}")


@program
def accepting_for_a_pool():
    def serve():
        while True:
            connection, _ = listener.accept()
            pool.submit(lambda own: (time.sleep(0.08), own.close()), connection)

    listener, pool = socket.create_server(("127.0.0.1", 0)), concurrent.futures.ThreadPoolExecutor(8)
    threading.Timer(SECONDS, os._exit, [0]).start()
    # The clients are no part of the job.
    client = f"import socket, time\nfor _ in range({len(steps(0.06))}): socket.create_connection({listener.getsockname()}); time.sleep(0.05)"
    subprocess.run(["setsid", "--fork", sys.executable, "-c", client], env={"WAITLINE_OFF": "1", "PATH": os.defpath})
    serve()


def pipeline(kind, channel, times):
    def stage(source, each, sink):
        for _ in steps(max(times)):
            source and source.get()
            time.sleep(each)
            sink and sink.put(1)

    queues = [None, *(channel(4) for _ in times[1:]), None]
    together(*(lambda at=at: stage(queues[at], times[at], queues[at + 1]) for at in range(len(times))), kind=kind)


@program
def full_pipeline_of_threads():
    pipeline(threading.Thread, queue.Queue, [0.03, 0.03, 0.03])


@program
def full_pipeline_of_processes():
    pipeline(multiprocessing.Process, multiprocessing.Queue, [0.02, 0.021, 0.019, 0.02])


@program
def pipeline_with_a_light_reader():
    pipeline(threading.Thread, queue.Queue, [0.002, 0.04, 0.037])


@program
def ping_pong():
    def answer():
        while questions.get() is not None:
            time.sleep(0.02)
            answers.put(1)

    questions, answers = queue.Queue(), queue.Queue()
    in_background(answer)
    for _ in steps(0.04):
        time.sleep(0.02)
        questions.put(1)
        answers.get()


@program
def work_queue():
    tasks = queue.Queue(8)
    for _ in range(4):
        in_background(drain, tasks, 0.04)
    for task in steps(0.01):
        tasks.put(task)


@program
def pool_on_all_cores():
    with multiprocessing.Pool(CORES) as pool:
        pool.map(crunch, [SECONDS / 50] * 50 * CORES, 1)


@program
def more_workers_than_cores():
    with concurrent.futures.ProcessPoolExecutor(3 * CORES) as pool:
        list(pool.map(crunch, [SECONDS / 60] * 60 * CORES))


@program
def spawned_pool():
    with multiprocessing.get_context("spawn").Pool(CORES) as pool:
        for _ in pool.imap_unordered(crunch, [SECONDS / 40] * 40 * CORES):
            pass


@program
def workers_that_are_replaced():
    with multiprocessing.Pool(4, maxtasksperchild=2) as pool:
        pool.map(time.sleep, [SECONDS / 10] * 40, 1)


@program
def even_batches():
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for _ in steps(0.2):
            list(pool.map(time.sleep, [0.1] * 8))


@program
def even_barriers():
    def work():
        for _ in steps(0.05):
            time.sleep(0.05)
            barrier.wait()

    barrier = threading.Barrier(4)
    together(*[work] * 4)


@program
def commands_in_threads():
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(subprocess.run, [["sleep", "0.25"]] * 4 * len(steps(0.25))))


@program
def reading_a_command():
    subprocess.run(["sh", "-c", f"for i in $(seq {len(steps(0.1))}); do sleep 0.1; echo; done"], capture_output=True)


def run_tasks(count, step):
    async def task():
        for _ in steps(0.05):
            await step()

    async def main():
        await asyncio.gather(*(task() for _ in range(count)))

    asyncio.run(main())


@program
def many_tasks():
    run_tasks(200, lambda: asyncio.sleep(0.05))


@program
def blocking_calls_in_threads():
    run_tasks(4, lambda: asyncio.to_thread(time.sleep, 0.05))


@program
def one_task_that_blocks():
    async def step():
        time.sleep(0.04)
        await asyncio.sleep(0.01)

    run_tasks(1, step)


@program
def busy_event_loop():
    async def step():
        crunch(0.001)
        await asyncio.sleep(0)

    run_tasks(50, step)


@program
def short_lived_objects():
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        sorted(({"name": str(item), "box": [item]} for item in range(300)), key=str)
    gc.collect()


@program
def even_commands():
    shell(f"yes 0.25 | head -{4 * len(steps(0.25))} | xargs -n 1 -P 4 sleep")


@program
def command_with_a_log():
    shell(f"for i in $(seq {len(steps(0.05))}); do sleep 0.05; echo $i; done | tee /dev/null | cat >/dev/null")


@program
def command_beside_a_brief_one():
    shell(f"sleep 0.3 & {sys.executable} {__file__} heartbeats; wait")


@program
def serial_after_parallel():
    shell(f"sleep 0.3 & sleep 0.3 & wait; sleep {SECONDS}")


if __name__ == "__main__":
    PROGRAMS[sys.argv[1]]() if len(sys.argv) > 1 else print(*PROGRAMS)
