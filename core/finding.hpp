// A finding is one cause, with all the waiting that it explains. It holds facts; exporters put them in words.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/metric.hpp"
#include "core/site.hpp"

namespace waitline {

enum class Reason : std::uint8_t {
  kMoreWork,
  kOffCpu,
  kBlocked,
  kSlowCall,  // the time goes into an MPI call that waits for nobody
  kWrongOrder,
  kTinyMessages,
  kOneCore,  // these five are a kernel's
  kWaitsForWorkers,
  kWaitsForIo,
  kLowMemory,
  kKilled,
  kStall,
  kDeadlock,
};

constexpr std::string_view name_of(Reason reason) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"more_work", "off_cpu", "blocked", "slow_call", "wrong_order", "tiny_messages", "one_core", "waits_for_workers",
       "waits_for_io", "low_memory", "killed", "stall", "deadlock"});
  return kNames.at(raw(reason));
}

constexpr bool concerns_kernel(Reason reason) { return reason >= Reason::kOneCore && reason <= Reason::kKilled; }

/// Ranks of a hung job that stand in the same call.
struct StuckCall {
  std::vector<WorldRank> ranks;
  std::string call;
  CodePlace place;
  std::vector<WorldRank> waits_for;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(ranks, call, place, waits_for);
  }
};

struct Finding {
  std::uint32_t id = 0;
  Reason reason = Reason::kMoreWork;
  Metric wait = Metric::kLateSender;  // the commonest kind of the waiting
  bool active = true;
  Duration appeared{};  // after the job's start
  Duration lost{};      // by all ranks together
  double share = 0;     // of the waiting ranks' recent time
  std::vector<WorldRank> causing;
  std::vector<WorldRank> waiting;
  CodePlace cause;
  std::string called_from;
  std::string region;             // the user's region around the cause
  bool cause_is_stretch = false;  // its `function` says between which calls, since no function is known
  CodePlace where;
  std::string call;
  bool in_other_calls = false;  // too, for a good part
  std::vector<StuckCall> stuck;
  std::uint32_t cell = 0;  // of a kernel's finding, which also has an amount and what that is measured against
  double amount = 0;
  double available = 0;
  std::string caveat;  // what is not known, as a sentence

  [[nodiscard]] std::string_view kind() const {
    return reason >= Reason::kTinyMessages ? name_of(reason) : info(wait).name;
  }

  /// Of a hang: whether those to blame are waiting themselves.
  [[nodiscard]] bool is_knot() const { return std::ranges::includes(waiting, causing); }

  /// The run time that a fix would save: the waiting ranks take over their share of the work, or the cost goes away.
  [[nodiscard]] Duration saving(std::uint32_t ranks) const {
    return concerns_kernel(reason) ? 0ns : lost / std::max(ranks, 1U);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(id, reason, wait, active, appeared, lost, share, causing, waiting, cause, called_from, region,
            cause_is_stretch, where, call, in_other_calls, stuck, cell, amount, available, caveat);
  }
};

struct FindingSettings {
  double least_share = 0.05;  // of all ranks' recent time
  Duration least_time = 500ms;
  Duration stall_after = 10s;
};

/// A finding has appeared, cleared, or become a stall; or, with a message, something else has happened.
struct News {
  std::string job_id;
  Finding finding;
  std::string message;
  bool is_failure = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(job_id, finding, message, is_failure);
  }
};

}  // namespace waitline
