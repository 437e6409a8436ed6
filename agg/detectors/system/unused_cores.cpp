// A cell has run for a while, and leaves cores idle: it waits, gets too little of a core, or uses only one.
#include <map>

#include "agg/detectors/detectors.hpp"

namespace waitline {
namespace {

/// The time on which the running cell is judged.
class LatestPart {
 public:
  LatestPart(const GaugeEvidence& evidence, const Cell& cell)
      : evidence_(evidence), cell_(cell), from_(evidence.now - kCellJudgedAfter) {}

  [[nodiscard]] double mean(GaugeKind what) const { return evidence_.gauges[what].mean_after(from_); }
  [[nodiscard]] double cores_available() const { return evidence_.gauges[GaugeKind::kCoreLimit].latest(); }

  [[nodiscard]] bool has_pool() const {
    return mostly(pool_sizes(), [](const Series::Point& size) { return size.value > 1; });
  }

  /// All its workers are busy, and there are clearly fewer of them than cores.
  [[nodiscard]] bool is_pool_too_small() const {
    const Series& busy = evidence_.gauges[GaugeKind::kBusyWorkers];
    return mean(GaugeKind::kWorkerCores) >= kMostOfOneCore &&
           std::ranges::all_of(
               pool_sizes(),
               [&](const Series::Point& size) { return size.value < kLeavesCoresIdle * cores_available(); }) &&
           mostly(pool_sizes(), [&](const Series::Point& size) { return busy.value_at(size.at) >= size.value; });
  }

  [[nodiscard]] bool waits_for_own_job() const {
    return !cell_.jobs.empty() &&
           mostly(positions(), [](const NotebookLog::Position& one) { return !one.command.empty(); });
  }

  /// It names the line at which the cell was most often seen in the state that the finding is about.
  [[nodiscard]] Finding finding(Reason reason, GaugeKind measure) const {
    const bool is_of_waiting = mean(GaugeKind::kAsleep) > kAsleepInReading;
    std::map<std::pair<PythonPlace, std::string>, int> seen;
    for (const auto& [at, line, command] : positions()) {
      const bool waited = evidence_.gauges[GaugeKind::kAsleep].value_at(at) > kAsleepInReading;
      if (waited == is_of_waiting && line != PythonPlace{}) ++seen[{line, command}];
    }
    ResourceUse use{.amount = mean(measure), .available = cores_available(), .cell = cell_.execution_count};
    const auto commonest = std::ranges::max_element(seen, {}, [](const auto& entry) { return entry.second; });
    if (commonest != seen.end()) std::tie(use.place, use.command) = commonest->first;
    const Duration end = cell_.began + cell_.time;
    return {.reason = reason, .lost = kCellJudgedAfter, .facts = use, .spells = {{end - kCellJudgedAfter, end}}};
  }

 private:
  static bool mostly(const auto& all, auto holds) { return 2 * std::ranges::count_if(all, holds) > std::ssize(all); }

  [[nodiscard]] std::span<const Series::Point> pool_sizes() const {
    return evidence_.gauges[GaugeKind::kPoolWorkers].after(from_);
  }
  [[nodiscard]] std::vector<NotebookLog::Position> positions() const {
    const std::deque<NotebookLog::Position>& all = evidence_.notebook->positions();
    return {std::ranges::upper_bound(all, from_, {}, &NotebookLog::Position::at), all.end()};
  }

  const GaugeEvidence& evidence_;
  const Cell& cell_;
  JobTime from_;
};

}  // namespace

std::optional<Finding> detect_unused_cores(const GaugeEvidence& evidence) {
  const Cell* cell = evidence.notebook != nullptr ? evidence.notebook->report().running_cell() : nullptr;
  if (cell == nullptr || cell->time < kCellJudgedAfter) return std::nullopt;
  const LatestPart part(evidence, *cell);
  const double asleep = part.mean(GaugeKind::kAsleep);
  const double cores = part.mean(GaugeKind::kCores);
  const bool waits = asleep > kCellWaits;
  // A pool has findings of its own, and so has a job that the cell has started.
  if (part.has_pool() && !(waits && part.is_pool_too_small())) return std::nullopt;
  if (waits && part.waits_for_own_job()) return std::nullopt;

  if (waits && part.mean(GaugeKind::kWorkerCores) > kSomeWork) {
    if (cores >= kLeavesCoresIdle * part.cores_available()) return std::nullopt;
    return part.finding(Reason::kWaitsForWorkers, GaugeKind::kWorkerCores);
  }
  if (part.mean(GaugeKind::kGpuUse) > kSomeWork) return std::nullopt;
  if (waits && cores < kSomeWork) return part.finding(Reason::kWaitsForIo, GaugeKind::kIoRate);
  if (asleep >= kCellComputes) return std::nullopt;
  if (cores < kLeastOfOneCore * (1 - asleep) * std::min(part.cores_available(), 1.0))
    return part.finding(Reason::kShortOfCpu, GaugeKind::kCores);
  if (cores > kLeastOfOneCore && cores < kMostOfOneCore && part.cores_available() >= 2)
    return part.finding(Reason::kOneCore, GaugeKind::kCores);
  return std::nullopt;
}

}  // namespace waitline
