// Finds out, from outside, what a rank's threads do between its MPI calls.
#pragma once

#include <deque>

#include "collectors/node/sampling/far_stack.hpp"
#include "collectors/node/sampling/rank_threads.hpp"
#include "collectors/node/sampling/stragglers.hpp"
#include "collectors/node/sampling/time_split.hpp"
#include "collectors/node/tick_map.hpp"
#include "collectors/node/tree/family_sampler.hpp"
#include "collectors/node/unread_calls.hpp"

namespace waitline {

class RankSampler {
 public:
  /// Within a command, Python's frames, short-lived threads and children are the command's to sample.
  enum class Reach : std::uint8_t { kFamily, kOwnThreads };

  RankSampler(pid_t process, pid_t thread, SiteNamer& namer, AddressSpace& space, TeamMeter& team, Reach reach);

  /// What is known of the time after a run's last event.
  struct Tail {
    JobTime until{};  // no other call returned before this
    JobTime in_mpi_since = JobTime::max();
    bool is_between_polls = false;
  };

  /// Gives the run the samples up to its tail's end and the times off the CPU, and its status the bytes of I/O.
  void add_to(Run& run, Tail tail, const TickMap& monotonic);
  /// Gives the run the samples from between these calls, which it will not have.
  void pass_over(Run& run, const UnreadCalls& calls, const TickMap& monotonic);

  /// Then the next two must be called about a hundred times a second.
  [[nodiscard]] bool needs_frequent_looks() const;
  [[nodiscard]] bool wants_look(NodeTime now) const;
  void look(NodeTime now);
  [[nodiscard]] const Family* family() const { return family_ ? &family_->family : nullptr; }
  /// Null unless Python's frames stand for its main thread.
  [[nodiscard]] FamilySampler* python_sampler() { return family_ && shows_python() ? &*family_ : nullptr; }
  [[nodiscard]] pid_t main_id() const { return threads_.main_id(); }
  /// Of its main thread, outside MPI.
  [[nodiscard]] SiteId last_place() const { return last_place_; }
  void append_files(std::vector<FileUse>& all) const;
  [[nodiscard]] bool samples(pid_t thread) const { return threads_.samples(thread); }

  [[nodiscard]] SiteId origin() const { return is_paused_ ? kNoSite : whereabouts_.origin(); }
  [[nodiscard]] std::uint32_t threads() const { return threads_.main.off_cpu.threads(); }
  /// Where the main thread runs, unless it sleeps.
  [[nodiscard]] std::optional<int> cpu() const { return threads_.main.off_cpu.cpu(); }
  [[nodiscard]] std::vector<pid_t> team_ids() const { return threads_.team_ids(); }
  [[nodiscard]] std::map<pid_t, ThreadLibrary> library_threads(NodeTime now) const {
    return threads_.library_threads(now);
  }
  /// Whether other threads than those have run OpenMP code.
  [[nodiscard]] bool has_unwatched_team() const { return has_unwatched_team_; }
  [[nodiscard]] const std::string& problem() const { return threads_.problem(); }

  GpuLog gpu;

 private:
  using Thread = RankThreads::Thread;
  /// A look at the family, until the events of its time are known.
  struct Look {
    NodeTime time{};
    std::vector<Sample> leading;
    std::vector<Sample> others;
    SiteId gpu_wait = kNoSite;
    std::vector<CodeAddress> native;  // these two are the main thread's
    std::vector<CodePlace> python;
  };
  /// Where a look has found the main thread asleep.
  struct Nap {
    NodeTime time{};
    Sample sample;
    Unwound stack;
  };
  /// The main thread's origin until a time.
  using Origins = std::vector<std::pair<JobTime, SiteId>>;

  void sample_family();
  void sample_python_once_started();
  void find_busy_threads();
  void add_sample(Run& run, Sample sample, const Unwound& stack, JobTime taken);
  /// Names a sample without the frames of a GPU's driver. Returns the call in which it waits for the GPU, if it does.
  SiteId place_sample(Sample& sample, const Unwound& stack);
  /// Takes the thread's oldest sample.
  void add_running(Run& run, Thread& thread, SiteId origin, JobTime taken);
  /// Returns whether it has found the thread asleep.
  bool add_sleep(Run& run, Thread& thread, JobTime now);
  [[nodiscard]] bool follows_sleeps(NodeTime now) const { return now < follows_sleeps_until_; }
  void look_for_sleep(NodeTime now);
  /// Not in a compiled program that only embeds Python.
  [[nodiscard]] bool shows_python() const;
  void finish_look();
  void pass_looks(Run& run, JobTime outside_until, JobTime inside_until, const TickMap& monotonic);
  /// Takes the main thread's samples before the first time, and drops those before the second.
  void pass_call(Run& run, JobTime enter, JobTime exit, const TickMap& monotonic);
  Origins sample_main(Run& run, Tail tail, const TickMap& monotonic);
  void sample_other(Run& run, Thread& thread, const Origins& origins, const TickMap& monotonic);

  pid_t process_;
  SiteNamer& namer_;
  AddressSpace& space_;
  TeamMeter& team_;
  Reach reach_;
  RankThreads threads_;
  FileDescriptor io_counters_;
  FileDescriptor children_;
  std::optional<Interpreter> unstarted_python_;  // many programs link Python, and never start it
  bool runs_python_ = false;
  std::optional<FamilySampler> family_;
  std::deque<Look> looks_;
  std::deque<Nap> naps_;
  std::map<pid_t, FarStack> far_stacks_;  // of the threads whose samples have been cut
  std::vector<TimedSample> in_regions_;   // of this run, until the whole team's are there
  Whereabouts whereabouts_;
  TimeSplit split_;
  FileLog files_;
  SiteId last_place_ = kNoSite;
  NodeTime next_survey_{};
  NodeTime follows_sleeps_until_{};
  NodeTime last_sleep_look_{};
  NodeTime next_sleep_look_{};
  std::uint64_t read_ = 0;
  std::uint64_t written_ = 0;
  bool has_unwatched_team_ = false;
  bool is_paused_ = false;  // then it does not know the last call
};

}  // namespace waitline
