#include "collectors/mpi/process.hpp"

#include <sys/stat.h>

#include <bit>
#include <cstdio>
#include <new>

#include "collectors/mpi/finalization.hpp"
#include "collectors/mpi/job_identity.hpp"
#include "collectors/mpi/ring_setup.hpp"
#include "collectors/openmp/team.hpp"
#include "os/thread_id.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
constinit std::atomic<bool> has_tried_to_start = false;

std::uint32_t ring_records() {
  const char* text = std::getenv("WAITLINE_RING_RECORDS");
  const std::uint64_t wanted = text == nullptr ? 0 : std::strtoull(text, nullptr, 10);
  if (wanted == 0) return ring::kDefaultRecords;
  return std::bit_ceil(
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(wanted, ring::kMinRecords, ring::kMaxRecords)));
}

void retire_thread(void* data) {
  auto* thread = static_cast<Thread*>(data);
  Process* process = watched_process.load(std::memory_order_acquire);
  // Another thread may be in MPI now, so only this thread's own state is touched.
  if (process == nullptr || thread->index == 0) return;
  this_thread.thread = nullptr;
  thread->slot->unreported_since.store(Ticks{}, std::memory_order_release);
  thread->slot->state.store(ring::ThreadState::kUnused, std::memory_order_release);
  thread->requests.release();
  thread->statuses.release();
  thread->blocks_with_bytes.release();
  munmap(thread, sizeof(Thread));
}

void record_init(Process& process, Thread& thread, Call call, Caller caller) {
  ring::Identity& identity = process.header.identity;
  // Finding a path takes the loader's lock.
  const ring::PathIndex path =
      collector_listens() ? thread.paths.find(call, caller, process.paths, process.clock) : ring::PathIndex{raw(call)};
  identity.init_exit = read_ticks(process.clock);
  ring::Record& record = process.writer.append();
  record = {identity.init_enter, identity.init_exit, path, EventKind::kCollective, Role::kInit};
  record.collective = {{}, kInitComm, 0, identity.ranks, CommRank{raw(identity.rank)}, {}};
  process.writer.commit();
  thread.slot->path.store(path, std::memory_order_release);
  thread.slot->since.store(identity.init_exit, std::memory_order_release);
}

ring::Header* create_ring(FileDescriptor& file) {
  ring::Header* header = create_within_limit(ring_records(), file);
  if (header == nullptr) return nullptr;
  for (std::size_t call = 0; call < kProfilingNames.size(); ++call) {
    std::snprintf(header->call_names[call].data(), header->call_names[call].size(), "%s",
                  name_of(static_cast<Call>(call)));
  }
  return header;
}

/// Each thread adds a link to this folder.
std::uint32_t count_threads() {
  struct stat folder{};
  return stat("/proc/self/task", &folder) == 0 ? static_cast<std::uint32_t>(folder.st_nlink) - 2 : 0;
}

}  // namespace

BeforeInit BeforeInit::take() {
  const TickSource clock = choose_clock();
  return {clock, count_threads(), read_ticks(clock)};
}

