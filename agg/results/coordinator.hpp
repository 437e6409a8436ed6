// Aggregator 0's second job: it knows every job, decides plans and endings, and merges the results.
// It belongs to the thread that takes the steps. Others get snapshots.
#pragma once

#include <map>

#include "agg/cluster/mail.hpp"
#include "agg/results/job_record.hpp"
#include "agg/results/roll_call.hpp"
#include "core/snapshot.hpp"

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
  bool records = false;  // whether there is a flight recorder
  Executor planner = run_at_once;
  Spawn spawn;  // without it, all findings are judged in the step
};

struct RecordingVerdict {
  enum class Kind : std::uint8_t { kOrdered, kJobHasEnded, kJobIsKernel, kJobLacksMpi, kTooMany };
  Kind kind = Kind::kOrdered;
  std::uint32_t count = 0;  // of the job's recordings
};

class Coordinator {
 public:
  enum class Standing : std::uint8_t {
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
  void note_read(JobKey job, JobTime frontier) { jobs_.at(job)->windows.note_read(frontier); }
  /// Ends every job in the next step, with what has arrived, and then stops the aggregators.
  void stop();
  /// Stops them after the next step, and leaves the jobs to their successors.
  void suspend();

  void order_checkpoint() { checkpoint_due_ = true; }
  void note_kept(bool will_keep);
  [[nodiscard]] bool has_unkept_close() const {
    return std::ranges::any_of(jobs_, [](const auto& entry) { return entry.second->sources.has_unkept_close(); });
  }
  [[nodiscard]] const JobRecords& records() const { return jobs_; }
  void adopt(JobRecords records);
  /// Makes adopted jobs fit these aggregators, and returns their plans.
  Orders resume(JobTime now);

  RecordingVerdict order_recording(const std::string& job_id);
  void tell(News news);
  Health& health() { return health_; }

  Orders give_orders(JobTime now);
  void take_results(const Orders& orders, Post& in);

  /// What has happened to findings since the last call.
  std::vector<News> take_news();

  [[nodiscard]] std::uint64_t instance() const { return settings_.instance; }
  [[nodiscard]] bool any_running() const;
  [[nodiscard]] Snapshot snapshot() const;
  /// As a snapshot has it.
  [[nodiscard]] std::function<std::shared_ptr<const JobReport>()> report_of(
      const std::shared_ptr<JobRecord>& job) const;

 private:
  using Job = JobRecord;

  bool open(const JobInfo& info, JobTime now);
  [[nodiscard]] AggregatorRank least_busy() const;
  [[nodiscard]] bool is_over(const Job& job) const;
  void judge(Job& job, JobTime horizon);
  void announce(Job& job, const Finding& finding);
  [[nodiscard]] bool has_room_for(const JobInfo& info) const;
  void lay_out(Job& job, JobTime now);
  void take_findings(Job& job, Ledger& ledger);
  void take_back_findings(Job& job, bool waits);
  [[nodiscard]] Job* find(const std::string& job_id) const;

  CoordinatorSettings settings_;
  JobRecords jobs_;
  Health health_;
  RollCall roll_call_;
  std::vector<RecordingOrder> recordings_;
  std::vector<News> news_;
  JobTime now_{};
  std::uint64_t steps_ = 0;
  bool stopping_ = false;
  bool suspending_ = false;
  bool checkpoint_due_ = false;
  bool keeps_ = false;
  JobTime kept_at_{};
};

}  // namespace waitline
