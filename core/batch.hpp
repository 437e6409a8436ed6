// What a source of events hands to one aggregator.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/activity.hpp"
#include "core/holdup.hpp"
#include "core/kernel.hpp"
#include "core/plan.hpp"
#include "core/rank_status.hpp"
#include "core/site.hpp"

namespace waitline {

/// Consecutive events of one rank. Their positions in its stream let a reader skip what it has seen.
struct Run {
  WorldRank rank{};
  std::uint64_t first_position = 0;
  std::vector<Event> events;
  std::optional<RankStatus> status;
  std::vector<Sample> samples;       // since the last status
  std::optional<Activity> activity;  // as of the status
  std::vector<KernelUpdate> kernel;  // at most one
  std::vector<OwnLoss> own_losses;
  std::vector<Gauge> gauges;
  std::vector<Holdup> holdups;
  bool follows_pause = false;  // so the events before it are missing on purpose
};

/// What the other end of a message needs to know of an event.
struct Copy {
  WorldRank from{};
  WorldRank to{};
  std::uint64_t position = 0;
  std::uint64_t channel = 0;
  std::uint64_t sum = 0;
  std::uint64_t bytes = 0;
  JobTime entered{};   // the entry of the call that started the send or posted the receive
  JobTime recorded{};  // of a send, the time of its record
  std::uint32_t request = 0;
  EventKind kind = EventKind::kSend;  // or kSendCancelled, or kReceive

  static Copy of(WorldRank rank, std::uint64_t position, const Event& event) {
    const MessagePart<JobTime>& message = event.message;
    const bool sends = event.kind == EventKind::kSend || event.kind == EventKind::kSendCancelled;
    return {.from = rank,
            .to = message.envelope.peer,
            .position = position,
            .channel = message.envelope.channel(),
            .sum = message.sum,
            .bytes = message.bytes,
            .entered = sends ? event.enter : message.mark,
            .recorded = message.mark,
            .request = message.request,
            .kind = sends ? event.kind : EventKind::kReceive};
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(from, to, position, channel, sum, bytes, entered, recorded, request, kind);
  }
};

/// What a source has gathered, before it is routed.
struct Chunk {
  std::vector<Run> runs;
  std::vector<Site> sites;
};

struct Batch {
  JobKey job{};
  SourceId source{};
  PlanStamp stamp;
  std::uint64_t number = 0;    // of the chunk that it came from, counted from 1
  std::uint64_t previous = 0;  // the number of the batch that must be applied first, or 0
  std::vector<Run> runs;
  std::vector<Copy> copies;
  std::vector<Site> sites;

  [[nodiscard]] bool empty() const { return runs.empty() && copies.empty() && sites.empty(); }
};

/// Calls `deliver(owner, copy)` for each event of the run whose peer has another owner.
template <class Deliver>
void for_each_crossing(const Run& run, const Plan& plan, Deliver deliver) {
  const AggregatorRank own = plan.owner(run.rank);
  std::uint64_t position = run.first_position;
  for (const Event& event : run.events) {
    if (event.concerns_peer()) {
      const AggregatorRank other = plan.owner(event.message.envelope.peer);
      if (other != own) deliver(other, Copy::of(run.rank, position, event));
    }
    ++position;
  }
}

}  // namespace waitline
