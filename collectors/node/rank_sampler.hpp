// Finds out, from outside, what a rank's threads do between its MPI calls.
#pragma once

#include <deque>

#include "collectors/node/python/python_sampler.hpp"
#include "collectors/node/sampling/cpu_sampler.hpp"
#include "collectors/node/sampling/far_stack.hpp"
#include "collectors/node/sampling/off_cpu.hpp"
#include "collectors/node/sampling/stragglers.hpp"
#include "collectors/node/sampling/team_meter.hpp"
#include "collectors/node/sampling/time_split.hpp"
#include "collectors/node/tick_map.hpp"

namespace waitline {

class RankSampler {
 public:
  RankSampler(pid_t process, pid_t thread, SiteNamer& namer, AddressSpace& space, TeamMeter& team);

  /// What is known of the time after a run's last event.
  struct Tail {
    JobTime until{};  // no other call returned before this
    JobTime in_mpi_since = JobTime::max();
  };

  /// Gives the run the samples up to its tail's end and the times off the CPU, and its status the bytes of I/O.
  void add_to(Run& run, Tail tail, const TickMap& monotonic);

  /// Then the next two must be called about a hundred times a second.
  [[nodiscard]] bool needs_frequent_looks() const;
  [[nodiscard]] bool wants_look(NodeTime now) const;
  void look(NodeTime now);
  [[nodiscard]] const PythonFamily* python() const { return python_ ? &python_->family : nullptr; }

  [[nodiscard]] SiteId origin() const { return whereabouts_.origin(); }
  [[nodiscard]] std::uint32_t threads() const { return main_.off_cpu.threads(); }
  /// Where the main thread runs, unless it sleeps.
  [[nodiscard]] std::optional<int> cpu() const { return main_.off_cpu.cpu(); }
  /// The main thread and the rest of its team.
  [[nodiscard]] std::vector<pid_t> team_ids() const;
  /// Whether other threads than those have run OpenMP code.
  [[nodiscard]] bool has_unwatched_team() const { return has_unwatched_team_; }
  /// Why the CPU cannot be sampled, or nothing.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  struct Thread {
    OffCpu off_cpu;
    std::uint8_t index = 0;
    std::optional<CpuSampler> on_cpu;
  };
  /// The main thread's origin until a time.
  using Origins = std::vector<std::pair<JobTime, SiteId>>;

  void start_sampling(pid_t id, Thread& thread, std::uint32_t threads);
  void sample_python_once_started();
  void follow_team();
  void find_busy_threads();
  void add_sample(Run& run, Sample sample, const Unwound& stack, JobTime taken);
  /// Takes the thread's oldest sample.
  void add_running(Run& run, Thread& thread, SiteId origin, JobTime taken);
  void add_sleep(Run& run, Thread& thread, JobTime now);
  /// Not where compiled code calls MPI below a Python that has only started it.
  [[nodiscard]] bool shows_python() const;
  void finish_look();
  void pass_python(Run& run, JobTime outside_until, JobTime inside_until, const TickMap& monotonic);
  Origins sample_main(Run& run, Tail tail, const TickMap& monotonic);
  void sample_other(Run& run, Thread& thread, const Origins& origins, const TickMap& monotonic);

  pid_t process_;
  pid_t main_id_;
  SiteNamer& namer_;
  AddressSpace& space_;
  TeamMeter& team_;
  Thread main_;
  FileDescriptor io_counters_;
  std::map<pid_t, Thread> others_;
  std::optional<Interpreter> unstarted_python_;  // many programs link Python, and never start it
  std::optional<PythonSampler> python_;
  std::deque<PythonRound> rounds_;
  std::map<pid_t, FarStack> far_stacks_;  // of the threads whose samples have been cut
  std::vector<TimedSample> in_regions_;   // of this run, until the whole team's are there
  std::string problem_;
  Whereabouts whereabouts_;
  TimeSplit split_;
  Duration queued_in_ended_threads_{};
  NodeTime next_survey_{};
  Duration unsampled_{};
  std::uint64_t read_ = 0;
  std::uint64_t written_ = 0;
  bool has_unwatched_team_ = false;
};

}  // namespace waitline
