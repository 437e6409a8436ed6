#include "agg/runtime/checkpoints/version_2.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/hash.hpp"

namespace waitline::stored {
namespace {

/// Version 2 gave each loss that is no wait in MPI a small number for its origin. These are their kinds, or 0.
constexpr auto kKindOfOrigin = std::to_array<std::uint8_t>({0, 2, 0, 3, 4, 5, 6, 7, 8, 9, 10, 11});
constexpr std::uint64_t kOriginOfPython = 8;
constexpr std::uint8_t kPythonJob = 3;
/// Its reports added this to the numbers of a notebook's findings of lost time.
constexpr std::uint32_t kFirstPoolFinding = 1'000'000;

void split_origins(TrackedFinding::Builder tracked) {
  std::vector<std::uint64_t> origins;
  std::vector<std::uint8_t> kinds;
  for (const std::uint64_t origin : tracked.getOrigins()) {
    if (origin == 0 || origin >= kKindOfOrigin.size()) {
      origins.push_back(origin);
    } else if (kKindOfOrigin.at(origin) != 0) {
      kinds.push_back(kKindOfOrigin.at(origin));
    }
  }
  tracked.setOrigins(kj::ArrayPtr<const std::uint64_t>(origins.data(), origins.size()));
  tracked.setKinds(kj::ArrayPtr<const std::uint8_t>(kinds.data(), kinds.size()));
}

/// A notebook had a list of findings of its own. All keep the numbers that users have seen.
void join_findings(Job::Builder job) {
  auto before = job.disownFindings();
  const auto of_pools = before.getReader();
  const auto of_kernel = job.getKernel().getFindings().asReader();
  auto all = job.initFindings(of_pools.size() + of_kernel.size());
  unsigned place = 0;
  for (const auto finding : of_kernel) {
    all[place].setFinding(finding);
    all[place++].setReason(finding.getReason());
  }
  for (const auto tracked : of_pools) {
    all.setWithCaveats(place, tracked);
    all[place++].getFinding().setId(kFirstPoolFinding + tracked.getFinding().getId());
  }
  job.setNextFinding(of_pools.size() > 0 ? kFirstPoolFinding + job.getNextFinding() : job.getKernel().getNextFinding());
}

void turn_readings_into_gauges(Job::Builder job) {
  const Kernel::Reader kernel = job.getKernel();
  const auto readings = kernel.getReadings();
  const auto statuses = job.getTotals().getStatuses().asReader();
  if (readings.size() == 0 || statuses.size() == 0) return;
  // In the order of the gauges' numbers.
  const auto values_of = [&](Reading::Reader reading) {
    return std::to_array<double>({reading.getCores(), reading.getWorkerCores(), reading.getAsleep(),
                                  reading.getIoPerSecond(), static_cast<double>(reading.getMemory()),
                                  reading.getGpuUse(), static_cast<double>(reading.getGpuMemory()),
                                  kernel.getCoresAvailable(), static_cast<double>(kernel.getMemoryLimit()),
                                  static_cast<double>(kernel.getGpuMemoryTotal())});
  };
  auto series = job.initGauges(1)[0].initValue().initSeries(values_of(readings[0]).size());
  for (unsigned gauge = 0; gauge < series.size(); ++gauge) {
    auto points = series[gauge].initPoints(readings.size());
    for (unsigned index = 0; index < points.size(); ++index) {
      const auto began = static_cast<std::uint64_t>(statuses[0].getValue().getBegan());
      points[index].setAt(static_cast<std::int64_t>(began + static_cast<std::uint64_t>(readings[index].getAt())));
      points[index].setValue(values_of(readings[index]).at(gauge));
    }
  }
}

void migrate_job(Job::Builder job) {
  for (auto tracked : job.getFindings()) split_origins(tracked);
  // It had the mean over a rank's threads.
  std::uint64_t threads = 1;
  for (auto entry : job.getTotals().getStatuses())
    threads = std::max<std::uint64_t>(threads, entry.getValue().getThreads());
  for (auto work : job.getSampledWork()) {
    work.getValue().setTime(static_cast<std::int64_t>(threads * static_cast<std::uint64_t>(work.getValue().getTime())));
    if (work.getValue().getOrigin() != kOriginOfPython) continue;
    work.getValue().setOrigin(0);
    work.setKey(combine(0, work.getValue().getFunction()));
  }
  for (auto entry : job.getTotals().getStatuses()) {
    if (job.getInfo().getKind() != kPythonJob) break;
    RankStatus::Builder status = entry.getValue();
    status.setInDistributed(status.getInMpi());
    status.setInMpi(0);
  }
  if (!job.hasKernel()) return;
  join_findings(job);
  turn_readings_into_gauges(job);
}

}  // namespace

void migrate_version_2(Part::Builder part) {
  for (auto job : part.getJobs()) migrate_job(job.getValue());
}

}  // namespace waitline::stored
