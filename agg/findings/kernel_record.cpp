#include "agg/findings/kernel_record.hpp"

#include <algorithm>
#include <utility>

#include "core/report.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMaxReadings = 600;
constexpr std::size_t kMaxKernelFindings = 32;
/// A cell is judged once it has run this long, and on this much of its latest time.
constexpr Duration kJudged = 5s;
constexpr Duration kMemoryWarning = 20s;

}  // namespace

void KernelRecord::add_reading(const Reading& reading) {
  std::vector<Reading>& readings = report_.readings;
  if (!readings.empty() && reading.at <= readings.back().at) return;
  // The further back, the fewer.
  if (readings.size() == kMaxReadings)
    std::erase_if(readings, [index = std::size_t{0}](const Reading&) mutable {
      return ++index < kMaxReadings / 2 && index % 2 == 0;
    });
  readings.push_back(reading);
}

void KernelRecord::add(const KernelUpdate& update, const std::function<void(const Finding&)>& announce) {
  if (update.state.reading.at < report_.state.reading.at) return;
  report_.state = update.state;
  add_reading(update.state.reading);
  std::vector<Cell>& cells = report_.cells;
  for (const Cell& cell : update.cells) {
    const auto place = std::ranges::lower_bound(cells, cell.number, {}, &Cell::number);
    (place != cells.end() && place->number == cell.number ? *place : *cells.emplace(place)) = cell;
    if (cells.size() > kMaxCells) cells.erase(cells.begin());
  }

  std::vector<Finding> current = judge();
  for (Finding& known : findings_) {
    const auto same = std::ranges::find_if(current, [&](const Finding& now) {
      return now.reason == known.reason && now.kernel()->cell == known.kernel()->cell;
    });
    const bool was_active = std::exchange(known.active, same != current.end());
    if (known.active) {
      same->id = known.id;
      same->appeared = known.appeared;
      known = *same;
      current.erase(same);
    }
    if (was_active != known.active) announce(known);
  }
  for (Finding& finding : current) {
    finding.id = next_id_++;
    finding.appeared = report_.state.reading.at;
    if (findings_.size() == kMaxKernelFindings) findings_.erase(findings_.begin());
    announce(findings_.emplace_back(finding));
  }
}

std::optional<Finding> KernelRecord::judge_cpu(const Cell& cell) const {
  if (cell.time < kJudged) return std::nullopt;
  Reading mean;
  const std::vector<Reading>& readings = report_.readings;
  const auto first = std::ranges::upper_bound(readings, readings.back().at - kJudged, {}, &Reading::at);
  for (auto reading = first; reading != readings.end(); ++reading) {
    for (const auto part :
         {&Reading::cores, &Reading::worker_cores, &Reading::asleep, &Reading::io_per_second, &Reading::gpu_use})
      mean.*part += (*reading).*part / static_cast<float>(readings.end() - first);
  }
  const float available = report_.state.cores_available;
  if (mean.asleep > 0.7 && mean.worker_cores > 0.3)
    return Finding{.reason = Reason::kWaitsForWorkers, .facts = KernelTrouble{mean.worker_cores, available}};
  if (mean.gpu_use > 0.3) return std::nullopt;
  if (mean.asleep > 0.7 && mean.cores < 0.3)
    return Finding{.reason = Reason::kWaitsForIo, .facts = KernelTrouble{mean.io_per_second}};
  if (mean.asleep < 0.3 && mean.cores > 0.6 && mean.cores < 1.2 && available >= 2)
    return Finding{.reason = Reason::kOneCore, .facts = KernelTrouble{mean.cores, available}};
  return std::nullopt;
}

std::optional<Finding> KernelRecord::judge_memory() const {
  const KernelState& state = report_.state;
  const auto used = static_cast<double>(state.reading.memory);
  const auto limit = static_cast<double>(state.memory_limit);
  // One large allocation is no trend, so the slower of the last two seconds counts.
  const auto memory_before = [&](Duration span) {
    return static_cast<double>(
        std::ranges::lower_bound(report_.readings, state.reading.at - span, {}, &Reading::at)->memory);
  };
  const double growth = std::min(used - memory_before(1s), memory_before(1s) - memory_before(2s));
  const bool is_low = used > 0.9 * limit || (used > 0.5 * limit && used + growth * seconds(kMemoryWarning) > limit);
  if (limit == 0 || !is_low) return std::nullopt;
  return Finding{.reason = Reason::kLowMemory, .facts = KernelTrouble{used, limit}};
}

std::vector<Finding> KernelRecord::judge() const {
  const KernelState& state = report_.state;
  const Cell* cell = report_.running_cell();
  std::vector<Finding> found;
  if (state.fate == KernelFate::kAlive) {
    if (const auto finding = judge_memory()) found.push_back(*finding);
    if (const auto finding = cell != nullptr ? judge_cpu(*cell) : std::nullopt) found.push_back(*finding);
  } else if (state.fate != KernelFate::kLeft) {
    found.push_back(
        {.reason = Reason::kKilled,
         .facts = KernelTrouble{static_cast<double>(state.reading.memory), static_cast<double>(state.memory_limit)},
         .caveat = Note{state.fate == KernelFate::kOutOfMemory ? NoteKind::kOutOfMemory : NoteKind::kNotOutOfMemory}});

    if (!report_.cells.empty() && report_.cells.back().state == CellState::kKilled) cell = &report_.cells.back();
  }
  for (Finding& finding : found) {
    if (cell == nullptr) continue;
    const bool is_about_time = info(finding.reason).group == ReasonGroup::kKernelTime && !cell->hot_lines.empty();
    auto& trouble = std::get<KernelTrouble>(finding.facts);
    trouble.place = is_about_time ? cell->hot_lines.front().place : state.cell_line();
    trouble.cell = cell->execution_count;
    finding.lost = is_about_time ? cell->time : 0ns;
  }

  return found;
}

std::vector<Finding> KernelRecord::findings() const {
  std::vector<Finding> sorted(findings_.rbegin(), findings_.rend());
  std::ranges::stable_partition(sorted, &Finding::active);
  return sorted;
}

}  // namespace waitline
