// What a process's command line and environment say of how it was started.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "core/hash.hpp"
#include "core/job_info.hpp"

namespace waitline {

/// The command of Waitline through which mpirun starts each rank.
inline constexpr const char* kAgentCommand = "rank-agent";

class Launch {
 public:
  explicit Launch(pid_t process);

  /// One of those that a launcher has started together. Its descendants have the same.
  struct Task {
    WorldRank rank{};
    std::uint32_t count = 1;
    std::string launch;  // the same on all nodes; empty where the launcher tells none
    bool is_of_torchrun = false;
  };
  [[nodiscard]] const std::optional<Task>& task() const { return task_; }
  [[nodiscard]] bool is_torch_rank() const { return task_ && task_->is_of_torchrun; }
  /// It starts a job's tasks, and then only waits.
  [[nodiscard]] bool is_launcher() const;
  /// It chooses a collector, and then turns into a task.
  [[nodiscard]] bool is_agent() const { return words_.size() > 1 && words_[1] == kAgentCommand; }
  /// The socket to which its probe reports. Empty if it names none.
  [[nodiscard]] std::string collector() const { return variable("WAITLINE_SOCKET"); }
  /// It has emptied it, or is in the midst of an exec.
  [[nodiscard]] bool lacks_environment() const { return lacks_environment_; }
  /// Its launcher was told to bind nothing.
  [[nodiscard]] bool is_unbound() const;
  [[nodiscard]] bool is_switched_off() const;
  /// Whether it is the first process of a task of Slurm's, under a probe that reports to that collector.
  [[nodiscard]] bool is_slurm_task_for(const std::string& socket_name) const;
  /// The processes of one task or command have the same. 0 if nothing sets them apart from all others.
  [[nodiscard]] std::uint64_t mark() const;
  /// The same, but only of its task.
  [[nodiscard]] std::uint64_t task_mark() const { return task_ ? combine(raw(task_->rank) + 1, task_->launch) : 0; }

  [[nodiscard]] Allocation allocation() const;
  /// Empty outside Slurm.
  [[nodiscard]] std::string slurm_job() const { return variable("SLURM_JOB_ID"); }
  /// By Slurm, on this node.
  [[nodiscard]] std::uint32_t granted_gpus() const;
  /// Nothing if it may use all.
  [[nodiscard]] std::optional<std::vector<std::string>> visible_gpus() const;
  /// 0 if unknown.
  [[nodiscard]] std::uint64_t planned_steps() const;

  /// Of a command, or of all its launcher's tasks. It lacks the user.
  [[nodiscard]] JobInfo job() const;
  /// Under an interpreter, the script.
  [[nodiscard]] std::string program() const;
  /// Its beginning, without the program's folder.
  [[nodiscard]] std::string command() const;

 private:
  [[nodiscard]] std::string variable(const std::string& name) const;
  [[nodiscard]] std::int64_t number(const std::string& name) const;
  [[nodiscard]] std::optional<Task> find_task() const;

  pid_t process_;
  pid_t parent_ = 0;
  bool lacks_environment_ = true;
  std::map<std::string, std::string> variables_;
  std::vector<std::string> words_;
  std::optional<Task> task_;
};

}  // namespace waitline
