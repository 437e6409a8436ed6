// The shared memory between one rank's probe and the node's collector: a header, then a power of two of records.
//
// The probe writes every byte but `tail`, `listening` and `memo`. It fills `identity` before it hands the memory over,
// and never changes it. Tables and records are published by a release store to their count, and never change
// afterwards, except that a record may be overwritten once `tail` has passed it. The collector trusts none of it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "core/activity.hpp"
#include "core/job_kind.hpp"
#include "core/placement.hpp"
#include "wire/ring/team.hpp"
#include "wire/ring/ticks.hpp"

namespace waitline::ring {

inline constexpr std::uint64_t kMagic = 0x474e49524c54574dULL;
inline constexpr std::uint32_t kVersion = 3;

inline constexpr std::uint32_t kDefaultRecords = 1U << 17U;
inline constexpr std::uint32_t kMinRecords = 1U << 6U;
inline constexpr std::uint32_t kMaxRecords = 1U << 24U;
inline constexpr std::uint32_t kMaxCalls = 512;
inline constexpr std::uint32_t kMaxPaths = 8192;
inline constexpr std::uint32_t kMaxDepth = 31;
inline constexpr std::uint32_t kMaxModules = 1024;
inline constexpr std::uint32_t kMaxThreads = 256;
inline constexpr std::uint32_t kMaxAwaited = 64;

/// The abstract Unix socket of the node's collector, unless WAITLINE_SOCKET names another.
inline constexpr const char* kDefaultSocket = "waitline";

/// Below kMaxCalls, an MPI function called from an unknown place. Above, an entry of `paths`.
enum class PathIndex : std::uint32_t {};

using Record = BasicEvent<Ticks, PathIndex>;
static_assert(sizeof(Record) == 64);

template <std::size_t kBytes>
using Text = std::array<char, kBytes>;

/// A bool for which any byte is valid.
class Flag {
 public:
  Flag() = default;
  Flag(bool value) : byte_(value ? 1 : 0) {}
  operator bool() const { return byte_ != 0; }

 private:
  std::uint8_t byte_;
};

struct Identity {
  std::uint64_t magic;
  std::uint32_t version;
  std::uint32_t records;
  JobKey job;
  WorldRank rank;
  std::uint32_t ranks;
  Ticks init_enter;
  Ticks init_exit;
  TickSource tick_source;
  JobKind kind;   // a kernel's records are those of kernel_records.hpp
  Flag injected;  // into a running job, so its counts begin anywhere
  Flag any_thread_may_call;
  Launcher launcher;
  std::int32_t owner;             // a process id, written once the ring is ready
  std::uint32_t library_threads;  // those that Init started
  Text<128> job_id;
  Text<64> program;
  Text<256> job_name;
  Text<32> slurm_job;
  Text<32> slurm_step;
  Text<48> slurm_array_task;
  std::uint32_t slurm_restarts;
  Text<108> socket;  // of the collector that it is meant for
};

/// A return address: an index into `modules` in the top 16 bits, and an address in that file below.
using Frame = std::uint64_t;
inline constexpr std::uint32_t kFrameModuleShift = 48;

/// The `call` of a path whose frames are nested regions. Their names are in `modules`.
inline constexpr std::uint32_t kRegionPath = kMaxCalls - 1;

/// A name in `modules` that begins with this is a Python function's, the same again, and its file's. Its address is a
/// line.
inline constexpr char kPythonMark = '\n';

/// Tells a loaded file from another that has, or has had, its name.
struct ModuleMark {
  std::uint64_t build;    // a hash of its build id, or 0
  std::uint64_t address;  // of some of its code, in the process
};

struct Path {
  std::uint32_t call;
  std::uint32_t depth;
  std::array<Frame, kMaxDepth> frames;  // the innermost first
};

/// A Need.
struct Awaited {
  std::atomic<std::uint64_t> channel_or_comm;
  std::atomic<std::uint32_t> peer_or_sequence;
  std::atomic<Awaits> kind;
};

enum class ThreadState : std::uint8_t { kUnused, kOutside, kInCall, kPolling };

/// What one thread does now. `version` is odd while it changes; `awaited` changes only outside a call.
struct alignas(64) ThreadSlot {
  std::atomic<std::uint32_t> version;
  std::atomic<PathIndex> path;  // of the open call, or of the last one
  std::atomic<ThreadState> state;
  std::atomic<Role> role;
  std::atomic<std::uint32_t> awaited_count;  // may exceed kMaxAwaited
  std::atomic<Ticks> since;                  // the open call's entry, or the last call's return
  std::atomic<Ticks> unreported_since;       // the start of a run of empty polls that has no record yet, or 0
  std::atomic<std::uint64_t> ticks_in_mpi;   // in calls that have returned, from Init to Finalize
  std::atomic<std::int32_t> thread_id;
  std::atomic<std::uint32_t> members;  // of the open collective
  std::array<Awaited, kMaxAwaited> awaited;
};

/// A stretch of the map from ticks to job time.
struct ClockSegment {
  Ticks start;
  JobTime time;
  double rate;        // nanoseconds per tick
  double correction;  // nanoseconds, added evenly at the start
};

/// What a collector leaves for the next one, which then goes on as it would have.
struct Memo {
  std::uint64_t first_position;  // the record that is the first of the rank's stream
  Ticks joined;                  // this and the next three are 0 for a rank that is watched from its start
  std::uint64_t ticks_in_mpi_before;
  std::uint64_t dropped_before;
  std::uint32_t was_dormant;
  std::uint32_t cells;  // of a kernel
  std::atomic<std::uint32_t> written;
  std::atomic<std::uint32_t> segments;  // so far; `clock` has the latest
  std::array<ClockSegment, 64> clock;
};

struct Header {
  Identity identity;

  alignas(64) std::atomic<std::uint64_t> head;  // records written
  std::atomic<std::uint64_t> dropped;

  alignas(64) std::atomic<std::uint64_t> tail;  // records that no collector needs any more

  /// The collector sets these two. While nobody listens the probe is dormant: it counts messages, and records nothing.
  alignas(64) std::atomic<Flag> listening;
  std::atomic<Ticks> listening_until;  // if not 0, a probe whose ring is full after this stops recording
  std::atomic<Ticks> woken;            // when the probe last began to record after being dormant, or 0

  alignas(64) std::atomic<Ticks> finalize_enter;
  std::atomic<Flag> aborted;
  std::atomic<std::int32_t> abort_code;
  std::atomic<std::uint32_t> thread_count;
  std::atomic<std::uint32_t> module_count;
  std::atomic<std::uint32_t> path_count;
  std::atomic<std::uint32_t> unloads;  // of libraries
  std::atomic<Ticks> last_unload;
  std::atomic<std::uint64_t> calls_on_unknown_communicators;
  std::atomic<std::uint64_t> ticks_with_other_jobs;

  Memo memo;
  std::array<Text<48>, kMaxCalls> call_names;
  std::array<ThreadSlot, kMaxThreads> threads;  // 0 is the thread that initialised MPI
  std::array<Text<1024>, kMaxModules> modules;  // the names of files and regions
  std::array<ModuleMark, kMaxModules> module_marks;
  std::array<Path, kMaxPaths> paths;
  alignas(64) Team team;
};

constexpr std::size_t size_in_bytes(std::uint32_t records) { return sizeof(Header) + records * sizeof(Record); }

template <class Item = Record>
Item* records_of(Header& header) {
  static_assert(sizeof(Item) == sizeof(Record));
  return reinterpret_cast<Item*>(&header + 1);
}

}  // namespace waitline::ring
