"""Writes an archive as APEX does: the first thread has no events, and two workers run tasks for 100 and 300 ms."""

import sys

import otf2

with otf2.writer.open(sys.argv[1], timer_resolution=1000) as trace:
    define = trace.definitions
    process = define.location_group("process", system_tree_parent=define.system_tree_node("node"))
    task = define.region("task")
    for name, tasks in (("main", 0), ("first worker", 10), ("second worker", 30)):
        out = trace.event_writer_from_location(define.location(name, group=process))
        for start in range(0, 10 * tasks, 10):
            out.enter(start, task)
            out.leave(start + 10, task)
