// One look at all threads of a family, as the judges of holdups see it. They read nothing by themselves.
#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "collectors/node/tree/thread_sight.hpp"

namespace waitline {

using Sights = std::vector<const ThreadSight*>;

template <class Fits>
Sights sights_where(std::span<const ThreadSight* const> threads, Fits fits) {
  Sights found;
  std::ranges::copy_if(threads, std::back_inserter(found),
                       [&](const ThreadSight* one) { return std::invoke(fits, *one); });
  return found;
}

/// What the judges may ask about the family.
class Informant {
 public:
  Informant() = default;
  Informant(const Informant&) = delete;
  Informant& operator=(const Informant&) = delete;
  virtual ~Informant() = default;

  virtual SiteId place_of(const ThreadSight& thread) = 0;
  /// The user's line at which it waits.
  virtual SiteId call_of(const ThreadSight& thread) = 0;
  /// Of some Python frames or, with its name, of a call that they make.
  virtual SiteId site_of(std::span<const CodePlace> frames, const std::string& call) = 0;
  virtual bool holds_pipe(pid_t process, std::uint64_t pipe) = 0;
  /// The other programs that have lately been busy on its CPUs. It is dear.
  virtual std::string neighbours() = 0;
};

/// Threads that are ready to run.
struct Demand {
  double threads = 0;
  double ordinary = 0;  // those that no library has started
  double cpu = 0;       // the cores that they get

  Demand operator+(const Demand& other) const {
    return {threads + other.threads, ordinary + other.ordinary, cpu + other.cpu};
  }
  Demand operator-(const Demand& other) const {
    return {threads - other.threads, ordinary - other.ordinary, cpu - other.cpu};
  }
};

class Moment {
 public:
  Moment(NodeTime at, Duration span, double all_cores, std::span<const ThreadSight* const> all,
         const ThreadSight& leader, Informant& asked);

  /// It runs, or waits for something outside the job: a file, a download, the end of a pause. The helpers of runtimes
  /// and libraries count only while they run.
  [[nodiscard]] bool is_at_work(const ThreadSight& thread) const;
  /// The share of a core that it uses.
  [[nodiscard]] double cpu_of(const ThreadSight& thread) const;
  [[nodiscard]] double cpu_of(std::span<const ThreadSight* const> some) const;
  /// The cores that all threads would use if no other program took any. A saving can be no larger than these allow.
  [[nodiscard]] double wanted_cores() const {
    return std::min(static_cast<double>(std::ranges::count_if(threads, &ThreadSight::runs)), cores);
  }
  [[nodiscard]] Demand demand() const;
  /// The threads of that process and its descendants.
  [[nodiscard]] Sights below(pid_t process) const;
  /// Those of them that are at work; only the running ones, if there are any.
  [[nodiscard]] Sights at_work_below(pid_t process) const;
  /// Null if it was not seen.
  [[nodiscard]] const ThreadSight* first_thread_of(pid_t process) const;

  /// The share of the time that would be saved if so much work were spread over so many lanes. The part of it that
  /// computes needs cores.
  [[nodiscard]] double saved_share(double work, double lanes, double cpu) const {
    return std::max(1 - std::max(work / lanes, cpu / cores), 0.0);
  }
  /// By this factor a sum fades in this moment, if it remembers about that long.
  [[nodiscard]] double fading(Duration memory) const { return std::exp(-seconds(length) / seconds(memory)); }

  NodeTime time;
  Duration length;
  double cores;
  std::span<const ThreadSight* const> threads;
  const ThreadSight& main;
  Informant& informant;
  Demand of_siblings;  // the job's other tasks on the same CPUs

 private:
  double usual_cpu_share_;
  std::multimap<pid_t, const ThreadSight*> by_process_;
  std::multimap<pid_t, pid_t> children_;
};

}  // namespace waitline
