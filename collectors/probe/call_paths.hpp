// Gives each call its path of return addresses. Unwinding is slow, so a thread remembers the paths that it has seen,
// and recognises one by checking that its return addresses are still in their places on the stack.
#pragma once

#include <array>
#include <cstdint>

#include "collectors/probe/turn_lock.hpp"
#include "core/containers/flat_map.hpp"
#include "wire/ring/ring.hpp"
#include "wire/ring/ticks.hpp"

namespace waitline::probe {

/// Each probe numbers the functions that it wraps.
enum class Call : std::uint16_t;

/// Where a wrapper was called from.
struct Caller {
  std::uintptr_t return_address;
  const std::uintptr_t* stack;  // the caller's stack pointer
};

struct StackTrace {
  struct Frame {
    const std::uintptr_t* place;  // where the return address lies on the stack, or null
    std::uintptr_t return_address;
  };

  Caller caller;
  Call call;
  std::uint32_t unloads;  // after one, its addresses may belong to another library
  ring::PathIndex index;
  bool from_python;
  std::uint8_t below_python;  // the frames of compiled code that the path keeps then
  std::uint32_t depth;
  std::array<Frame, ring::kMaxDepth + 1> frames;  // those beyond `depth` have no place
  const char* method;                             // of mpi4py's, if the call is only a part of it

  /// Going outwards, each match shows that the next place is still part of a frame, and so safe to read.
  [[nodiscard, gnu::always_inline]] bool is_current(Call wanted, Caller from, std::uint32_t unloaded) const {
    if (caller.return_address != from.return_address || caller.stack != from.stack || call != wanted ||
        unloads != unloaded) [[unlikely]]
      return false;
    for (const Frame* frame = &frames[1]; frame->place != nullptr; ++frame) {
      if (*frame->place != frame->return_address) [[unlikely]]
        return false;
    }
    return true;
  }
};

/// The process's table of paths in the ring.
class PathTable {
 public:
  PathTable(ring::Header& header, TurnLock& lock) : header_(header), lock_(lock) {}

  ring::PathIndex intern(const StackTrace& trace);
  /// Interpreted code has the same return addresses wherever it is, so its lines stand for its path.
  [[gnu::noinline]] ring::PathIndex intern_python(const StackTrace& trace);
  /// The region of this name within another. Once the tables are full, that other one. The caller holds the lock.
  ring::PathIndex intern_region(ring::PathIndex outer, const char* name);

  /// Any thread may call these, without the lock.
  void note_unload(TickSource clock);
  [[nodiscard]] std::uint32_t unloads() const { return unloads_.load(std::memory_order_relaxed); }

  static constexpr ring::PathIndex kNoRegion{ring::kRegionPath};

 private:
  ring::Frame locate(std::uintptr_t address);
  void forget_stale_addresses(std::uint32_t unloads);
  template <class WriteName>
  ring::Frame name_frame(std::uint64_t key, WriteName write_name);
  template <class Fill>
  ring::PathIndex find_or_add(std::uint64_t key, ring::PathIndex otherwise, Fill fill);

  ring::Header& header_;
  TurnLock& lock_;
  std::atomic<std::uint32_t> unloads_ = 0;
  FlatMap<ring::PathIndex> by_addresses_;  // these two are of the time since the last unload
  FlatMap<ring::Frame> frames_;
  std::uint32_t unloads_known_ = 0;
  FlatMap<std::uint32_t> paths_;    // by a hash of the frames
  FlatMap<std::uint32_t> modules_;  // by load address and name
  std::uint32_t path_count_ = 0;
  std::uint32_t module_count_ = 0;
};

/// One thread's memory of its paths. All zero is empty, so that untouched pages cost nothing.
class PathCache {
 public:
  [[gnu::always_inline]] ring::PathIndex find(Call call, Caller caller, PathTable& table, TickSource clock) {
    const auto start = static_cast<std::uint32_t>(
        (caller.return_address ^ reinterpret_cast<std::uintptr_t>(caller.stack)) * 0x9e3779b97f4a7c15ULL >> 52U);
    if (const StackTrace& first = traces_[cells_[start]];
        first.is_current(call, caller, table.unloads()) && !first.from_python) [[likely]]
      return first.index;
    return search(call, caller, table, clock, start);
  }

 private:
  [[gnu::noinline]] ring::PathIndex search(Call call, Caller caller, PathTable& table, TickSource clock,
                                           std::uint32_t start) {
    std::uint32_t cell = start;
    for (; cells_[cell] != 0; cell = (cell + 1) % kCells) {
      const StackTrace& trace = traces_[cells_[cell]];
      if (trace.is_current(call, caller, table.unloads())) [[likely]]
        return trace.from_python ? table.intern_python(trace) : trace.index;
    }
    return learn(call, caller, table, clock, start, cell);
  }

  static constexpr std::uint32_t kCells = 4096;
  static constexpr std::uint32_t kTraces = 2048;

  [[gnu::noinline]] ring::PathIndex learn(Call call, Caller caller, PathTable& table, TickSource clock,
                                          std::uint32_t start, std::uint32_t free_cell);

  std::array<std::uint16_t, kCells> cells_;
  std::uint32_t used_;
  std::uint32_t unloads_;
  std::uint64_t first_miss_;
  std::uint64_t ticks_unwinding_;
  std::array<StackTrace, kTraces + 1> traces_;  // the first is for empty cells, and fits no call
};

}  // namespace waitline::probe
