// Finds the threads of a rank that are worth sampling, and keeps a sampler on each.
#pragma once

#include <functional>

#include "collectors/node/sampling/cpu_sampler.hpp"
#include "collectors/node/sampling/off_cpu.hpp"
#include "collectors/node/sampling/team_meter.hpp"
#include "core/placement.hpp"

namespace waitline {

/// 100 Hz for up to 16 threads in a rank. More are sampled less often, since one collector unwinds all their stacks.
/// The period is odd so as not to keep step with a program.
constexpr Duration sampling_period(std::uint32_t threads) { return 10'007us * std::clamp(threads / 16, 1U, 20U); }

class RankThreads {
 public:
  struct Thread {
    OffCpu off_cpu;
    std::uint8_t index = 0;
    std::unique_ptr<CpuSampler> on_cpu;
    Duration in_kernel{};
    ThreadLibrary library = ThreadLibrary::kNone;  // that has started it
    NodeTime last_sampled{};
    bool runs_kernels = false;
  };

  RankThreads(pid_t process, pid_t main_thread, AddressSpace& space)
      : main{OffCpu(process, main_thread)}, process_(process), space_(space) {}

  /// The rank's number of threads sets the period.
  void start_sampling(Thread& thread, std::uint32_t threads);
  void follow(const TeamMeter& team);
  /// Returns whether threads that end too soon to be found have been busy.
  bool find_busy(const std::function<bool(pid_t)>& is_sampled_elsewhere);
  /// For an ordinary user, the kernel takes no sample within a system call. Threads that make many are stopped instead.
  void include_kernel();

  [[nodiscard]] pid_t main_id() const { return main.off_cpu.thread(); }
  /// Whether it samples that thread by its CPU time.
  [[nodiscard]] bool samples(pid_t thread) const { return thread == main_id() || others.contains(thread); }
  /// The main thread and the rest of its team.
  [[nodiscard]] std::vector<pid_t> team_ids() const;
  /// The other threads that a library has started, and that have lately been busy.
  [[nodiscard]] std::map<pid_t, ThreadLibrary> library_threads(NodeTime now) const;
  /// For how long those of the team that have ended were ready, but had no CPU.
  [[nodiscard]] Duration queued_in_ended() const { return queued_in_ended_threads_; }
  /// Why the CPU cannot be sampled, or nothing.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  Thread main;
  std::map<pid_t, Thread> others;

 private:
  pid_t process_;
  AddressSpace& space_;
  std::string problem_;
  Duration queued_in_ended_threads_{};
  Duration unsampled_{};
  std::optional<Duration> of_unknown_threads_;  // the CPU time of those that ended before they were found
  Duration of_ended_threads_{};
};

}  // namespace waitline
