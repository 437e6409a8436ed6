// What the probe keeps for a watched process, and for each of its threads.
#pragma once

#include <pthread.h>
#include <sys/mman.h>

#include <cstdlib>

#include "collectors/mpi/calls.hpp"
#include "collectors/mpi/communicators.hpp"
#include "collectors/mpi/requests.hpp"
#include "collectors/probe/call_paths.hpp"
#include "core/sequencer.hpp"
#include "wire/ring/writer.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {

/// An array that only ever grows, so that a steady job allocates nothing. It is not on the heap, where a leak checker
/// would find nothing that points to it.
template <class Value>
struct Scratch {
  /// Null when memory runs out.
  Value* reserve(std::size_t count) {
    if (count > capacity) [[unlikely]]
      grow(std::max<std::size_t>(2 * count, 128));
    return values;
  }

  void release() {
    if (values != nullptr) munmap(values, capacity * sizeof(Value));
    *this = {};
  }

  [[gnu::noinline]] void grow(std::size_t count) {
    release();
    void* memory = mmap(nullptr, count * sizeof(Value), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) *this = {static_cast<Value*>(memory), count};
  }

  Value* values;
  std::size_t capacity;
};

/// Lives in zeroed pages of its own.
struct Thread {
  /// Before show_call().
  [[gnu::always_inline]] void show_need(std::uint32_t place, Awaits kind, std::uint64_t channel_or_comm,
                                        std::uint32_t peer_or_sequence) const {
    ring::Awaited& awaited = slot->awaited[place];
    awaited.channel_or_comm.store(channel_or_comm, std::memory_order_release);
    awaited.peer_or_sequence.store(peer_or_sequence, std::memory_order_release);
    awaited.kind.store(kind, std::memory_order_release);
  }

  [[gnu::always_inline]] void show_call(Role role, ring::PathIndex path, Ticks enter, std::uint32_t needs) const {
    ring::ThreadSlot& shown = *slot;
    ring::publish(shown, [&] {
      shown.state.store(ring::ThreadState::kInCall, std::memory_order_release);
      shown.role.store(role, std::memory_order_release);
      shown.path.store(path, std::memory_order_release);
      shown.since.store(enter, std::memory_order_release);
      shown.awaited_count.store(needs, std::memory_order_release);
    });
  }

  [[gnu::always_inline]] void show_return(ring::ThreadState state, Ticks exit, std::uint64_t ticks) {
    ring::ThreadSlot& shown = *slot;
    const std::uint64_t total = ticks_in_mpi += ticks;
    ring::publish(shown, [&] {
      shown.state.store(state, std::memory_order_release);
      shown.since.store(exit, std::memory_order_release);
      shown.ticks_in_mpi.store(total, std::memory_order_release);
    });
  }

  ring::ThreadSlot* slot;
  std::uint8_t index;
  std::uint64_t ticks_in_mpi;
  bool polling;            // `poll_run` is still to be written
  ring::Record poll_run;   // back-to-back polls that found nothing
  ring::Record unwritten;  // takes the records of a dormant probe
  Scratch<Slot> requests;
  Scratch<MPI_Status> statuses;
  Scratch<bool> blocks_with_bytes;
  bool is_freeing;                // a communicator, whose delete callbacks may call MPI
  ring::ThreadSlot unshown_slot;  // for a thread beyond the ring's limit
  PathCache paths;
};

struct Process {
  Process(const Library& loaded, ring::Header& ring_header)
      : library(loaded),
        header(ring_header),
        clock(ring_header.identity.tick_source),
        writer(ring_header, ring_header.identity.records),
        paths(ring_header, lock),
        communicators(library) {}

  [[gnu::noinline]] void flush_polls(Thread& thread) {
    writer.append() = thread.poll_run;
    writer.commit();
    thread.polling = false;
    thread.slot->unreported_since.store(Ticks{}, std::memory_order_release);
  }

  [[gnu::noinline]] void wake() {
    dormant = false;
    writer.interrupt();
    header.woken.store(read_ticks(clock), std::memory_order_release);
  }

  const Library library;
  ring::Header& header;
  const TickSource clock;
  TurnLock lock;  // guards all below
  ring::Writer writer;
  bool dormant = false;  // in its last call
  PathTable paths;
  Communicators communicators;
  Sequencer<Ticks> sequencer;
  Requests requests;
  pthread_key_t thread_exit{};
  std::array<ring::PathIndex, ring::kMaxDepth> regions{};  // those that the main thread is in
  std::uint32_t region_depth = 0;
  bool knows_last_callback = false;  // see finalization.hpp
};

/// Null before Init, after Finalize, in a forked child, and wherever the probe has stepped aside.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): wrappers have no other way to their state
inline constinit std::atomic<Process*> watched_process = nullptr;

struct ThreadLocals {
  Caller outermost;  // of the wrapper that this thread is in; the library's calls to itself are not the program's
  Thread* thread;
};
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadLocals this_thread{};

/// What must be known from before the library's Init.
struct BeforeInit {
  TickSource clock;
  std::uint32_t threads;
  Ticks entered;

  static BeforeInit take();
};

/// Called once Init has succeeded. If the process cannot be watched, it tells the collector why.
void start_watching(Call call, Caller caller, BeforeInit before);
/// In a job that was running before the probe came. Null while another thread is at it, and if it cannot be watched.
Process* start_watching_late();
void mark_region(const char* name);
void note_unload();
bool stop_watching();

/// Null when memory runs out.
Thread* register_thread(Process& process);

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
