"""Everyday programs with one planted cause each, made from seeds. With the argument "mended", the cause is gone."""

import random
import subprocess
import sys
import textwrap
from dataclasses import dataclass

NAMES = [
    "decode",
    "resize",
    "fetch",
    "parse",
    "encode",
    "score",
    "align",
    "smooth",
    "upload",
    "lookup",
    "merge",
    "fold",
]

PYTHON = """\
import asyncio, concurrent.futures, gc, multiprocessing, os, queue, subprocess, sys, threading, time
MENDED = "mended" in sys.argv
multiprocessing.set_start_method("fork", force=True)
"""
C = """\
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>
static int mended;
#define BURN(seconds) for (double end = cpu() + (seconds); cpu() < end;) for (volatile int i = 0; i < 50000; i++)
static double cpu(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}
"""


@dataclass
class Program:
    reason: str
    cause: str  # its function, or a part of its command
    files: dict[str, str]
    command: list[str]
    computes: bool = False  # then nothing else may run beside it
    advice: str = ""

    def write(self, folder):
        for name, text in self.files.items():
            (folder / name).write_text(text)
            if name.endswith(".c"):
                subprocess.run(["gcc", "-g", "-O1", "-pthread", name, "-o", name[:-2]], cwd=folder, check=True)

    def is_found_by(self, finding):
        cause = finding["cause"]
        is_named = self.cause in (cause["function"].partition(".<locals>")[0], cause["program"]) or self.cause in (
            cause["command"] or ""
        )
        return finding["reason"] == self.reason and is_named and self.advice in finding["advice"]


def python(reason, cause, *parts, **options):
    source = PYTHON + "\n".join(map(textwrap.dedent, parts))
    return Program(reason, cause, {"job.py": source}, [sys.executable, "job.py"], **options)


def work(name, seconds, computes=False, is_cause=False):
    """A Python function that takes so long."""
    span = f"(0 if MENDED else {seconds:.4f})" if is_cause else f"{seconds:.4f}"
    body = f"end = time.thread_time() + {span}\n    while time.thread_time() < end:\n        sum(range(300))"
    return f"def {name}(*items):\n    {body if computes else f'time.sleep({span})'}\n"


def c_work(name, seconds, computes=False, is_cause=False):
    span = f"(mended ? 0 : {seconds:.4f})" if is_cause else f"{seconds:.4f}"
    return f"__attribute__((noinline)) void {name}(void) {{ {f'BURN({span}) {{}}' if computes else f'usleep({span} * 1e6);'} }}\n"


def bystander(draw):
    """A thread that has nothing to do with the cause, in some of the programs."""
    if draw.random() < 0.6:
        return ""
    return f"""
        def heartbeat():
            while True:
                time.sleep({draw.choice([0.25, 0.5, 1])})
        threading.Thread(target=heartbeat, daemon=True).start()"""


def python_lock(draw, seconds):
    held, other, after = draw.sample(NAMES, 3)
    threads, hold = draw.randint(3, 8), draw.uniform(0.008, 0.06)
    items = int(seconds / hold / threads) * threads
    free = hold * draw.uniform(0.2, 0.45 * (threads - 1))
    split = draw.choice([0, 0.5, 1])
    style = draw.choice(["pool", "threads", "processes"])
    kind = "multiprocessing.Lock" if style == "processes" else draw.choice(["threading.Lock", "threading.RLock"])
    block = draw.choice([f"with lock:\n        {held}()", f"lock.acquire()\n    {held}()\n    lock.release()"])
    start = f"""
        def loop():
            for item in range({items // threads}):
                handle(item)
        workers = [{"multiprocessing.Process" if style == "processes" else "threading.Thread"}(target=loop) for _ in range({threads})]
        for worker in workers: worker.start()
        for worker in workers: worker.join()"""
    if style == "pool":
        start = f"with concurrent.futures.ThreadPoolExecutor({threads}) as pool: list(pool.map(handle, range({items})))"
    functions = work(held, hold, is_cause=True) + work(other, free * split) + work(after, free * (1 - split))
    handle = f"lock = {kind}()\ndef handle(item):\n    {other}()\n    {block}\n    {after}()"
    return python("lock", held, functions, bystander(draw), handle, start)


