"""standstill.py KIND: a program that waits for ever, for a killed worker or for threads that wait for each other."""

import multiprocessing
import os
import signal
import sys
import threading
import time


def kill_self(_held):
    os.kill(os.getpid(), signal.SIGKILL)


def work(task):
    span = 0.2
    if task == 3:
        # A process that is killed for its memory takes a while to end, and has no stack meanwhile.
        threading.Timer(0.5, kill_self, [b"x" * (400 << 20)]).start()
        span = 60
    time.sleep(span)


def killed_worker():
    with multiprocessing.Pool(2) as pool:
        pool.map(work, range(6), 1)


def transfer(first, second, both_hold_one):
    with first:
        both_hold_one.wait()
        with second:
            pass


def crossed_locks():
    locks, barrier = [threading.Lock(), threading.Lock()], threading.Barrier(2)
    threads = [threading.Thread(target=transfer, args=[*order, barrier]) for order in (locks, locks[::-1])]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
