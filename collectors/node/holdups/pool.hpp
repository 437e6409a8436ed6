// Workers that do the same work, and the tasks that they are at.
#pragma once

#include "collectors/node/holdups/roles.hpp"
#include "core/holdup.hpp"

namespace waitline {

class Pool {
 public:
  /// A pool that has had no task for so long is not in use.
  static constexpr Duration kLongestWait = 10s;

  /// Call it for each moment, also while it has no members.
  void follow(std::span<const Part* const> members, const Moment& moment);

  [[nodiscard]] bool is_in_use(NodeTime now) const { return width > 1 && now <= last_busy + kLongestWait; }
  /// So many can work at once. A semaphore or a lock may keep the others back.
  [[nodiscard]] double lanes() const { return width - (full_looks_ > 0 ? throttled_ / full_looks_ : 0); }
  /// Says why the last tasks are the last, and how many workers would do.
  [[nodiscard]] Circumstances explain_last_tasks(NodeTime now) const;
  /// Whether it has ever worked beside another.
  [[nodiscard]] bool had_company(const Part& member) const;

  Part::Kind kind = Part::Kind::kWorker;
  pid_t owner = 0;          // the process whose threads they are
  std::uint32_t width = 0;  // the most that have taken part; some pools end their idle ones
  NodeTime last_busy{};
  // Of this moment.
  std::vector<const Part*> busy;
  std::uint32_t between_tasks = 0;  // they have just had one, and so wait for no straggler
  bool is_fed = false;              // an idle worker has got a task

 private:
  struct Task {
    NodeTime since{};
    std::uint32_t number = 0;  // in its batch
    bool had_company = false;
  };

  void follow_tasks(const Moment& moment);

  std::map<pid_t, Task> tasks_;
  std::vector<pid_t> ids_;
  NodeTime in_use_since_{};
  double full_looks_ = 0;  // in which all had a task
  double throttled_ = 0;   // the sum of those that were kept back in them
  NodeTime last_full_{};
  NodeTime first_task_{};
  bool is_renewed_ = false;
  bool shows_tasks_ = false;  // so that their ends are seen even where the next follows at once
  // A batch lasts until workers that have run out of tasks get new ones.
  std::uint32_t begun_ = 0;
  std::uint32_t finished_ = 0;
  std::uint32_t peak_ = 0;
  Duration finished_time_{};
};

}  // namespace waitline