def mutex(draw, seconds):
    held, other = draw.sample(NAMES, 2)
    held, other = f"{held}_one", f"{other}_one"
    threads, hold, computes = draw.randint(3, 8), draw.uniform(0.002, 0.04), draw.random() < 0.3
    source = C + c_work(held, hold, computes, True) + c_work(other, hold * draw.uniform(0.3, 0.45 * (threads - 1)))
    source += f"""static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        static void* loop(void* nothing) {{
          for (int step = 0; step < {int(seconds / hold / threads)}; step++) {{
            {other}();
            pthread_mutex_lock(&lock);
            {held}();
            pthread_mutex_unlock(&lock);
          }}
          return nothing;
        }}
        int main(int count, char** words) {{
          pthread_t all[{threads}];
          mended = count > 1;
          for (int i = 0; i < {threads}; i++) pthread_create(&all[i], NULL, loop, NULL);
          for (int i = 0; i < {threads}; i++) pthread_join(all[i], NULL);
        }}"""
    return Program("lock", held, {"job.c": source}, ["./job"], computes=computes)


def stage_times(draw, seconds):
    """The number of items, each stage's time for one, and the slowest stage."""
    stages, slowest = draw.randint(2, 4), draw.uniform(0.015, 0.08)
    times = [slowest * draw.uniform(0.12, 0.55) for _ in range(stages)]
    times[slow := draw.randrange(stages)] = slowest
    return int(seconds / slowest), times, slow


def queues(draw, seconds):
    items, times, slow = stage_times(draw, seconds)
    names, computes = draw.sample(NAMES, len(times)), draw.random() < 0.25
    worker, channel = draw.choice(
        [("threading.Thread", f"queue.Queue({draw.choice([0, 2, 8])})"), ("threading.Thread", "queue.SimpleQueue()")]
        * 2
        + [("multiprocessing.Process", f"multiprocessing.Queue({draw.choice([0, 4])})")] * 3
    )
    # Behind a queue without a bound, the stages before the slowest run ahead and end.
    if slow == len(times) - 1 and channel.endswith(("(0)", "()")):
        channel = "queue.Queue(4)" if "Thread" in worker else "multiprocessing.Queue(4)"
    source = f"queues = [{channel} for _ in range({len(times) - 1})]\n"
    for index, (name, span) in enumerate(zip(names, times, strict=True)):
        source += work(name, span, computes and index == slow, index == slow)
        source += f"def stage_{index}():\n    for item in range({items}):\n"
        source += f"        queues[{index - 1}].get()\n" * (index > 0) + f"        {name}()\n"
        source += f"        queues[{index}].put(item)\n" * (index < len(times) - 1)
    start = f"""
        workers = [{worker}(target=globals()[f"stage_{{index}}"]) for index in range({len(times)})]
        for worker in workers: worker.start()
        for worker in workers: worker.join()"""
    return python("slow_stage", names[slow], source, bystander(draw), start, computes=computes)


def slow_producer(draw, seconds):
    make, use = draw.sample(NAMES, 2)
    each, consumers = draw.uniform(0.02, 0.08), draw.randint(2, 6)
    source = f"""
        items = queue.Queue()
        def produce():
            for item in range({int(seconds / each)}):
                {make}()
                items.put(item)
            for _ in range({consumers}): items.put(None)
        def consume():
            while items.get() is not None:
                {use}()
        workers = [threading.Thread(target=one) for one in [produce] + [consume] * {consumers}]
        for worker in workers: worker.start()
        for worker in workers: worker.join()"""
    functions = work(make, each, is_cause=True) + work(use, each * consumers * draw.uniform(0.1, 0.5))
    return python("slow_stage", make, functions, bystander(draw), source)


