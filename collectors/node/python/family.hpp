// Follows some Python processes and their descendants, with all their threads.
#pragma once

#include <set>

#include "collectors/node/python/thread_watch.hpp"
#include "core/note.hpp"
#include "os/process_handle.hpp"

namespace waitline {

class PythonFamily {
 public:
  explicit PythonFamily(Modules& modules) : modules_(modules) {}
  PythonFamily(const PythonFamily&) = delete;
  PythonFamily& operator=(const PythonFamily&) = delete;
  ~PythonFamily() = default;

  void add_root(pid_t process);
  /// It has become a job of its own.
  void give_up(pid_t process);
  /// Finds the processes and threads that have come and gone.
  void survey(NodeTime now);

  void look(NodeTime now);
  /// What the last look has seen. It is valid until the next survey.
  std::vector<const ThreadSight*> finish();

  [[nodiscard]] bool is_root(pid_t process) const { return roots_.contains(process); }
  [[nodiscard]] bool has_living_root() const;
  /// Whether it is a root, or descends from one.
  [[nodiscard]] bool includes(pid_t process) const;
  [[nodiscard]] bool has_worker(pid_t process) const;
  [[nodiscard]] bool is_readable(pid_t process) const {
    return members_.contains(process) && members_.at(process).python;
  }
  [[nodiscard]] bool runs_python(pid_t thread) const;
  /// Of the process's latest child.
  [[nodiscard]] std::string command_below(pid_t process) const;
  [[nodiscard]] const std::set<Note>& notes() const { return notes_; }

  /// It may give a frame another file.
  std::function<void(CodePlace&)> rename;

 private:
  struct Thread {
    ThreadWatch watch;
    python::Address state = 0;
  };
  struct Member {
    std::string image;  // it changes with each exec
    NodeTime begun{};
    pid_t parent = 0;
    std::uint64_t mark = 0;
    bool is_settled = false;  // it is known whether it has a Python to sample
    std::string command;
    std::optional<PythonProcess> python;
    std::map<pid_t, Thread> threads;
  };

  void examine(pid_t process, NodeTime now);
  void find_threads(pid_t process, Member& member);

  Modules& modules_;
  std::map<pid_t, ProcessHandle> roots_;
  std::map<pid_t, Member> members_;
  std::size_t threads_ = 0;
  std::set<Note> notes_;
};

}  // namespace waitline
