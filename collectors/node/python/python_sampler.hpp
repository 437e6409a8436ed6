// The one sampler for every watched Python process: a rank, a kernel or a script, with all its descendants.
//
// It goes by the clock, since Python's frames must be read while they exist. It never stops a thread.
#pragma once

#include "collectors/node/kernel/allowance.hpp"
#include "collectors/node/python/family.hpp"
#include "collectors/node/python/pools.hpp"
#include "collectors/node/symbols/site_namer.hpp"
#include "core/observation.hpp"

namespace waitline {

/// One look at all threads.
struct PythonRound {
  NodeTime time{};
  Duration length{};
  std::vector<Sample> leading;  // the main thread's, or stand-ins for the workers that it waits for
  std::vector<Sample> others;
  std::vector<OwnLoss> losses;  // they add up to no more than its length
  SiteId peers_wait = kNoSite;  // the call in which the main thread waits for torchrun's other ranks
  // These are valid until the next look.
  const ThreadSight* main = nullptr;
  std::vector<const ThreadSight*> helpers;  // the other threads that are at work
  std::string command;                      // that the main thread waits for
  std::uint32_t pool_workers = 0;
  std::uint32_t busy_workers = 0;
};

class PythonSampler {
 public:
  enum class Subject : std::uint8_t { kScript, kMpiRank, kTorchRank };

  PythonSampler(pid_t process, Subject subject, SiteNamer& namer, Duration least_period = kPeriod);

  static constexpr Duration kPeriod = 10ms;

  [[nodiscard]] bool is_due(NodeTime now) const { return now >= next_look_; }
  /// Call finish() before the next.
  void look(NodeTime now);
  /// The last look, if it has not been given out yet.
  std::optional<PythonRound> finish();
  /// The next look stands for the time from now, and pools begin anew.
  void restart(NodeTime now);

  PythonFamily family;

 private:
  /// A pool's wait for tasks, until it is known whether more are to come.
  struct Pending {
    NodeTime since{};
    std::vector<Sample> causes;
    std::vector<OwnLoss> if_fed;
    std::vector<OwnLoss> otherwise;
  };

  Sample sample_of(const ThreadSight& thread, Duration length, const std::string& command = "");
  SiteId call_of(const ThreadSight& thread);
  std::vector<const ThreadSight*> add_leading(PythonRound& round, const ThreadSight& main);
  void add_pool(PythonRound& round, const PoolState& pool, std::span<const ThreadSight* const> leaders);
  void measure_cost(Duration began);

  Subject subject_;
  SiteNamer& namer_;
  Allowance allowance_;
  std::string main_file_;
  Pools pools_;
  Pending pending_;
  Duration least_period_;
  Duration cost_{};  // of a round, on average
  double cores_ = 1;
  NodeTime looked_{};
  NodeTime surveyed_{};
  Duration unseen_{};  // for so long, a thread that the last survey found may have run
  Duration length_{};  // of the look that is not finished
  NodeTime next_look_{};
  NodeTime next_survey_{};
  NodeTime next_allowance_{};
};

/// These add to one that is alike. The samples are bounded: beyond, their time has no place.
void merge(std::vector<Sample>& samples, const Sample& sample);
void merge(std::vector<OwnLoss>& losses, const OwnLoss& loss);

}  // namespace waitline
