// Finds out, from outside, what a rank's main thread does between its MPI calls.
#pragma once

#include "collectors/node/sampling/cpu_sampler.hpp"
#include "collectors/node/sampling/off_cpu.hpp"
#include "collectors/node/symbols/site_namer.hpp"
#include "collectors/node/tick_map.hpp"
#include "core/batch.hpp"

namespace waitline {

class RankSampler {
 public:
  RankSampler(pid_t process, pid_t thread, std::uint32_t ranks, SiteNamer& namer, AddressSpace& space);

  /// What is known of the time after a run's last event.
  struct Tail {
    JobTime until{};  // no other call returned before this
    JobTime in_mpi_since = JobTime::max();
  };

  /// Gives the run the samples up to its tail's end, and its status the times off the CPU.
  void add_to(Run& run, Tail tail, const TickMap& monotonic);

  [[nodiscard]] SiteId origin() const { return whereabouts_.origin(); }
  [[nodiscard]] std::uint32_t threads() const { return off_cpu_.threads(); }
  /// Why the CPU cannot be sampled, or nothing.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  void add_sample(Run& run, const StackCopy& stack, JobTime taken, Duration time, bool blocked);

  SiteNamer& namer_;
  AddressSpace& space_;
  OffCpu off_cpu_;
  std::optional<CpuSampler> on_cpu_;
  std::string problem_;
  Whereabouts whereabouts_;
};

}  // namespace waitline
