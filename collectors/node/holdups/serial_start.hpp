// What a rank has run before it had an OpenMP team. Only the team shows that its other threads were idle meanwhile.
#pragma once

#include <map>
#include <span>

#include "collectors/node/tree/thread_sight.hpp"
#include "core/batch.hpp"

namespace waitline {

class SerialStart {
 public:
  void add(std::span<const Sample> samples, pid_t process);
  /// Once that process has a team of several threads, this gives the run a holdup for the idle time that it reports.
  void book(Run& run, pid_t process, std::uint32_t threads);

 private:
  void make_room(pid_t process);

  std::map<std::pair<pid_t, SiteId>, Duration> times_;
  bool is_over_ = false;
};

}  // namespace waitline
