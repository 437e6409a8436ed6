// One rank's waits for its GPUs, and the code that its host runs while they are idle.
#pragma once

#include <map>
#include <set>

#include "collectors/node/gpu/gpu_call.hpp"
#include "collectors/node/holdups/books.hpp"
#include "core/batch.hpp"
#include "core/note.hpp"

namespace waitline {

/// What the driver says of one rank's GPUs at one moment.
struct GpuReading {
  std::optional<double> use;        // their mean, if the job has them to itself
  std::optional<double> least_use;  // of the idlest
  bool is_alone = false;            // no other rank is on them
  bool is_saturated = false;        // by anybody
  std::vector<Gauge> gauges;
};

class GpuLog {
 public:
  void take(GpuReading reading);
  /// A thread of that process is in a call. Returns whether it waits there.
  bool note(const GpuCall& call, pid_t process, AddressSpace& space);
  void note_kernel_thread(pid_t process, pid_t thread);
  /// Takes the samples that stand for the rank, in the order of their times, which may be on any one clock. `call`
  /// is where a sample waits, if it does.
  void add(Sample& sample, SiteId call, Duration at);
  /// Gives the run the waits, the holdups and the gauges that are due. Call it last, once the run has its status.
  void book(Run& run, NodeTime now);
  /// Whether the GPU is in use at all is judged anew.
  void restart(NodeTime now);

  /// Of its waits so far. To the analysis, a wait is the same whether it sleeps or spins.
  [[nodiscard]] Duration slept() const { return slept_; }
  [[nodiscard]] std::set<Note> notes() const;

  bool has_peers = false;

 private:
  /// A sample outside the waits.
  struct HostTime {
    Duration since_wait{};
    SiteId place = kNoSite;
    Duration time{};
  };
  /// The time over which the GPUs' use is set against the host's samples.
  struct Window {
    NodeTime began{};
    std::vector<HostTime> host;
    Duration waited{};
    Duration explained{};  // by other holdups
    double uses = 0;
    std::uint32_t readings = 0;
  };

  [[nodiscard]] bool awaits_peers() const { return has_peers && uses_nccl_; }
  /// Whether it is unknown, under NCCL, when this very rank's GPU works.
  [[nodiscard]] bool lacks_use() const;
  void read_kernel_threads(NodeTime now);
  void book_waits(Run& run);
  void book_lead(Run& run);
  void close_window(Run& run, NodeTime now);
  void blame_host(Window& window, Duration idle);

  GpuReading reading_;
  std::map<pid_t, std::pair<pid_t, Duration>> kernel_threads_;  // their process, and their time with work so far
  NodeTime kernel_threads_read_{};
  bool is_measured_ = false;
  Window window_;
  Duration last_wait_{};
  NodeTime readings_from_{};
  NodeTime last_busy_{};
  Duration busy_{};
  Books idle_;                        // until the GPU works again
  Duration unspent_waits_{};          // that idle time could have run beside
  std::map<SiteId, Duration> waits_;  // these two are of the run that is being filled
  Duration on_host_{};
  Duration idle_team_{};  // that is yet to be taken off the team's idle time
  Duration slept_{};
  bool uses_nccl_ = false;
  NodeTime next_search_{};
  Duration between_searches_{};
  Duration under_nccl_{};
  std::optional<Duration> in_mpi_;
  std::optional<double> share_beside_gpu_;  // of the host's time in the last window
  std::uint32_t windows_without_use_ = 0;
};

}  // namespace waitline
