// Gives all of a job's findings their numbers and spells, keeps count of what each has cost, and clears them. It
// decides nothing about causes.
//
// A loss may change hands for a few seconds, while the evidence grows. A finding that loses all of its own is
// withdrawn.
#pragma once

#include <functional>

#include "agg/detectors/diagnosis.hpp"
#include "agg/savings/saving_log.hpp"
#include "agg/tracking/named_ranks.hpp"

namespace waitline {

/// Times are nanoseconds.
struct Tracked {
  /// Whether its time is that of losses in the evidence.
  [[nodiscard]] bool counts_losses() const { return finding.resource() == nullptr; }
  [[nodiscard]] bool holds_with_losses() const { return finding.active && counts_losses(); }

  Finding finding;
  Reason reason{};  // the finding's, whenever it is no hang
  Mend mend;
  std::map<Reason, double> support;  // for each reason, the time in all its diagnoses so far
  bool is_sampled = true;
  NamedRanks as_culprit;
  NamedRanks as_waiter;
  double settled = 0;  // in losses that are no longer recent
  double recent = 0;   // in the others, without open waits
  Gain settled_gain;   // the savings that those two have brought along
  Gain recent_gain;
  double rate_in_pause = 0;
  double queued_until_pause = 0;  // its culprits' time waiting for a CPU, and what of that the pause has used since
  double described_at = 0;        // the time in the diagnosis that it shows; this fades
  TimeSum first_lost{};           // what made it a finding
  JobTime last_diagnosed{};
  JobTime last_open = JobTime::min();
  Duration patience{};           // how long it may cost nothing and still hold
  bool awaits_evidence = false;  // after a restart, which has lost the recent evidence
  JobTime held_until = JobTime::min();
  SavingLog savings;
  TimeSum last_lost{};     // when its saving was last worked out
  TimeSum next_example{};  // it gets a new one when it has lost this much
};

/// One moment at which the job is judged.
struct Pass {
  JobTime now{};
  JobTime since{};  // the evidence begins here
  JobTime job_start{};
  Grid grid;
  double least_rate = 0;  // of lost time, over all ranks
  Duration least_time{};
  bool is_broken = false;  // ranks are gone or silent, so waits that were open may never be recorded
  bool is_last = false;
  std::function<void(const Finding&)> announce;
};

class Tracker {
 public:
  /// The loss is no longer recent.
  void settle(const Loss& loss);
  void update(std::vector<Diagnosis> diagnoses, std::span<Loss> losses, const Pass& pass);

  /// Takes all findings of one kind that hold now. The others of that kind clear, or of the course are withdrawn.
  enum class Conditions : std::uint8_t { kHangs, kOfGauges, kOfCourse };
  void follow(Conditions kind, const std::vector<Finding>& holding, const Pass& pass);

  /// The most pressing first.
  [[nodiscard]] std::vector<Finding> ranked() const;

  /// After a restart, when the recent losses are gone.
  void resume();

  std::vector<Tracked> tracked;

 private:
  friend struct StateMap;

  Tracked* find(std::uint32_t id);
  Tracked* match(const Diagnosis& diagnosis, std::span<const Diagnosis> later, std::span<Loss> losses,
                 const std::vector<std::uint32_t>& taken, const Pass& pass);
  Tracked& add(const Pass& pass);
  bool may_take(const Loss& loss, const Pass& pass);

  std::uint32_t next_id_ = 1;
  JobTime last_pass_{};
};

}  // namespace waitline
