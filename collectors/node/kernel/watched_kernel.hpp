// A notebook's kernel as its node's collector sees it: a ring of records, and a family of processes to measure.
#pragma once

#include "collectors/node/kernel/allowance.hpp"
#include "collectors/node/kernel/cell_log.hpp"
#include "collectors/node/kernel/cell_sampler.hpp"
#include "collectors/node/kernel/family_meter.hpp"
#include "collectors/node/sampling/off_cpu.hpp"
#include "collectors/node/source.hpp"
#include "os/process_handle.hpp"
#include "wire/ring/kernel_records.hpp"
#include "wire/ring/reader.hpp"

namespace waitline {

class WatchedKernel final : public Source {
 public:
  WatchedKernel(Feed& feed, const TickMaps& clocks, GpuMonitor& gpus, ring::Reader ring, UserFiles files);

  bool drain(NodeTime now) override;
  [[nodiscard]] bool running() const override { return state_.fate == KernelFate::kAlive; }
  [[nodiscard]] bool samples(pid_t process) const override { return sampler_.family().includes(process); }
  /// Gives an MPI job to the latest cell, if this rank of it descends from the kernel.
  void claim_if_child(JobKey job, pid_t rank);

 private:
  void take(const ring::KernelRecord& record, NodeTime now);
  void take_whole_record(NodeTime now);
  void take_cell_edge(NodeTime now);
  void finish_look();
  void look_at_crash(NodeTime now);
  void take_reading(NodeTime now);
  void look_at_gpus(NodeTime now);
  void find_fate();
  void send_update(const TickMap& clock);
  [[nodiscard]] Duration since_start(Ticks ticks) const;

  ring::Reader ring_;
  ProcessHandle process_;
  FamilyMeter meter_;
  OffCpu off_cpu_;
  Allowance allowance_;
  CellLog cells_;
  KernelState state_;
  Limits limits_;
  std::vector<Gauge> gauges_;  // the last reading, until it is sent
  std::optional<Duration> read_at_;
  CellSampler sampler_;
  ring::KernelRecord record_;  // whose text is being gathered
  std::string text_;
  std::optional<NodeTime> crashed_;
  bool changed_ = false;
  bool measured_this_turn_ = false;
  std::uint64_t slurm_limit_ = 0;
  std::uint64_t own_peak_ = 0;  // before the running cell
  std::int64_t memory_kills_;
  std::int64_t latest_kills_;
  Duration worker_cpu_{};  // these two as of the last reading
  Duration blocked_{};
  NodeTime next_allowance_{};
};

}  // namespace waitline
