// What a rank does between its events: stack samples, and the calls that have not returned.
#pragma once

#include <cstdint>
#include <vector>

#include "core/event.hpp"
#include "core/metric.hpp"

namespace waitline {

/// Names what a rank does after a call, while the next call is still unknown.
constexpr SiteId after(SiteId landmark) { return SiteId{~raw(landmark)}; }

/// Follows a rank's main thread through its events. Collectors and aggregators both do, and so agree on an **origin**:
/// the region that the thread is in, or else after() the last call or region.
struct Whereabouts {
  SiteId region = kNoSite;
  SiteId landmark = kNoSite;

  constexpr void pass(const Event& event) {
    if (event.kind == EventKind::kRegion) {
      landmark = region;
      region = event.site;
    } else {
      landmark = event.site;
    }
  }

  [[nodiscard]] constexpr SiteId origin() const { return region != kNoSite ? region : after(landmark); }
};

// Python's threads have no calls to be after. Checkpoints have these numbers.
inline constexpr SiteId kPythonOrigin{8};
inline constexpr SiteId kStragglerOrigin{9};
inline constexpr SiteId kFeederOrigin{10};
inline constexpr SiteId kGilOrigin{11};

/// Time that a thread spent outside MPI with one stack.
struct Sample {
  /// A thread that is neither the main one nor of its OpenMP team.
  static constexpr std::uint8_t kOtherThread = 255;
  enum Trait : std::uint8_t {
    kInParallel = 1U << 0U,
    kHoldsLock = 1U << 1U,
    kInIo = 1U << 2U,
    kStandIn = 1U << 3U,  // a copy of a worker's sample, for the time that the main thread waits for it
  };

  SiteId origin{};
  SiteId place{};  // a kLine site
  Duration time{};
  bool blocked = false;     // asleep in the kernel, not running
  std::uint8_t thread = 0;  // in the team
  std::uint8_t traits = 0;
  std::uint32_t worker = 0;  // the id of a stand-in's process or thread

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
  [[nodiscard]] bool is_like(const Sample& other) const {
    return place == other.place && origin == other.origin && blocked == other.blocked && thread == other.thread &&
           traits == other.traits && worker == other.worker;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(origin, place, time, blocked, thread, traits, worker);
  }
};

/// Time that a rank has lost by itself since its last run, in a metric of the threads' or the system's.
struct OwnLoss {
  Metric metric{};
  Duration time{};
  SiteId site = kNoSite;  // a barrier or lock
  std::uint64_t count = 0;
  Duration behind_locks{};  // the part of a barrier's time that goes back to locks

  template <class Archive>
  void serialize(Archive& archive) {
    archive(metric, time, site, count, behind_locks);
  }
};

enum class Awaits : std::uint8_t { kSender, kReceiver, kMembers, kUnknown };

/// One thing that an open call waits for: a message half, or the members of a collective.
struct Need {
  Awaits kind = Awaits::kUnknown;
  std::uint64_t channel_or_comm = 0;
  std::uint32_t peer_or_sequence = 0;
  std::uint32_t members = 0;
  bool met = false;  // the rank's owner holds the other half

  [[nodiscard]] constexpr Envelope envelope() const {
    return {static_cast<std::uint32_t>(channel_or_comm >> 32U), static_cast<std::int32_t>(channel_or_comm),
            WorldRank{peer_or_sequence}};
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(kind, channel_or_comm, peer_or_sequence, members, met);
  }
};

struct OpenCall {
  SiteId site{};
  Role role = Role::kTimed;
  std::uint8_t thread = 0;
  JobTime since{};
  std::vector<Need> needs;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(site, role, thread, since, needs);
  }
};

/// How many collectives a rank has completed on a communicator.
struct Position {
  std::uint64_t comm = 0;
  std::uint32_t completed = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(comm, completed);
  }
};

/// Whether a thread that is in no call now might still make one.
enum class OtherCallers : std::uint8_t { kNone, kPossible, kCertain };

/// Where a rank stands, once its main thread has neither entered nor left a call for a while.
struct Activity {
  JobTime since{};
  SiteId origin{};
  std::vector<OpenCall> calls;
  OtherCallers others = OtherCallers::kNone;
  std::vector<Envelope> posted;  // its unfinished non-blocking receives
  std::vector<Position> positions;

  [[nodiscard]] const OpenCall* main_call() const {
    return !calls.empty() && calls.front().thread == 0 ? &calls.front() : nullptr;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(since, origin, calls, others, posted, positions);
  }
};

}  // namespace waitline
