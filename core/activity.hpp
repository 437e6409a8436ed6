// Where a rank is between its events, and the calls that have not returned.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/event.hpp"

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

enum class Awaits : std::uint8_t { kSender, kReceiver, kMembers, kUnknown };

/// One thing that an open call waits for: a message half, or the members of a collective.
struct Need {
  Awaits kind = Awaits::kUnknown;
  std::uint64_t channel_or_comm = 0;
  std::uint32_t peer_or_sequence = 0;
  std::uint32_t members = 0;
  bool met = false;  // the rank's owner holds the other half

  bool operator==(const Need&) const = default;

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

/// Where a rank stands, once its main thread has neither entered nor left a call for a while, or has only polled.
struct Activity {
  JobTime since{};
  SiteId origin = kNoSite;
  std::vector<OpenCall> calls;
  OtherCallers others = OtherCallers::kNone;
  std::vector<Envelope> posted;       // its unfinished non-blocking receives
  std::vector<Position> positions;    // or the groups of PyTorch's that it is in
  std::uint32_t vanished_worker = 0;  // the id of one that ended in the midst of a task; the origin is its last place
  /// All its polls since it last got anywhere, as one call that waits for any of the things which they were seen to
  /// need.
  std::optional<OpenCall> polls;
  bool naps = false;  // between those polls

  [[nodiscard]] const OpenCall* main_call() const {
    return !calls.empty() && calls.front().thread == 0 ? &calls.front() : nullptr;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(since, origin, calls, others, posted, positions, vanished_worker, polls, naps);
  }
};

}  // namespace waitline
