// The main thread waits for the job, and nobody is at work: a worker has vanished, or threads wait for a lock.
#pragma once

#include "collectors/node/holdups/moment.hpp"
#include "core/activity.hpp"

namespace waitline {

struct Standstill {
  /// `began` is `since` on the job's clock.
  [[nodiscard]] Activity as_activity(JobTime began) const {
    return {.since = began,
            .origin = place,
            .calls = {{.site = call, .since = began}},
            .vanished_worker = static_cast<std::uint32_t>(vanished)};
  }

  NodeTime since{};
  SiteId call = kNoSite;  // of the main thread
  pid_t vanished = 0;
  SiteId place = kNoSite;  // where that worker was last seen, or where a thread waits for a lock
};

class StandstillWatch {
 public:
  std::optional<Standstill> judge(const Moment& moment);

 private:
  struct Worker {
    pid_t id = 0;
    SiteId place = kNoSite;
    bool is_of_library = false;
  };

  void follow_workers(const Moment& moment);

  std::map<pid_t, Worker> at_work_;  // the processes among them
  std::optional<Worker> vanished_;   // since the main thread began to wait
  std::optional<NodeTime> since_;
};

}  // namespace waitline
