// Follows a process and all its descendants, with all their threads.
//
// The kernel hands out ids in order, so each look finds what is new by trying the few ids since the last one. A thread
// that lives for a millisecond is thus as likely to be seen, in that millisecond, as any other.
#pragma once

#include <set>

#include "collectors/node/tree/launch.hpp"
#include "collectors/node/tree/thread_watch.hpp"
#include "core/note.hpp"
#include "os/process_handle.hpp"
#include "os/process_tree.hpp"

namespace waitline {

class Family {
 public:
  Family(pid_t root, Modules& modules);
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  ~Family() = default;

  /// It has become another job's, and takes its descendants along.
  void give_up(pid_t process);
  /// Reads every process anew, to find what has ended, and what a look has missed.
  void survey(NodeTime now);

  void look(NodeTime now);
  /// What the last look has seen. It is valid until the next look or survey.
  std::vector<const ThreadSight*> finish();

  [[nodiscard]] pid_t root() const { return root_.id(); }
  [[nodiscard]] bool has_living_root() const { return !has_lost_root_ && !root_.has_ended(); }
  /// Whether it is a member, or descends from one that is not another job's.
  [[nodiscard]] bool includes(pid_t process) const;
  /// When it was first seen to run its present program. Nothing for a stranger.
  [[nodiscard]] std::optional<NodeTime> begin_of(pid_t process) const;
  [[nodiscard]] bool has_python(pid_t process) const;
  [[nodiscard]] bool is_below_python(pid_t process) const;
  [[nodiscard]] bool runs_python(pid_t thread) const;
  /// Of the process's latest child.
  [[nodiscard]] std::string command_below(pid_t process) const;
  bool holds_pipe(pid_t process, std::uint64_t pipe, NodeTime now);
  /// Whether some of its descendants live, and are another job's.
  [[nodiscard]] bool has_foreigners() const { return !foreigners_.empty(); }
  [[nodiscard]] bool has_unreadable() const;
  /// The descendants that a launcher has made tasks since the last call.
  std::vector<pid_t> take_tasks() { return std::exchange(tasks_, {}); }
  /// As the kernel has counted it up to the last survey, with that of all children that have ended.
  [[nodiscard]] Duration cpu_time() const;
  [[nodiscard]] const std::set<Note>& notes() const { return notes_; }

  [[nodiscard]] const ProcessHandle& root_handle() const { return root_; }
  /// Call it once the root has ended, to learn of those that no survey has missed yet.
  void note_ends(NodeTime now);
  /// The descendant that a signal has last struck down.
  struct Casualty {
    pid_t process = 0;
    std::string program;
    int wait_status = 0;
    NodeTime at{};
  };
  [[nodiscard]] const std::optional<Casualty>& casualty() const { return casualty_; }

  /// It may give a frame another file.
  ThreadWatch::Rename rename;
  /// How closely to look at a thread.
  std::function<ThreadWatch::Depth(pid_t thread)> depth_of;
  /// Then its processes may become ranks, and one that has lost its parent before it was seen is known by its
  /// environment.
  bool is_command = false;
  /// Then a launcher's tasks stay members.
  bool keeps_tasks = false;

 private:
  struct Relative {
    ProcessStat stat;
    std::string image;                    // it changes with each exec, and is empty where the process may not be read
    bool may_be_in_exec = false;          // the kernel shows a new image a moment before its environment
    bool is_top = false;                  // no member will inherit its CPU time
    NodeTime next_search{};               // for its libraries
    std::optional<ProcessHandle> handle;  // once it has lived for a while
    NodeTime next_pipe_search{};
    std::vector<std::uint64_t> pipes;
    std::unique_ptr<SampledProcess> process;
    std::map<pid_t, ThreadWatch> threads;
  };

  void admit_newcomers(NodeTime now);
  [[nodiscard]] bool is_own_orphan(pid_t process, pid_t parent) const;
  /// Adds it if it is new. False if it has gone, or is another job's.
  bool examine(pid_t process, NodeTime now);
  bool begin_image(pid_t process, std::string image, NodeTime now);
  void search_libraries(Relative& relative, NodeTime now);
  void find_threads(Relative& relative);
  void add_thread(Relative& relative, pid_t thread);
  static void find_python_threads(Relative& relative);
  void note_end(Relative& relative, NodeTime now);
  void forget(pid_t process);

  Modules& modules_;
  ProcessHandle root_;
  bool has_lost_root_ = false;
  std::uint64_t mark_ = 0;
  std::string collector_;    // that the root names
  std::set<pid_t> reapers_;  // the root's ancestors, one of which gets an orphan
  FileDescriptor load_;
  pid_t last_id_ = 0;
  std::map<pid_t, Relative> relatives_;
  std::map<pid_t, ProcessHandle> foreigners_;
  std::vector<pid_t> tasks_;
  std::size_t threads_ = 0;
  Duration of_ended_{};  // the CPU time that no member has inherited
  std::set<Note> notes_;
  std::optional<Casualty> casualty_;
};

}  // namespace waitline
