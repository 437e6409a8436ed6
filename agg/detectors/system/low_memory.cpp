// A rank's memory is near its limit, or will soon be at the rate at which it grows.
#include "agg/detectors/detectors.hpp"

namespace waitline {
namespace {

/// The latest cell that has taken much of the memory, or else the one that took most.
const Cell* taker_of(double used, const std::vector<Cell>& cells) {
  const auto took = [&](const Cell& cell, double share) {
    return static_cast<double>(cell.memory_taken) > share * used;
  };
  const auto latest =
      std::find_if(cells.rbegin(), cells.rend(), [&](const Cell& cell) { return took(cell, kTookMuchMemory); });
  if (latest != cells.rend()) return &*latest;
  const auto most = std::ranges::max_element(cells, {}, &Cell::memory_taken);
  return most != cells.end() && took(*most, kTookSomeMemory) ? &*most : nullptr;
}

}  // namespace

std::optional<Finding> detect_low_memory(const GaugeEvidence& evidence) {
  const Series& memory = evidence.gauges[GaugeKind::kMemory];
  const double used = memory.latest();
  const double limit = evidence.gauges[GaugeKind::kMemoryLimit].latest();
  if (limit == 0 || used <= kMemoryHalfFull * limit) return std::nullopt;
  const auto used_before = [&](Duration span) {
    return memory.after(memory.points.back().at - span - 1ns).front().value;
  };
  const double growth = std::min(used - used_before(kMemoryGrowthSpan),
                                 used_before(kMemoryGrowthSpan) - used_before(2 * kMemoryGrowthSpan));
  if (used <= kMemoryNearlyFull * limit && used + growth * ratio(kMemoryWarning, kMemoryGrowthSpan) <= limit)
    return std::nullopt;

  ResourceUse use{.amount = used, .available = limit, .rank = evidence.rank};
  if (const Cell* cell = evidence.notebook != nullptr ? taker_of(used, evidence.notebook->report().cells) : nullptr) {
    use.cell = cell->execution_count;
    use.place = cell->memory_line;
  }
  return Finding{.reason = Reason::kLowMemory, .facts = use};
}

}  // namespace waitline
