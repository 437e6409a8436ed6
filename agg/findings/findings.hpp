// The way from one job's ledgers to its findings: evidence, diagnose(), the tracker, and estimate().
//
// It walks through job time in small steps, however much a window brings, so a replay finds what the live job did.
#pragma once

#include "agg/evidence/open_calls.hpp"
#include "agg/evidence/recent_losses.hpp"
#include "agg/series/job_gauges.hpp"
#include "agg/series/job_profile.hpp"
#include "agg/tracking/tracker.hpp"
#include "core/pause.hpp"

namespace waitline {

class Findings {
 public:
  explicit Findings(std::uint32_t ranks = 0, const FindingSettings& settings = {})
      : ranks_(ranks), settings_(settings), recent_(ranks), profiles_(ranks), open_calls_(ranks) {}

  struct Situation {
    JobTime horizon{};  // of the window
    const Statuses& statuses;
    const SiteTable& sites;
    bool is_archive = false;
    bool has_calls = true;  // or else only samples
    bool lost_events = false;
    Pause pause;
    Duration clock_error{};
    std::function<std::string(WorldRank)> sampling_problem;
    std::function<void(const Finding&)> announce;
  };

  void add(const Ledger& ledger, const SiteTable& sites);
  /// Call after each window.
  void judge(const Situation& situation);

  /// Call when there are new readings. `notebook` is null for a job without cells.
  void judge_gauges(const JobGauges& gauges, const NotebookLog* notebook, const Situation& situation);

  /// Call when the collectors have told more of it.
  void judge_course(const CourseEvidence& evidence, const Situation& situation);

  /// The most pressing first.
  [[nodiscard]] std::vector<Finding> report() const { return tracker_.ranked(); }
  /// Of the findings that samples have explained.
  [[nodiscard]] std::vector<CauseInOrigins> causes() const;
  /// Whether no finding of lost time holds now.
  [[nodiscard]] bool is_calm() const;
  /// As of the last judging.
  [[nodiscard]] const OpenCalls& open_calls() const { return open_calls_; }
  /// A copy that is good only for reading.
  [[nodiscard]] Findings summary() const;
  /// Keeps only the findings.
  void resume(std::uint32_t ranks, const FindingSettings& settings);

 private:
  friend struct StateMap;

  /// The time over which a cause is judged.
  static constexpr Duration kRecent = 5s;

  [[nodiscard]] Interval oldest_at(JobTime now) const;
  [[nodiscard]] JobTime next_pass(JobTime after, JobTime end, const Pass& pass);
  void run_pass(Pass pass, const Situation& situation, bool is_latest);
  /// In a pause, each finding that holds goes on losing as it did before.
  void bridge(const Situation& situation, const Pass& pass);
  /// Returns how many losses and wait states it has added to the latest interval.
  std::pair<std::size_t, std::size_t> add_open_waits(const Pass& pass, const Situation& situation);
  using Playbacks = std::map<Period, Playback>;
  const Playback& playback_of(Period period, const Pass& pass, Playbacks& made);
  void estimate_savings(const Pass& pass, const Situation& situation, bool is_latest, Playbacks& playbacks);
  void cut_examples(const Pass& pass, const SiteTable& sites, Playbacks& playbacks);
  [[nodiscard]] Pass pass_now(const Situation& situation) const;
  void judge_hang(const Pass& pass, const Situation& situation);

  std::uint32_t ranks_;
  FindingSettings settings_;
  RecentLosses recent_;
  RankProfiles profiles_;
  Excerpts excerpts_;
  Playbacks whole_playbacks_;  // each has taken the place of an excerpt that will not grow any more
  OpenCalls open_calls_;
  Tracker tracker_;
  std::optional<JobTime> judged_;
  std::optional<JobTime> horizon_;
  std::optional<JobTime> first_seen_;
  JobTime bridged_{};
  Interval oldest_ = kFirstInterval;  // the losses before it are settled
};

}  // namespace waitline
