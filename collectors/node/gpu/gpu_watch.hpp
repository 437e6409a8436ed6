// One job's GPUs on this node. The driver lists the processes on each, so no index needs to be translated, whatever
// CUDA_VISIBLE_DEVICES, a cgroup or MIG have made of it.
#pragma once

#include <functional>

#include "collectors/node/gpu/gpu_log.hpp"
#include "collectors/node/gpu/gpu_monitor.hpp"
#include "core/gpus.hpp"

namespace waitline {

class GpuWatch {
 public:
  explicit GpuWatch(GpuMonitor& monitor) : monitor_(monitor) {}

  /// Takes what the environment of one more rank grants.
  void add(pid_t process, NodeTime now);
  [[nodiscard]] bool is_due(NodeTime now) const { return now >= next_look_; }

  struct Rank {
    std::function<bool(pid_t)> includes;
    GpuLog* log = nullptr;
  };
  /// Gives each rank's log its reading.
  void look(std::span<const Rank> ranks, NodeTime now);

  [[nodiscard]] const Gpus& gpus() const { return gpus_; }
  /// Those of a rank that is on no GPU. None on a node that has none.
  [[nodiscard]] const std::vector<Gauge>& gauges_without_use() const { return without_use_; }

  /// Then its allocation's GPUs are that job's to account for.
  bool has_started_job = false;

 private:
  /// The job's part of one device.
  struct Share {
    const GpuDevice* device = nullptr;
    std::map<std::size_t, std::uint64_t> memory;  // by rank
    std::set<std::size_t> working;                // the ranks that do more there than to hold a context
    std::optional<double> use;
    bool is_all_own = true;  // nobody else's kernels run there
  };

  Share share_of(const GpuDevice& device, std::span<const Rank> ranks);
  [[nodiscard]] bool may_be_of_allocation(pid_t process) const;
  static GpuReading reading_of(std::size_t rank, std::span<const Share> shares);
  void count(std::span<const Share> shares, NodeTime now);
  void add_time(std::span<const Share> shares, double passed);

  GpuMonitor& monitor_;
  NodeTime next_look_ = NodeTime::max();
  std::optional<NodeTime> looked_;
  NodeTime steady_since_{};
  std::uint32_t granted_ = 0;      // by Slurm
  std::set<std::string> visible_;  // to any of its ranks
  bool sees_all_ = false;
  std::string allocation_;
  uid_t user_ = 0;
  std::map<pid_t, bool> strangers_;  // whether each may be of its allocation
  std::set<std::uint64_t> used_;
  std::set<std::uint64_t> used_by_allocation_;
  std::set<std::uint64_t> used_by_anybody_;
  Gpus gpus_;
  std::vector<Gauge> without_use_;
};

}  // namespace waitline
