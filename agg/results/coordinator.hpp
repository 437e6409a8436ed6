// Aggregator 0's second job: it gives the orders for each step, and hands the results to the jobs' records.
// It belongs to the thread that takes the steps. Others get snapshots.
#pragma once

#include "agg/results/coordinator_settings.hpp"
#include "agg/results/job_table.hpp"
#include "agg/results/notices.hpp"
#include "agg/results/roll_call.hpp"
#include "agg/results/snapshots.hpp"

namespace waitline {

class Coordinator {
 public:
  enum class Standing : std::uint8_t {
    kKeyIsTaken,  // by an earlier job
    kRunning,
    kClosing,  // a source has closed, and no checkpoint says so yet
    kEnded,
    kRefused
  };

  explicit Coordinator(CoordinatorSettings settings) : settings_(std::move(settings)) {}

  Standing hear(const Announcement& announcement, JobTime now);

  void hear_from(const std::string& node, std::uint64_t post, JobTime now);
  void excuse_silence(JobTime now);
  /// The plan that every aggregator has adopted, or null.
  [[nodiscard]] const Plan* plan(JobKey job) const;
  /// Makes this the job's next plan.
  void impose(JobKey job, Owners owners);
  /// In a replay: every call that returned before this has been read.
  void note_read(JobKey job, JobTime frontier) { jobs_.records.at(job)->windows.note_read(frontier); }
  /// Ends every job in the next step, with what has arrived, and then stops the aggregators.
  void stop() { stopping_ = true; }
  /// Stops them after the next step, and leaves the jobs to their successors.
  void suspend() { suspending_ = true; }

  void order_checkpoint() { checkpoint_due_ = true; }
  void note_kept(bool will_keep);
  [[nodiscard]] bool has_unkept_close() const {
    return std::ranges::any_of(jobs_.records,
                               [](const auto& entry) { return entry.second->sources.has_unkept_close(); });
  }
  [[nodiscard]] const JobRecords& records() const { return jobs_.records; }
  void adopt(JobRecords records) { jobs_.records = std::move(records); }
  /// Makes adopted jobs fit these aggregators, and returns their plans.
  Orders resume(JobTime now);

  RecordingVerdict order_recording(const std::string& job_id) { return notices_.order_recording(jobs_.find(job_id)); }
  void tell(News news) { notices_.tell(std::move(news)); }
  Health& health() { return health_; }

  Orders give_orders(JobTime now);
  void take_results(const Orders& orders, Post& in);

  /// What has happened to findings since the last call.
  std::vector<News> take_news() { return notices_.take_news(); }

  [[nodiscard]] std::uint64_t instance() const { return settings_.instance; }
  [[nodiscard]] bool any_running() const { return jobs_.any_running(); }
  /// See ReportMaker for the arguments.
  [[nodiscard]] Snapshot snapshot(const Wanted& wanted = every_report, const Snapshot& earlier = {},
                                  bool is_same_step = false) const;
  [[nodiscard]] ReportMaker reports() const { return {jobs_.records, now_, settings_.aggregators}; }

 private:
  [[nodiscard]] bool is_over(const JobRecord& job) const;
  void add_ledgers(Post& in);

  CoordinatorSettings settings_;
  JobTable jobs_;
  Notices notices_;
  Health health_;
  RollCall roll_call_;
  JobTime now_{};
  std::uint64_t steps_ = 0;
  bool stopping_ = false;
  bool suspending_ = false;
  bool checkpoint_due_ = false;
  bool keeps_ = false;
  JobTime kept_at_{};
};

}  // namespace waitline