def conditions(draw, seconds):
    items, times, slow = stage_times(draw, seconds)
    names = [f"{name}_one" for name in draw.sample(NAMES, len(times))]
    source = (
        C
        + """static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        static pthread_cond_t changed[4] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
        static int filled[4];
        static void pass(int queue, int step) {
          pthread_mutex_lock(&lock);
          while (filled[queue] + step < 0 || filled[queue] + step > 3) pthread_cond_wait(&changed[queue], &lock);
          filled[queue] += step;
          pthread_cond_signal(&changed[queue]);
          pthread_mutex_unlock(&lock);
        }\n"""
    )
    for index, (name, span) in enumerate(zip(names, times, strict=True)):
        steps = f"pass({index - 1}, -1);" * (index > 0) + f"{name}();" + f"pass({index}, 1);" * (index < len(times) - 1)
        source += c_work(name, span, is_cause=index == slow)
        source += f"static void* stage_{index}(void* none) {{ for (int i = 0; i < {items}; i++) {{ {steps} }} return none; }}\n"
    starts = "".join(f"pthread_create(&all[{index}], NULL, stage_{index}, NULL);" for index in range(len(times)))
    source += f"""int main(int count, char** words) {{
          pthread_t all[4];
          mended = count > 1;
          {starts}
          for (int i = 0; i < {len(times)}; i++) pthread_join(all[i], NULL);
        }}"""
    return Program("slow_stage", names[slow], {"job.c": source}, ["./job"])


def shell_pipe(draw, seconds):
    items, times, slow = stage_times(draw, seconds)
    names, computes = draw.sample(NAMES, len(times)), draw.random() < 0.3
    files = {}
    for index, (name, span) in enumerate(zip(names, times, strict=True)):
        steps = "fread(block, sizeof block, 1, stdin);" * (index > 0) + "handle();"
        steps += "fwrite(block, sizeof block, 1, stdout); fflush(stdout);" * (index < len(times) - 1)
        files[f"{name}.c"] = (
            C
            + c_work("handle", span, computes and index == slow, index == slow)
            + f"char block[32768];\nint main(int count, char** words) {{ mended = count > 1; for (int i = 0; i < {items}; i++) {{ {steps} }} }}"
        )
    files["job.sh"] = " | ".join(f"./{name} $1" for name in names)
    return Program("slow_stage", names[slow], files, ["sh", "job.sh"], computes=computes)


def advice_on_order(lateness, length):
    """Starting a task first saves at most its lateness. Where that is little, either advice is to split it."""
    return "began with the first" if lateness == 0 else "Start it first" if lateness > length / 8 else "plit it"


