#include "collectors/openmp/team.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>

#include "collectors/openmp/lone_process.hpp"
#include "os/thread_id.hpp"
#include "wire/ring/writer.hpp"

namespace waitline::probe::openmp {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
/// Taking a free lock is quicker than this.
constexpr std::uint64_t kLeastLockWait = 1500;
constexpr std::uint32_t kPlacesTried = 16;

struct Arrival {
  std::uint64_t barrier;  // its number, which a cancelled region's threads need not agree on
  std::uint64_t time;
  std::uint64_t for_locks;  // waited since the barrier before
};

/// Only the main thread writes it, while no other of its team runs.
struct alignas(64) Region {
  ring::Header* header;
  TickSource clock;
  std::uint32_t number;
  std::uintptr_t address;
};

/// The main thread reads a barrier's arrivals when the others may be at the next one, but not beyond.
struct alignas(64) Arrivals {
  std::array<Arrival, 2> by_parity;
};

struct State {
  std::atomic<ring::Header*> header;
  std::atomic<pthread_t> main_thread;
  std::atomic<std::uint8_t> gaps;
  Region region;
  std::atomic<bool> has_tasks;
  std::uint32_t threads;
  std::uint64_t in_mpi;  // by the last barrier
  std::array<Arrivals, ring::kMaxTeam> arrivals;
};

struct Member {
  bool is_in_region;
  std::uint8_t index;
  std::uint16_t nesting;
  std::int32_t thread_id;
  std::uint64_t barrier;
  std::uint64_t for_locks;
  Ticks asked;
  ring::Construct* holds;       // a lock that it had to wait for
  bool has_ended_dynamic_loop;  // these two are since the barrier before
  bool has_run_in_order;

  [[nodiscard]] bool counts() const { return is_in_region && nesting == 0; }
};

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): wrappers have no other way to their state
constinit State state{};
[[gnu::tls_model("initial-exec")]] constinit thread_local Member member{};
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

Ticks now() { return read_ticks(state.region.clock); }
std::uint64_t ticks_in_mpi() { return state.region.header->threads[0].ticks_in_mpi.load(kRelaxed); }

/// For a sum that only one thread writes.
void raise(std::atomic<std::uint64_t>& sum, std::uint64_t more) {
  sum.store(sum.load(kRelaxed) + more, std::memory_order_release);
}

ring::Construct& construct_at(std::uint64_t address, ring::ConstructKind kind) {
  auto& constructs = state.region.header->team.constructs;
  const auto first = static_cast<std::uint32_t>(address * 0x9e3779b97f4a7c15ULL >> 40U);
  for (std::uint32_t step = 0; step < kPlacesTried && address != 0; ++step) {
    ring::Construct& construct = constructs[2 + (first + step) % (constructs.size() - 2)];
    std::uint64_t known = construct.address.load(kRelaxed);
    if (known == 0 && construct.address.compare_exchange_strong(known, address)) construct.kind.store(kind);
    if (known == 0 || known == address) return construct;
  }
  ring::Construct& other = constructs[kind <= ring::ConstructKind::kBarrier ? 0 : 1];
  other.kind.store(std::clamp(kind, ring::ConstructKind::kBarrier, ring::ConstructKind::kCritical));
  return other;
}

ring::Header* header_for_region() {
  if (state.header.load(std::memory_order_acquire) == nullptr) {
    if (ring::Header* header = start_lone_process()) watch(*header);
  }
  ring::Header* header = state.header.load(std::memory_order_acquire);
  if (header == nullptr || header->finalize_enter.load(kRelaxed) != Ticks{} || !header->listening.load(kRelaxed))
    return nullptr;
  if (pthread_equal(pthread_self(), state.main_thread.load(kRelaxed)) != 0) return header;
  note_gap(ring::kHasOtherTeams);
  return nullptr;
}

}  // namespace

void watch(ring::Header& header) {
  if (ring::Header* lone = state.header.load()) {
    end_lone_process(*lone);
  } else {
    pthread_atfork(nullptr, nullptr, [] {
      state.header.store(nullptr);
      member = {};
    });
  }
  header.team.gaps.store(state.gaps.load());
  state.main_thread.store(pthread_self());
  state.header.store(&header);
}

void note_gap(ring::TeamGap gap) {
  if ((state.gaps.load(kRelaxed) & gap) != 0) return;
  state.gaps.fetch_or(gap);
  if (ring::Header* header = state.header.load()) header->team.gaps.fetch_or(gap);
}

void note_late_library() {
  if (ring::Header* header = state.header.load()) ++header->team.late_libraries;
}

bool begin_region(std::uintptr_t address, std::uint32_t threads) {
  if (member.is_in_region) {
    ++member.nesting;
    if (threads > 1) note_gap(ring::kHasNestedTeams);
    return false;
  }
  if (threads > ring::kMaxTeam) note_gap(ring::kHasOtherTeams);
  ring::Header* header = threads > 1 && threads <= ring::kMaxTeam ? header_for_region() : nullptr;
  if (header == nullptr) return false;
  state.region = {header, header->identity.tick_source, state.region.number + 1, address};
  state.has_tasks.store(false, kRelaxed);
  state.threads = 1;
  state.in_mpi = ticks_in_mpi();
  ring::Team& team = header->team;
  ring::publish(team, [&] {
    team.open_since.store(now(), std::memory_order_release);
    team.in_mpi_before_open.store(state.in_mpi, std::memory_order_release);
  });
  return true;
}

