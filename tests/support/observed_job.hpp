// A job that makes no MPI calls. A test says what the collector sees of each rank, ten times a second.
#pragma once

#include "tests/support/cluster.hpp"

namespace waitline::test {

class ObservedJob {
 public:
  static constexpr Duration kTick = 100ms;

  explicit ObservedJob(JobKind kind, std::uint32_t ranks = 1, std::uint32_t threads = 1);

  /// The place of a sample in that function, which `main` calls.
  SiteId line_in(const std::string& function);
  /// A barrier, a lock or a waiting call in that function.
  SiteId call_in(const std::string& function, const std::string& name);

  /// `observe` adds one tick's samples, losses and gauges to a rank's run. The status follows from the losses.
  ObservedJob& run_for(Duration length, const std::function<void(Run&)>& observe);
  [[nodiscard]] Duration elapsed() const { return cluster.now - kStart; }
  [[nodiscard]] JobReport report() const { return cluster.report(); }
  JobReport finish();

  Cluster cluster{{}};

 private:
  static constexpr JobTime kStart{1000s};

  SiteId define(SiteId parent, const std::string& name, SiteKind kind);

  JobInfo info_;
  std::vector<RankStatus> statuses_;
};

}  // namespace waitline::test
