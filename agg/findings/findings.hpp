// Keeps one job's findings: makes them from the evidence, describes them, and clears them.
#pragma once

#include <functional>

#include "agg/findings/evidence.hpp"
#include "agg/findings/rank_profiles.hpp"
#include "agg/hangs/standstill.hpp"

namespace waitline {

class Findings {
 public:
  explicit Findings(std::uint32_t ranks = 0, const FindingSettings& settings = {})
      : settings_(settings), profiles_(ranks), standstill_(ranks) {}

  struct Situation {
    const Statuses& statuses;
    const SiteTable& sites;
    bool is_archive = false;  // then it is judged once, as a whole
    bool ended = false;
    bool lost_events = false;
    Duration clock_error{};
    std::function<std::string(WorldRank)> sampling_problem;
    std::function<void(const Finding&)> announce;
  };

  void add(const Ledger& ledger, const SiteTable& sites);
  /// Call after each window.
  void judge(const Situation& situation);

  /// A deadlock first, then the costliest.
  [[nodiscard]] std::vector<Finding> report() const;
  /// As of the last judging.
  [[nodiscard]] const Standstill& standstill() const { return standstill_; }
  void resume(std::uint32_t ranks, const FindingSettings& settings, JobTime now);

 private:
  friend struct StateMap;

  struct Tracked {
    Finding finding;
    Reason reason{};           // the finding's, whenever it is no stall
    std::set<SiteId> origins;  // while it is active, they are its alone
    double booked = 0;
    double described_at_cost = 0;
    JobTime appeared{};
    JobTime last_costly{};
    JobTime last_same_reason{};
  };

  /// One call of judge().
  struct Look {
    const Situation& situation;
    JobTime now{};
    JobTime job_start{};
    Duration passed{};
    Duration recent{};
    double threshold = 0;  // for the cost in the recent time
  };

  void add_open_waits(const Look& look);
  [[nodiscard]] SiteId origin_now(WorldRank rank) const;
  [[nodiscard]] double recent_cost(const std::set<SiteId>& origins, const Look& look, Duration span) const;
  [[nodiscard]] Finding describe(const std::set<SiteId>& origins, const Look& look) const;
  void follow(Tracked& tracked, const Look& look);
  void admit_new(const Look& look);
  Tracked& activate(Finding description, const std::set<SiteId>& origins, const Look& look);
  void claim_cost(Tracked& tracked);
  void follow_hang(const Look& look);
  Tracked* owner_of(SiteId origin);

  FindingSettings settings_;
  EvidenceTable evidence_;
  RankProfiles profiles_;
  Standstill standstill_;
  std::vector<Tracked> tracked_;
  JobTime judged_{};
  std::uint32_t next_id_ = 1;
};

}  // namespace waitline