Thread* register_thread(Process& process) {
  void* memory = mmap(nullptr, sizeof(Thread), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  auto* thread = static_cast<Thread*>(memory);
  thread->slot = &thread->unshown_slot;
  thread->index = ring::kMaxThreads - 1;
  if (process.header.thread_count.load() > 0) process.lock.share();
  process.lock.lock();
  for (std::uint32_t index = 0; index < ring::kMaxThreads - 1; ++index) {
    ring::ThreadSlot& slot = process.header.threads[index];
    if (slot.state.load(std::memory_order_acquire) != ring::ThreadState::kUnused) continue;
    slot.thread_id.store(own_thread_id(), std::memory_order_release);
    slot.state.store(ring::ThreadState::kOutside, std::memory_order_release);
    if (index >= process.header.thread_count.load()) process.header.thread_count.store(index + 1);
    thread->slot = &slot;
    thread->index = static_cast<std::uint8_t>(index);
    break;
  }
  process.lock.unlock();
  pthread_setspecific(process.thread_exit, thread);
  return this_thread.thread = thread;
}

namespace {

Process* fail(const char* reason, const char* detail) {
  step_aside(reason, detail);
  return nullptr;
}

Process* create_process(const Library& library, const BeforeInit& before, FileDescriptor& file) {
  ring::Header* header = create_ring(file);
  if (header == nullptr) return fail("the shared memory for its events could not be made", std::strerror(errno));

  int rank = 0;
  int size = 0;
  int threading = MPI_THREAD_MULTIPLE;
  library.comm_rank(library.world, &rank);
  library.comm_size(library.world, &size);
  library.query_thread(&threading);
  ring::Identity& identity = header->identity;
  identity.rank = WorldRank{static_cast<std::uint32_t>(rank)};
  identity.ranks = static_cast<std::uint32_t>(size);
  identity.tick_source = before.clock;
  identity.init_enter = before.entered;
  identity.any_thread_may_call = threading >= MPI_THREAD_SERIALIZED;
  identity.library_threads = std::max(count_threads(), before.threads) - before.threads;
  identity.init_exit = before.entered;
  identity.injected = is_injected;
  std::snprintf(identity.socket.data(), identity.socket.size(), "%s", identity.injected ? "" : socket_name());
  identify_job(identity);

  // It is never destroyed: other threads may be in a wrapper while the process exits.
  alignas(Process) static std::array<std::byte, sizeof(Process)> storage;
  auto* process = new (storage.data()) Process(library, *header);
  if (identity.any_thread_may_call) process->lock.enable();
  Thread* thread = pthread_key_create(&process->thread_exit, retire_thread) == 0 ? register_thread(*process) : nullptr;
  if (thread == nullptr) return fail("its thread could not be registered", std::strerror(errno));
  pthread_atfork(nullptr, nullptr, [] { watched_process.store(nullptr); });
  return process;
}

}  // namespace

void start_watching(Call call, Caller caller, BeforeInit before) {
  Library library;
  if (!library.load()) return step_aside("its MPI library lacks functions of MPI 3", "it is too old");
  // Another tool's MPI_Init may succeed without calling the library's.
  if (int initialised = 0; library.initialized(&initialised) != MPI_SUCCESS || initialised == 0) return;
  if (has_tried_to_start.exchange(true)) return;
  // Messages through them would pass unseen.
  if (MPI_VERSION < 4 && find_in_library("PMPI_Send_c") != nullptr)
    return step_aside("its MPI library has large-count calls", "build Waitline with that library's mpi.h");
  FileDescriptor file;
  Process* process = create_process(library, before, file);
  if (process == nullptr) return;
  process->knows_last_callback = add_last_callback(library);
  record_init(*process, *this_thread.thread, call, caller);
  offer_to_collector(process->header, file);
  openmp::watch(process->header);
  process->dormant = !process->header.listening.load();
  watched_process.store(process, std::memory_order_release);
}

void note_unload() {
  if (Process* process = watched_process.load(std::memory_order_acquire)) process->paths.note_unload(process->clock);
}

bool stop_watching() {
  watched_process.store(nullptr);
  return has_tried_to_start.load();
}

Process* start_watching_late() {
  if (has_tried_to_start.exchange(true)) return nullptr;
  Library library;
  int initialised = 0;
  int finalised = 0;
  if (!library.load() || library.initialized(&initialised) != MPI_SUCCESS ||
      library.finalized(&finalised) != MPI_SUCCESS)
    return nullptr;
  FileDescriptor file;
  Process* process = initialised != 0 && finalised == 0 ? create_process(library, BeforeInit::take(), file) : nullptr;
  if (process == nullptr) return nullptr;
  process->dormant = true;
  __atomic_store_n(&process->header.identity.owner, getpid(), __ATOMIC_RELEASE);
  file.release();
  openmp::watch(process->header);
  watched_process.store(process, std::memory_order_release);
  return process;
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
