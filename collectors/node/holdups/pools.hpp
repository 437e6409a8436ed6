// Some of a pool's workers are idle: they wait for a straggler, or for tasks.
//
// Which it is shows only in what happens next, so such moments are held back until then.
#pragma once

#include <set>

#include "collectors/node/holdups/books.hpp"
#include "collectors/node/holdups/pool.hpp"

namespace waitline {

class Pools {
 public:
  /// It only follows the workers in a moment that is lost otherwise. A slow stage explains what it has held back, too.
  void judge(const Moment& moment, std::span<const Part> parts, bool is_lost, bool has_slow_stage, Books& books);

  /// The Python pool that has worked last, if it is still in use.
  [[nodiscard]] const Pool* latest(NodeTime now) const;

 private:
  struct Judged {
    Pool pool;
    Books tail;  // since the workers began to run out of tasks
    std::optional<NodeTime> tail_since;
    Books unfed;  // since they last got one
    Books fed;    // the earlier waits for tasks, until the pool is known to be in steady use
    std::uint32_t feedings = 0;
    double time = 0;  // in seconds, lately
    double work = 0;
    std::set<SiteId> feeding_code;
  };

  void follow(const Moment& moment, std::span<const Part> parts);
  /// These return whether the pool loses time in that way now.
  static bool judge_tail(Judged& judged, const Moment& moment, std::span<const Part> parts, Books& books);
  bool judge_feeding(Judged& judged, const Moment& moment, Books& books);
  void settle_feeding(Judged& judged, const Moment& moment, Books& books);
  void note_serial_code(const Moment& moment);

  std::map<std::uint64_t, Judged> pools_;
  /// What the main thread has lately done with no pool in use. It may turn out to be what feeds one.
  struct Serial {
    Duration time{};
    bool computes = false;
  };
  std::map<SiteId, Serial> serial_;
  NodeTime serial_since_{};
};

}  // namespace waitline