def one_long_command(draw, seconds):
    lanes, short = draw.randint(2, 6), draw.uniform(0.2, 0.5)
    spans = [f"{short * draw.uniform(0.9, 1.1):.3f}" for _ in range(lanes * draw.randint(1, 2))]
    long = f"{seconds:.4f}"
    spans[place := draw.randrange(len(spans))] = "$LONG"
    rules = "".join(f"t{index}:\n\tsleep {span.replace('$LONG', '$(LONG)')}\n" for index, span in enumerate(spans))
    files = {"Makefile": f"all: {' '.join(f't{index}' for index in range(len(spans)))}\n{rules}"}
    runners = [f"make -s -j{lanes}", f"echo {' '.join(spans)} | xargs -n 1 -P {lanes} sleep"]
    if len(spans) == lanes:
        runners.append(f"for span in {' '.join(spans)}; do sleep $span & done; wait")
    files["job.sh"] = f'export LONG={long}; [ -z "$1" ] || LONG={short:.3f}\n{draw.choice(runners)}'
    advice = advice_on_order(place // lanes * short, seconds)
    return Program("uneven_workers", f"sleep {long}", files, ["sh", "job.sh"], advice=advice)


def pool_of(draw, workers):
    return draw.choice(
        [
            f"with multiprocessing.Pool({workers}) as pool: pool.map(task, tasks, 1)",
            f"with concurrent.futures.ProcessPoolExecutor({workers}) as pool: list(pool.map(task, tasks))",
            f"with concurrent.futures.ThreadPoolExecutor({workers}) as pool: list(pool.map(task, tasks))",
        ]
    )


def straggler(draw, seconds):
    extra, usual = draw.sample(NAMES, 2)
    workers, short = draw.randint(2, 6), draw.uniform(0.15, 0.4)
    tasks = workers * draw.randint(1, 3)
    place = draw.randrange(tasks)
    functions = work(extra, seconds, is_cause=True) + work(usual, short)
    task = f"def task(item):\n    {usual}()\n    if item == {place}: {extra}()\ntasks = range({tasks})"
    advice = advice_on_order(place // workers * short, seconds)
    return python("uneven_workers", extra, functions, bystander(draw), task, pool_of(draw, workers), advice=advice)


def last_round(draw, seconds):
    name, workers = draw.choice(NAMES), draw.randint(3, 6)
    tasks = workers + draw.randint(1, workers // 2)
    start = f"task, tasks = {name}, range({tasks})\n" + pool_of(draw, f"{tasks} if MENDED else {workers}")
    return python("uneven_workers", name, work(name, seconds / 2), start, advice=f"Use {tasks} workers")


def serial_between_pools(draw, seconds):
    serial, name = draw.sample(NAMES, 2)
    rounds, workers, computes = draw.randint(4, 10), draw.randint(2, 6), draw.random() < 0.3
    share = draw.uniform(0.45, 0.8)
    functions = work(serial, seconds * share / rounds, computes, True) + work(name, seconds * (1 - share) / rounds)
    steps = [f"{serial}()", pool_of(draw, workers)]
    draw.shuffle(steps)
    loop = f"task, tasks = {name}, range({workers})\nfor _ in range({rounds}):\n    {steps[0]}\n    {steps[1]}"
    return python("unfed_workers", serial, functions, bystander(draw), loop, computes=computes)


def blocked_loop(draw, seconds):
    name, tasks, steps = draw.choice(NAMES), draw.randint(8, 40), draw.randint(1, 4)
    each = seconds / tasks / steps
    computes = each > 0.08 and draw.random() < 0.5
    source = f"""
        async def handle():
            for _ in range({steps}):
                await asyncio.sleep({each * draw.uniform(1, tasks / 5):.4f})
                {name}()
        async def main():
            await asyncio.gather(*(handle() for _ in range({tasks})))
        asyncio.run(main())"""
    return python("blocked_loop", name, work(name, each, computes, True), bystander(draw), source, computes=computes)


def garbage(draw, seconds):
    name = draw.choice(NAMES)
    record = draw.choice(['{"tags": [item], "box": [item, item]}', "[[item], [item]]", "([item], {item: []})"])
    source = f"""
        gc.disable() if MENDED else gc.set_threshold({draw.randint(300, 900)}, {draw.randint(1, 4)}, {draw.randint(1, 3)})
        def {name}():
            records = []
            for item in range({draw.randint(100_000, 200_000)}):
                records.append({record})
        for _ in range({round(2 * seconds)}):
            {name}()"""
    return python("garbage_collection", name, source, computes=True)


def neighbour(draw, seconds):
    """The neighbour is nobody's child, and has none of the job's environment."""
    name, hogs = draw.choice(NAMES), draw.randint(1, 2)
    source = (
        C
        + "int main(int count, char** words) { for (int parent = atoi(words[1]); kill(parent, 0) == 0;) BURN(0.01) {} }"
    )
    program = python(
        "off_cpu",
        "hog",
        work(name, seconds / (hogs + 1), True),
        f"""
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        for _ in range(0 if MENDED else {hogs}):
            subprocess.Popen(["setsid", "--fork", "./hog", str(os.getpid())], env={{"WAITLINE_OFF": "1"}}).wait()
        {name}()""",
        computes=True,
    )
    program.files["hog.c"] = "#include <signal.h>\n#include <stdlib.h>\n" + source
    program.cause, program.advice = name, "End or move those processes"
    return program


def loader(draw, seconds):
    name, each, workers = draw.choice(NAMES), draw.uniform(0.002, 0.01), draw.choice([0, 0, 1, 1, 2])
    batch = draw.choice([8, 16, 32])
    period = each * batch / max(workers, 1)
    source = f"""
        import torch
        class Samples(torch.utils.data.Dataset):
            def __len__(self):
                return {batch * int(seconds / period)}
            def __getitem__(self, index):
                {name}()
                return index
        for batch in torch.utils.data.DataLoader(Samples(), batch_size={batch}, num_workers={workers}):
            time.sleep({period * draw.uniform(0.1, 0.5):.4f})"""
    return python("starved", name, work(name, each, is_cause=True), source, computes=True, advice="num_workers=")


KINDS = {
    make.__name__: make
    for make in (
        python_lock,
        mutex,
        queues,
        slow_producer,
        conditions,
        shell_pipe,
        one_long_command,
        straggler,
        last_round,
        serial_between_pools,
        blocked_loop,
        garbage,
        neighbour,
        loader,
    )
}


def generate(kind, seed, seconds=None):
    draw = random.Random(f"{kind} {seed}")
    return KINDS[kind](draw, seconds or draw.uniform(2.5, 4))
