// The one sampler for a process with all its descendants: a command, a task, a kernel, or a rank that runs Python or
// starts short-lived threads.
//
// It goes by the clock, since Python's frames must be read while they exist, and a thread may end at any moment.
#pragma once

#include <deque>

#include "collectors/node/course/python_faults.hpp"
#include "collectors/node/gpu/gpu_log.hpp"
#include "collectors/node/holdups/holdups.hpp"
#include "collectors/node/kernel/allowance.hpp"
#include "collectors/node/neighbours.hpp"
#include "collectors/node/symbols/site_namer.hpp"
#include "collectors/node/tree/family.hpp"

namespace waitline {

/// One look at all threads.
struct Round {
  /// For how much of its length the thread had a CPU.
  [[nodiscard]] Duration running_time(const ThreadSight& thread) const;

  NodeTime time{};
  Duration length{};
  double usual_cpu_share = 1;   // for a thread that is too new to have its own
  std::vector<Sample> leading;  // the main thread's, or stand-ins for the workers that it waits for
  std::vector<Sample> others;
  std::vector<OwnLoss> losses;  // they add up to no more than its length
  Duration blocked{};           // also where the losses call that a wait for a stage or a pool
  std::vector<Holdup> holdups;  // the samples of their causes are among the others
  std::optional<Standstill> standstill;
  std::map<pid_t, SiteId> places;  // of the processes whose first thread was sampled
  SiteId peers_wait = kNoSite;     // the call in which the main thread waits for PyTorch's other ranks
  SiteId gpu_wait = kNoSite;       // that in which the leading samples wait for the GPU
  // These are valid until the next look.
  std::vector<const ThreadSight*> threads;
  const ThreadSight* main = nullptr;        // the one that the job waits for
  std::vector<const ThreadSight*> helpers;  // the other threads that are at work
  std::string command;                      // that the main thread waits for
  std::uint32_t pool_workers = 0;
  std::uint32_t busy_workers = 0;
};

class FamilySampler final : Informant {
 public:
  enum class Subject : std::uint8_t { kCommand, kKernel, kMpiRank, kTorchRank };

  FamilySampler(pid_t process, Subject subject, SiteNamer& namer, GpuLog& gpu, Duration least_period = kPeriod);

  static constexpr Duration kPeriod = 10ms;

  [[nodiscard]] Subject subject() const { return subject_; }
  [[nodiscard]] bool is_due(NodeTime now) const { return now >= next_look_; }
  /// Then all its work is other samplers' now, and it looks seldom.
  [[nodiscard]] bool is_dormant() const { return is_dormant_; }
  /// Call finish() before the next.
  void look(NodeTime now);
  /// The last look, if it has not been given out yet.
  std::optional<Round> finish();
  /// The next look stands for the time from now, and holdups are judged anew.
  void restart(NodeTime now);

  /// As of the last look.
  [[nodiscard]] const Demand& demand() const { return demand_; }
  [[nodiscard]] const CpuSet& cpus() const { return cpus_; }

  Family family;
  FileLog files;
  PythonFaults faults;
  /// The job's other tasks on this node.
  struct Siblings {
    Demand demand;  // of those on the same CPUs
    std::function<bool(pid_t)> include;
  } siblings;

 private:
  SiteId place_of(const ThreadSight& thread) override;
  SiteId call_of(const ThreadSight& thread) override;
  SiteId site_of(std::span<const CodePlace> frames, const std::string& call) override;
  bool holds_pipe(pid_t process, std::uint64_t pipe) override;
  std::string neighbours() override;

  SiteId place_of(const ThreadSight& thread, const std::string& command);
  Sample sample_of(const ThreadSight& thread, Round& round, const std::string& command = "");
  [[nodiscard]] const ThreadSight* choose_main(std::span<const ThreadSight* const> threads) const;
  void find_gpu_waits(std::vector<const ThreadSight*>& threads);
  void add_without_python(Round& round);
  std::vector<const ThreadSight*> add_leading(Round& round, const ThreadSight& main);
  void add_holdups(Round& round);
  void measure_cost(Duration began);

  Subject subject_;
  SiteNamer& namer_;
  GpuLog& gpu_;
  std::deque<ThreadSight> awaiting_gpu_;  // in this round, in place of their threads' own sights
  Allowance allowance_;
  std::string main_file_;
  std::set<pid_t> logged_;  // the threads whose calls on files are, in this round
  Holdups holdups_;
  std::vector<OwnLoss> unbooked_waits_;  // of holdups, in no round's losses yet
  Neighbours neighbours_;
  Duration least_period_;
  Duration cost_{};  // of a round, on average
  double cores_ = 1;
  CpuSet cpus_;
  Demand demand_;
  NodeTime looked_{};
  NodeTime last_busy_{};
  bool is_dormant_ = false;
  bool fills_cores_ = false;
  Duration slept_{};   // the part of the time since the look before in which it was dormant
  Duration length_{};  // of the look that is not finished
  NodeTime next_look_{};
  NodeTime next_survey_{};
  NodeTime next_allowance_{};
};

}  // namespace waitline
