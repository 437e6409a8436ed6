// A job on this node, as its collector drives it: an MPI job's ranks, or a kernel.
#pragma once

#include "collectors/node/course/course_watch.hpp"
#include "collectors/node/gpu/gpu_watch.hpp"
#include "collectors/node/tick_map.hpp"
#include "wire/link/uplink.hpp"

namespace waitline {

class Source {
 public:
  /// `clocks` are blank. Each job has its own, since it can write to what they are resumed from.
  Source(Feed& feed, TickMaps clocks, GpuMonitor& gpus) : feed_(feed), clocks_(std::move(clocks)), gpus_(gpus) {}
  virtual ~Source() = default;

  /// Call it before drain().
  void follow(TickSource source, TickReading now, JobTime target) {
    if (clocks_.at(raw(source)).follow(now, target)) clock_has_changed(source);
  }
  /// Moves what is due from the rings to the feed. Returns whether more is waiting.
  virtual bool drain(NodeTime now) = 0;
  /// Whether drain() may have anything to do. This is asked a hundred times a second, or less while all are quiet.
  [[nodiscard]] virtual bool is_due(NodeTime /*now*/) const { return true; }
  [[nodiscard]] virtual bool is_quiet(NodeTime /*now*/) const { return false; }
  /// Whether any of its processes here is alive.
  [[nodiscard]] virtual bool running() const = 0;
  /// Whether it samples this process as a member of a family; and whether as one of its ranks or tasks.
  [[nodiscard]] virtual bool samples(pid_t /*process*/) const { return false; }
  [[nodiscard]] virtual bool leads(pid_t /*process*/) const { return false; }
  [[nodiscard]] virtual std::size_t rings() const { return 1; }

  /// Whether it has had this rank, and all its processes have ended. Then the rank is that of a later job.
  [[nodiscard]] virtual bool is_over_for(WorldRank /*rank*/) const { return false; }
  /// A task or a Python process, perhaps of another job, is ending of its own accord.
  virtual void note_exit(pid_t /*process*/, bool /*is_success*/) {}

  /// The user has sent the job a signal to end it.
  void note_cancelled() { course_.note_cancelled(); }
  /// Leaves the job running, and unwatched.
  virtual void release() {}

  void hurry() { next_turn_ = {}; }
  [[nodiscard]] const Feed& feed() const { return feed_; }

 protected:
  [[nodiscard]] JobTime job_time(NodeTime time) const {
    return clocks_.at(raw(TickSource::kMonotonic)).to_job_time(static_cast<Ticks>(time.time_since_epoch().count()));
  }
  virtual void clock_has_changed(TickSource /*source*/) {}

  Feed& feed_;
  TickMaps clocks_;
  CourseWatch course_;
  GpuWatch gpus_;
  NodeTime next_turn_{};
};

}  // namespace waitline