void end_region(bool is_watched) {
  if (!is_watched) {
    if (member.nesting > 0) --member.nesting;
    return;
  }
  leave();
  ring::Team& team = state.region.header->team;
  const std::uint64_t all = raw(now()) - raw(team.open_since.load(kRelaxed));
  const std::uint64_t length = all - std::min(all, ticks_in_mpi() - team.in_mpi_before_open.load(kRelaxed));
  ring::publish(team, [&] {
    raise(team.in_regions, length);
    raise(team.in_regions_by_threads, length * state.threads);
    raise(team.in_regions_by_size[state.threads], length);
    team.open_since.store(Ticks{}, std::memory_order_release);
  });
}

std::uintptr_t region_address() { return state.region.address; }

bool is_in_region() { return member.is_in_region; }
bool leads_region() { return member.counts() && member.index == 0; }

void join(std::uint32_t index, std::uint32_t threads) {
  if (threads > ring::kMaxTeam || index >= threads) return leave();
  member = {true, static_cast<std::uint8_t>(index), 0, member.thread_id != 0 ? member.thread_id : own_thread_id(),
            std::uint64_t{state.region.number} << 32U};
  ring::Team& team = state.region.header->team;
  if (team.thread_ids[index].load(kRelaxed) != member.thread_id) team.thread_ids[index].store(member.thread_id);
  if (index > 0) return;
  state.threads = threads;
  if (threads != team.threads.load(kRelaxed)) team.threads.store(threads);
}

void leave() { member.is_in_region = false; }

void reach_barrier() {
  if (!member.counts()) return;
  std::uint64_t time = raw(now());
  // The others' wait for the main thread's MPI calls is time in MPI.
  if (member.index == 0) time -= ticks_in_mpi() - std::exchange(state.in_mpi, ticks_in_mpi());
  ++member.barrier;
  state.arrivals[member.index].by_parity[member.barrier % 2] = {member.barrier, time,
                                                                std::exchange(member.for_locks, 0)};
}

void turn_back_from_barrier() {
  if (!member.counts()) return;
  member.for_locks = state.arrivals[member.index].by_parity[member.barrier % 2].for_locks;
  --member.barrier;
}

void end_scheduled_loop() {
  // A static loop calls the runtime too if it is ordered.
  member.has_ended_dynamic_loop = !std::exchange(member.has_run_in_order, false);
}

void pass_barrier(std::uintptr_t address, ring::ConstructKind kind) {
  const bool follows_dynamic_loop = std::exchange(member.has_ended_dynamic_loop, false);
  if (!leads_region() || state.has_tasks.load(kRelaxed)) return;
  std::uint64_t last = 0;
  std::uint64_t last_without_locks = 0;
  std::uint64_t times = 0;
  std::uint64_t for_locks = 0;
  for (std::uint32_t index = 0; index < state.threads; ++index) {
    const Arrival arrival = state.arrivals[index].by_parity[member.barrier % 2];
    if (arrival.barrier != member.barrier) return;
    last = std::max(last, arrival.time);
    last_without_locks = std::max(last_without_locks, arrival.time - arrival.for_locks);
    times += arrival.time;
    for_locks += arrival.for_locks;
  }
  const std::uint64_t waited = state.threads * last - times;
  const std::uint64_t without_locks = state.threads * last_without_locks - (times - for_locks);
  ring::Construct& construct = construct_at(address, kind);
  if (follows_dynamic_loop) construct.follows_dynamic_loop.store(true, kRelaxed);
  raise(construct.count, 1);
  raise(construct.behind_locks, waited - std::min(waited, without_locks));
  raise(construct.waited, waited);
}

void note_task() {
  if (!member.counts() || state.has_tasks.load(kRelaxed)) return;
  state.has_tasks.store(true, kRelaxed);
  note_gap(ring::kHasTasks);
}

void ask_for_lock() {
  if (member.is_in_region) member.asked = now();
}

void get_lock(std::uintptr_t address, ring::ConstructKind kind) {
  if (!member.is_in_region || member.asked == Ticks{}) return;
  member.has_run_in_order = member.has_run_in_order || kind == ring::ConstructKind::kOrdered;
  const std::uint64_t waited = raw(now()) - raw(std::exchange(member.asked, Ticks{}));
  if (waited < kLeastLockWait || waited >> 62U != 0) return;
  member.for_locks += waited;
  member.holds = &construct_at(address, kind);
  member.holds->count.fetch_add(1, kRelaxed);
  member.holds->waited.fetch_add(waited, std::memory_order_release);
}

void release_lock(std::uintptr_t address) {
  if (member.holds != nullptr) std::exchange(member.holds, nullptr)->release.store(address, kRelaxed);
}

}  // namespace waitline::probe::openmp
