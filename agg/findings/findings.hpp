// The way from one job's ledgers to its findings: evidence, diagnose(), the tracker, and estimate().
//
// It walks through job time in small steps, however much a window brings, so a replay finds what the live job did.
#pragma once

#include "agg/findings/recent_blame.hpp"
#include "agg/findings/tracker.hpp"
#include "agg/hangs/standstill.hpp"

namespace waitline {

class Findings {
 public:
  explicit Findings(std::uint32_t ranks = 0, const FindingSettings& settings = {})
      : ranks_(ranks), settings_(settings), blame_(ranks), profiles_(ranks), standstill_(ranks) {}

  struct Situation {
    JobTime horizon{};  // of the window
    const Statuses& statuses;
    const SiteTable& sites;
    bool is_archive = false;
    bool has_calls = true;  // or else only samples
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
  /// Whether none holds now.
  [[nodiscard]] bool is_calm() const;
  /// As of the last judging.
  [[nodiscard]] const Standstill& standstill() const { return standstill_; }
  /// A copy that is good only for reading.
  [[nodiscard]] Findings summary() const;
  /// Keeps only the findings.
  void resume(std::uint32_t ranks, const FindingSettings& settings);

 private:
  friend struct StateMap;

  [[nodiscard]] Interval oldest_at(JobTime now) const;
  [[nodiscard]] JobTime next_look(JobTime after, JobTime end, const Look& look);
  void look_at(Look look, const Situation& situation, bool is_latest);
  [[nodiscard]] SiteId origin_now(WorldRank rank, JobTime now) const;
  /// Returns how many losses and effects it has added to the latest interval.
  std::pair<std::size_t, std::size_t> add_open_waits(const Look& look, const Situation& situation);
  using Playbacks = std::map<Period, Playback>;
  const Playback& playback_of(Period period, const Look& look, Playbacks& made) const;
  void estimate_savings(const Look& look, const SiteTable& sites, bool is_latest, Playbacks& playbacks);
  void cut_examples(const Look& look, const SiteTable& sites, Playbacks& playbacks);
  void follow_hang(const Look& look, const Situation& situation);

  std::uint32_t ranks_;
  FindingSettings settings_;
  RecentBlame blame_;
  RankProfiles profiles_;
  Excerpts excerpts_;
  Standstill standstill_;
  Tracker tracker_;
  std::optional<JobTime> judged_;
  std::optional<JobTime> horizon_;
  std::optional<JobTime> first_seen_;
  Interval oldest_ = kFirstInterval;  // the losses before it are settled
};

}  // namespace waitline
