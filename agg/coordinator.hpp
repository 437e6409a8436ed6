// Aggregator 0's second job: it knows every job, decides plans and endings, and merges the results.
#pragma once

#include <map>
#include <mutex>

#include "agg/blame/window_schedule.hpp"
#include "agg/findings/findings.hpp"
#include "agg/findings/kernel_record.hpp"
#include "agg/job_sources.hpp"
#include "agg/job_totals.hpp"
#include "agg/mail.hpp"
#include "agg/partition/partition_gauge.hpp"
#include "agg/partition/rolling_partition.hpp"

namespace waitline {

struct CoordinatorSettings {
  std::uint64_t instance = 0;
  std::uint32_t aggregators = 1;
  bool rolling = false;           // whether plans follow the jobs' patterns
  std::uint32_t whole_up_to = 0;  // a job of at most this many ranks stays on one aggregator
  Duration keep_ended = 5min;
  Duration give_up_after = 10min;  // of silence from the collectors that a job still needs
  FindingSettings findings;
  std::size_t window_bytes = 128U << 20U;  // what one job's window may need, on all aggregators together
  bool is_archive = false;
};

class Coordinator final : public ReportSource {
 public:
  enum class Standing : std::uint8_t { kRunning, kEnded, kRefused };

  explicit Coordinator(const CoordinatorSettings& settings) : settings_(settings) {}

  Standing hear(const Announcement& announcement, JobTime now);
  void hear(const KernelUpdate& update);
  /// The plan that every aggregator has adopted, or null. Only for the thread that takes the steps.
  [[nodiscard]] const Plan* plan(JobKey job) const;
  /// Makes this the job's next plan.
  void impose(JobKey job, Owners owners);
  /// In a replay: every call that returned before this has been read.
  void note_read(JobKey job, JobTime frontier) { jobs_.at(job).windows.note_read(frontier); }
  /// Ends every job in the next step, with what has arrived, and then stops the aggregators.
  void stop();

  Orders give_orders(JobTime now);
  void take_results(const Orders& orders, const Post& in);

  /// What has happened to findings since the last call.
  std::vector<News> take_news();

  [[nodiscard]] std::uint64_t instance() const { return settings_.instance; }
  [[nodiscard]] bool any_running() const;
  [[nodiscard]] std::vector<std::string> job_ids() const override;
  [[nodiscard]] std::optional<JobReport> report(const std::string& job_id) const override;
  [[nodiscard]] std::optional<std::string> user_of(const std::string& job_id) const override;
  [[nodiscard]] RefusedFrames refused_frames() const override;

 private:
  struct Job {
    JobInfo info;
    JobTime opened{};
    std::optional<JobTime> ended;
    std::optional<Plan> plan;
    std::optional<Owners> next_owners;
    JobSources sources;
    JobTotals totals;
    SiteTable sites;
    WindowSchedule windows;
    Findings findings;
    std::optional<KernelRecord> kernel;
    PartitionGauge gauge;
    std::optional<RollingPartition> partition;
    std::uint64_t moved_ranks = 0;
  };

  bool open(const JobInfo& info, JobTime now);
  [[nodiscard]] AggregatorRank least_busy() const;
  [[nodiscard]] bool is_over(const Job& job) const;
  void judge(Job& job);
  void announce(const Job& job, const Finding& finding);
  void describe_kernel(const KernelRecord& kernel, JobReport& report) const;

  CoordinatorSettings settings_;
  mutable std::mutex mutex_;  // exporters read from their own threads
  std::map<JobKey, Job> jobs_;
  RefusedFrames refused_;
  std::vector<News> news_;
  JobTime now_{};
  std::uint64_t steps_ = 0;
  bool stopping_ = false;
};

}  // namespace waitline
