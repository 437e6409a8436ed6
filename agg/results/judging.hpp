// Brings a job's findings their evidence, has them judged, and tells what is new.
#pragma once

#include "agg/results/coordinator_settings.hpp"
#include "agg/results/notices.hpp"

namespace waitline {

class Judging {
 public:
  Judging(JobRecord& job, const CoordinatorSettings& settings, Notices& notices)
      : job_(job), settings_(settings), notices_(notices) {}

  /// It may take the ledger's contents.
  void add(Ledger ledger);
  /// Call it after each step's ledgers. Gauges need no window.
  void judge_new_gauges();
  /// Call it after a window. A large job's findings go to another thread for that.
  void judge(JobTime horizon);
  /// Takes them back from that thread, if it has ended or the caller `waits`.
  void take_back(bool waits);

 private:
  void judge_course(JobTime now);
  void announce(const Finding& finding);
  [[nodiscard]] Findings::Situation situation(const Statuses& statuses, const SiteTable& sites, JobTime horizon);

  JobRecord& job_;
  const CoordinatorSettings& settings_;
  Notices& notices_;
};

}  // namespace waitline
