// A job without MPI on this node: one command, or some of the tasks that a launcher has started together.
//
// Most such processes only start an MPI job or become its ranks. So the aggregators hear of it only once it has done
// enough by itself.
#pragma once

#include <list>

#include "collectors/node/source.hpp"
#include "collectors/node/tree/watched_task.hpp"

namespace waitline {

class WatchedCommand final : public Source {
 public:
  /// The user has asked for this very one, a launcher has started it, or it has joined PyTorch's ranks by itself.
  enum class Origin : std::uint8_t { kAskedFor, kLauncher, kTorchrun, kTorchGroup };

  WatchedCommand(Feed& feed, const TickMaps& clocks, GpuMonitor& gpus, UserFiles files, Origin origin);

  /// A task's own children have its number, and are sampled with it.
  void add(pid_t process, WorldRank rank, bool joins_late);
  [[nodiscard]] bool samples(pid_t process) const override;
  [[nodiscard]] bool leads(pid_t process) const override;
  void add_team(ring::Reader ring, pid_t process, Tenure tenure);
  /// It has become another job's rank. If that was a task itself, the task ends.
  void give_up(pid_t process);
  /// The processes that a launcher in this job has started since the last call.
  std::vector<pid_t> take_tasks();
  /// Gives up the processes that have joined PyTorch's ranks since the last call.
  std::map<pid_t, TorchGroup> take_torch_ranks();
  /// The job that such ranks form. It is the same on all nodes, and for those that one of them starts.
  [[nodiscard]] JobInfo job_of_torch_ranks(std::uint32_t ranks) const;
  void release() override { released_ = true; }
  void end(int wait_status);
  void note_exit(pid_t process, bool is_success) override;
  [[nodiscard]] bool is_over_for(WorldRank rank) const override { return known_ranks_.contains(rank) && !running(); }

  bool drain(NodeTime now) override;
  [[nodiscard]] bool is_due(NodeTime now) const override;
  [[nodiscard]] bool is_quiet(NodeTime now) const override;
  [[nodiscard]] bool running() const override;
  [[nodiscard]] std::size_t rings() const override { return tasks_.size(); }

 private:
  struct Task : WatchedTask {
    using WatchedTask::WatchedTask;

    /// Of its first process, if the kernel or that process has told it.
    [[nodiscard]] std::optional<int> wait_status() const {
      const std::optional<int> status = sampler().family.root_handle().wait_status();
      return status ? status : told_status;
    }

    std::optional<int> told_status;  // 0 too if it has passed on to another job
    bool was_gone = false;           // at its last run
    bool has_ended = false;
  };

  [[nodiscard]] bool is_of_torch() const { return origin_ == Origin::kTorchrun || origin_ == Origin::kTorchGroup; }
  [[nodiscard]] bool is_worth_showing(NodeTime now) const;
  void introduce_siblings();
  void look_at_gpus(NodeTime now);
  void publish();
  void note_first_death(NodeTime now);
  void tell_course(NodeTime now);
  [[nodiscard]] bool has_ended_well(const Task& task) const;
  void send_runs(NodeTime now);

  SiteNamer namer_;
  Origin origin_;
  std::string first_id_;
  NodeTime began_;
  std::list<Task> tasks_;
  std::set<WorldRank> known_ranks_;
  std::vector<Member> ended_members_;
  EndOrder end_order_;
  std::optional<int> wait_status_;  // of a command that was asked for
  Duration ended_counted_{};
  Duration ended_missing_{};
  bool has_started_job_ = false;
  bool released_ = false;
  bool has_failed_ = false;
};

}  // namespace waitline
