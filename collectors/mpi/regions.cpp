// The other side of include/waitline.h.
#include "collectors/mpi/process.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {

void mark_region(const char* name) {
  Process* process = watched_process.load(std::memory_order_acquire);
  Thread* thread = this_thread.thread;
  // A callback that runs within an MPI call is part of that call.
  if (process == nullptr || thread == nullptr || thread->index != 0 || this_thread.outermost.stack != nullptr) return;
  if (name == nullptr && process->region_depth == 0) return;

  const auto innermost = [&] {
    return process->region_depth == 0 ? PathTable::kNoRegion
                                      : process->regions[std::min(process->region_depth, ring::kMaxDepth) - 1];
  };
  process->lock.lock();
  if (name == nullptr) {
    --process->region_depth;
  } else {
    if (process->region_depth < ring::kMaxDepth)
      process->regions[process->region_depth] = process->paths.intern_region(innermost(), name);
    ++process->region_depth;
  }
  if (process->dormant) return process->lock.unlock();
  if (thread->polling) process->flush_polls(*thread);
  const Ticks now = process->lock.stamp(process->clock);
  process->writer.append() = {now, now, innermost(), EventKind::kRegion};
  process->writer.commit((name != nullptr ? kEnters : 0) | (process->requests.any_active() ? kRequestsOpen : 0));
  process->lock.unlock();
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
