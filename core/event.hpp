// A rank's stream is a list of events. A call is one event, or one for each message that it started or completed.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "core/hash.hpp"
#include "core/ids.hpp"
#include "core/role.hpp"
#include "core/time.hpp"

namespace waitline {

enum class EventKind : std::uint8_t {
  kCall,              // only takes time
  kSend,              // starts a send, and completes it unless it is kNonblocking
  kSendDone,          // completes or frees a non-blocking send
  kSendCancelled,     // withdraws one
  kPost,              // posts a non-blocking receive
  kReceive,           // completes a receive, which is the next on its channel
  kReceiveHeld,       // completes a receive, but one posted earlier may still turn out to be on its channel
  kRelease,           // a held receive is now the next on its channel
  kReceiveCancelled,  // withdraws a posted receive
  kCollective,
  kGap,     // events were dropped before this one
  kRegion,  // from now on the main thread is in the region that is this event's site, or in none
};
inline constexpr EventKind kLastEventKind = EventKind::kRegion;

enum EventFlag : std::uint8_t {
  kLastOfCall = 1U << 0U,
  kNonblocking = 1U << 1U,
  kPeek = 1U << 2U,     // a probe: it sees the message and leaves it there
  kHasDetails = kPeek,  // of a collective: see CollectiveDetail
  kSendsBytes = 1U << 3U,
  kReceivesBytes = 1U << 4U,
  kRequestsOpen = 1U << 5U,  // the rank has an unfinished request when the call returns
  kEnters = 1U << 6U,        // the region is entered, not returned to
  kImplied = 1U << 7U,       // no message of the program's: it stands for what another operation needs of a peer
};

inline constexpr std::uint32_t kAnyComm = 0;
inline constexpr std::int32_t kAnyTag = -1;
inline constexpr WorldRank kAnyPeer = kNoRank;

/// Where a message goes to or comes from. Only a posted receive has wildcards.
struct Envelope {
  std::uint32_t comm;
  std::int32_t tag;
  WorldRank peer;

  /// Names the channel among those between two given ranks.
  [[nodiscard]] constexpr std::uint64_t channel() const {
    return std::uint64_t{comm} << 32U | static_cast<std::uint32_t>(tag);
  }

  [[nodiscard]] constexpr bool accepts(const Envelope& message) const {
    return (peer == message.peer || peer == kAnyPeer) && (tag == message.tag || tag == kAnyTag) &&
           (comm == message.comm || comm == kAnyComm);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(comm, tag, peer);
  }
};

/// Each rank keeps a running sum for each peer and direction, and a message adds this to it: one to the count in the
/// low half, and its channel's hash to the high half. Where a sender's and a receiver's sums agree, they have seen the
/// same number of messages on every channel, whatever was dropped before.
constexpr std::uint64_t sum_step(std::uint64_t channel) { return mix(channel) << 32U | 1U; }

template <class Time>
struct MessagePart {
  Time mark;          // of a send, the time of its record; of a receive, the entry of its posting call
  std::uint64_t sum;  // the running sum before this message
  std::uint64_t bytes;
  Envelope envelope;
  std::uint32_t request;  // links the events of one non-blocking or held operation
};

/// What else is known of a collective. The event's flags and role say which of these it is.
class CollectiveDetail {
 public:
  /// Without kHasDetails: the parts of the call before and after the operation. Live, both are 0.
  struct Margins {
    Duration lead;
    Duration trail;
  };
  /// With kNonblocking: the time since the entry of the call that started it. The communicator needs kHasDetails.
  template <class Time>
  struct Started {
    Time before;
    std::uint64_t comm;
  };
  /// With kHasDetails, in a call that makes a communicator.
  struct NewComm {
    std::uint64_t id;
    CommRank place;
    std::uint32_t members;
  };
  /// With kHasDetails, in any other blocking call.
  struct Bytes {
    std::uint64_t sent;
    std::uint64_t received;
  };

  bool operator==(const CollectiveDetail&) const = default;

  constexpr void set(const auto& detail) { words = std::bit_cast<decltype(words)>(detail); }
  template <class Detail>
  [[nodiscard]] constexpr Detail as() const {
    return std::bit_cast<Detail>(words);
  }
  [[nodiscard]] constexpr Duration since_start() const { return as<Started<Duration>>().before; }

  std::array<std::uint64_t, 2> words;
};

struct CollectivePart {
  CollectiveDetail detail;  // a ring has `Started<Ticks>`, with the ticks of that entry
  std::uint64_t comm;
  std::uint32_t sequence;  // counts the collectives on this communicator
  std::uint32_t size;
  CommRank member;
  CommRank root;
};

/// Init and Finalize count as the only collective on a communicator of their own.
inline constexpr std::uint64_t kInitComm = 1;
inline constexpr std::uint64_t kFinalizeComm = 2;
inline constexpr std::uint64_t kWorldComm = combine(0, "world");

/// A communicator as an Envelope names it.
constexpr std::uint32_t short_id(std::uint64_t comm) { return static_cast<std::uint32_t>(comm) | 1U; }
/// The same for channels that no receive of the program's can take from. It is even, and never kAnyComm.
constexpr std::uint32_t hidden_id(std::uint64_t comm) { return (static_cast<std::uint32_t>(comm) | 2U) & ~1U; }

template <class TimeType, class Site>
struct BasicEvent {
  using Time = TimeType;

  Time enter{};
  Time exit{};
  Site site{};
  EventKind kind = EventKind::kCall;
  Role role = Role::kTimed;
  std::uint8_t flags = 0;
  std::uint8_t thread = 0;  // 0 is the thread that initialised MPI
  union {
    MessagePart<Time> message{};
    CollectivePart collective;
  };

  static constexpr BasicEvent gap() { return {.kind = EventKind::kGap, .flags = kLastOfCall}; }

  /// Fills it in place. Copying an event whose fields were just stored one by one stalls the processor.
  constexpr BasicEvent& set(Time entered, Time exited, Site at, EventKind of_kind, Role in_role,
                            std::uint8_t on_thread) {
    enter = entered;
    exit = exited;
    site = at;
    kind = of_kind;
    role = in_role;
    flags = 0;
    thread = on_thread;
    return *this;
  }

  [[nodiscard]] constexpr bool has(EventFlag flag) const { return (flags & flag) != 0; }
  [[nodiscard]] constexpr bool is_empty_poll() const { return kind == EventKind::kCall && role == Role::kPoll; }
  [[nodiscard]] constexpr bool has_message() const { return kind > EventKind::kCall && kind < EventKind::kCollective; }

  /// Whether the other end of the message needs to know of this event.
  [[nodiscard]] constexpr bool concerns_peer() const {
    if (kind == EventKind::kReceive || kind == EventKind::kRelease) return !has(kPeek);
    return kind == EventKind::kSend || kind == EventKind::kSendCancelled;
  }
};

using Event = BasicEvent<JobTime, SiteId>;

/// Whether the event is safe to analyse in a job of this size. Rings and frames are untrusted.
template <class AnyEvent>
constexpr bool is_valid(const AnyEvent& event, std::uint32_t ranks) {
  if (event.kind > kLastEventKind || event.role > kLastRole) return false;
  if (event.kind == EventKind::kCollective) {
    return (is_collective(event.role) || event.has(kNonblocking)) && event.collective.size <= ranks &&
           raw(event.collective.member) < event.collective.size;
  }
  const bool names_peer =
      event.concerns_peer() || event.kind == EventKind::kReceive || event.kind == EventKind::kRelease;
  return !names_peer || raw(event.message.envelope.peer) < ranks;
}

}  // namespace waitline
