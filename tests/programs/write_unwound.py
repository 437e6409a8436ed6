"""Writes an archive as Score-P does with unwinding. Rank 1 waits 30 ms in each of 10 receives, for `refine`."""

import sys

import otf2
from otf2.enums import GroupType, Paradigm

MILLISECOND = 1_000_000

with otf2.writer.open(sys.argv[1], timer_resolution=1000 * MILLISECOND) as trace:
    define = trace.definitions
    node = define.system_tree_node("node")
    threads = [
        define.location("main", group=define.location_group(f"rank {rank}", system_tree_parent=node)) for rank in (0, 1)
    ]
    define.group("", group_type=GroupType.COMM_LOCATIONS, paradigm=Paradigm.MPI, members=threads)
    members = define.group("all", group_type=GroupType.COMM_GROUP, paradigm=Paradigm.MPI, members=[0, 1])
    world = define.comm("world", group=members)
    timer = define.interrupt_generator("timer", period=1)

    def context(name, parent, paradigm=Paradigm.SAMPLING):
        return define.calling_context(define.region(name, paradigm=paradigm), None, parent)

    main = context("main", None)
    refine, step = context("refine", main), context("step", main)
    calls = [context(name, step, Paradigm.MPI) for name in ("MPI_Send", "MPI_Recv")]
    for rank, thread in enumerate(threads):
        out = trace.event_writer_from_location(thread)
        for start in range(0, 400 * MILLISECOND, 40 * MILLISECOND):
            if rank == 0:
                out.calling_context_sample(start, refine, 2, timer)
            out.calling_context_enter(start + (30 * MILLISECOND if rank == 0 else 0), calls[rank], 2)
            if rank == 0:
                out.mpi_send(start + 30 * MILLISECOND, 1, world, 0, 8)
            else:
                out.mpi_recv(start + 31 * MILLISECOND, 0, world, 0, 8)
            out.calling_context_leave(start + 31 * MILLISECOND, calls[rank])
        out.thread_fork(400 * MILLISECOND, Paradigm.OPENMP, 2)
        out.buffer_flush(400 * MILLISECOND, 400 * MILLISECOND)
