#include "core/breakdown.hpp"

#include <algorithm>
#include <span>

namespace waitline {
namespace {

enum Part : std::uint8_t {
  kComputing,
  kBlocked,
  kIo,
  kOffCpu,
  kMpiWaiting,
  kMpiOther,
  kThreadsWaiting,
  kThreadsIdle,
  kNotSeen,
  kGpuWaiting,
  kParts
};
constexpr std::array<std::string_view, kParts> kPartNames{
    "computing", "blocked",         "io",           "off_cpu",  "mpi_waiting",
    "mpi_other", "threads_waiting", "threads_idle", "not_seen", "gpu_waiting"};

/// The parts are measured in different ways, so each gets at most what the more exact ones leave.
std::array<TimeSum, kParts> times_of(std::span<const RankReport> ranks) {
  std::array<TimeSum, kParts> times{};
  for (const RankReport& rank : ranks) {
    TimeSum left = rank.span - rank.useful;
    const auto take = [&](Part part, TimeSum time) {
      time = std::clamp(time, {}, std::max(left, {}));
      times.at(part) += time;
      left -= time;
    };
    const MetricTimes& metrics = rank.metrics;
    take(kGpuWaiting, metrics[Metric::kWaitNccl]);
    take(kMpiWaiting, metrics.waiting() + rank.open_waiting);
    take(kIo, metrics[Metric::kInMpiFile] - metrics[Metric::kWaitFile]);
    take(kMpiOther, left);
    times[kMpiWaiting] += rank.waiting_at_end();
    left = rank.useful;
    take(kGpuWaiting, metrics[Metric::kWaitGpu]);
    take(kThreadsWaiting, (metrics[Metric::kWaitOmpBarrier] + metrics[Metric::kWaitOmpLock] +
                           metrics[Metric::kWaitGil] + metrics[Metric::kWaitLock] + metrics[Metric::kWaitStage]) /
                              rank.threads);
    take(kThreadsIdle,
         (metrics[Metric::kOmpIdle] + metrics[Metric::kWorkersIdle] + metrics[Metric::kWorkersUnfed]) / rank.threads);
    take(kIo, metrics[Metric::kBlockedInIo] + metrics[Metric::kInFileCalls]);
    take(kBlocked, metrics[Metric::kBlocked] - metrics[Metric::kBlockedInIo]);
    take(kOffCpu, metrics[Metric::kOffCpu]);
    take(kNotSeen, metrics[Metric::kNotSeen]);
    take(kComputing, left);
  }
  return times;
}

std::vector<TimeShare> shares_of(std::span<const RankReport> ranks, TimeSum whole) {
  std::vector<TimeShare> shares;
  for (const TimeSum time : times_of(ranks)) shares.push_back({kPartNames.at(shares.size()), time, ratio(time, whole)});
  return shares;
}

}  // namespace

std::vector<TimeShare> breakdown(const JobReport& report) {
  const TimeSum whole = report.rank_time();
  return whole <= 0ns || report.job.kind == JobKind::kKernel ? std::vector<TimeShare>()
                                                             : shares_of(report.ranks, whole);
}

std::vector<TimeShare> breakdown(const HistoryCell& cell) {
  RankReport all{.span = cell.known, .useful = cell.known - std::min(cell.communicating, cell.known)};
  all.metrics[Metric::kLateSender] = cell.waiting;
  all.metrics[Metric::kWaitOmpBarrier] = cell.threads_waiting;
  all.metrics[Metric::kOmpIdle] = cell.threads_idle;
  all.metrics[Metric::kBlocked] = cell.blocked;
  all.metrics[Metric::kBlockedInIo] = cell.in_io;
  all.metrics[Metric::kOffCpu] = cell.off_cpu;
  all.metrics[Metric::kNotSeen] = cell.not_seen;
  all.metrics[Metric::kInMpiFile] = cell.in_mpi_file;
  all.metrics[Metric::kWaitGpu] = cell.gpu_waiting;
  return shares_of({&all, 1}, cell.known);
}

std::optional<ThreadEfficiency> thread_efficiency(const JobReport& report) {
  if (std::ranges::none_of(report.ranks, [](const RankReport& rank) { return rank.threads > 1; })) return std::nullopt;
  double all = 0;
  double serial = 0;
  double uneven = 0;
  for (const RankReport& rank : report.ranks) {
    all += rank.threads * seconds(rank.useful);
    serial += seconds(rank.metrics[Metric::kOmpIdle]);
    uneven += seconds(rank.metrics[Metric::kWaitOmpBarrier] + rank.metrics[Metric::kWaitOmpLock]);
  }
  if (all <= serial) return std::nullopt;
  return ThreadEfficiency{1 - serial / all, std::max(1 - uneven / (all - serial), 0.0)};
}

std::optional<double> overall_efficiency(const JobReport& report) {
  if (!report.efficiency) return std::nullopt;
  return report.efficiency->parallel() * thread_efficiency(report).value_or(ThreadEfficiency{}).both();
}

}  // namespace waitline
