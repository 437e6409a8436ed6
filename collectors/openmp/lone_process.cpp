#include "collectors/openmp/lone_process.hpp"

#include "collectors/mpi/front/watched_library.hpp"
#include "collectors/mpi/job_identity.hpp"
#include "collectors/mpi/ring_setup.hpp"
#include "os/thread_id.hpp"

namespace waitline::probe::openmp {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
constinit std::atomic<ring::Header*> lone_ring = nullptr;

bool has_loaded_mpi() {
  bool found = false;
  AllObjects::with_lock([&](const AllObjects& objects) { found = objects.find(kMarkOfMpi) != nullptr; });
  return found;
}

ring::Header* start() {
  FileDescriptor file;
  ring::Header* header =
      is_watched_without_mpi() && !has_loaded_mpi() ? create_within_limit(ring::kMinRecords, file) : nullptr;
  if (header == nullptr) return nullptr;
  ring::Identity& shown = header->identity;
  shown.ranks = 1;
  identify_job(shown);
  shown.tick_source = choose_clock();
  shown.init_enter = shown.init_exit = read_ticks(shown.tick_source);
  shown.kind = JobKind::kProgram;
  std::snprintf(shown.socket.data(), shown.socket.size(), "%s", socket_name());
  header->threads[0].thread_id.store(own_thread_id());
  header->threads[0].since.store(shown.init_exit);
  header->threads[0].state.store(ring::ThreadState::kOutside);
  header->thread_count.store(1);
  offer_to_collector(*header, file);
  lone_ring.store(header);
  return header;
}

[[gnu::destructor]] void end_at_exit() {
  // A forked child shares the ring.
  if (ring::Header* header = lone_ring.load(); header != nullptr && header->identity.owner == getpid())
    end_lone_process(*header);
}

}  // namespace

bool may_use_mpi() {
  if (find_first_at_startup(kMarkOfMpi)) return true;
  ring::Identity identity{.ranks = 1};
  identify_job(identity);
  // A launcher's process may load MPI later, as Python does. Slurm also starts programs that never will.
  return identity.launcher != Launcher::kNone &&
         (identity.launcher != Launcher::kSlurm || find_first_at_startup("Py_Initialize"));
}

bool is_watched_without_mpi() { return !is_switched_off() && !may_use_mpi() && collector_listens(); }

ring::Header* start_lone_process() {
  static constinit std::atomic<bool> tried = false;
  if (tried.load(std::memory_order_relaxed) || tried.exchange(true)) return nullptr;
  const int error = errno;
  ring::Header* header = start();
  errno = error;
  return header;
}

void end_lone_process(ring::Header& header) {
  if (header.finalize_enter.load() == Ticks{}) header.finalize_enter.store(read_ticks(header.identity.tick_source));
}

}  // namespace waitline::probe::openmp
