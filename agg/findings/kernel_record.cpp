#include "agg/findings/kernel_record.hpp"

#include <algorithm>
#include <map>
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
  const Duration passed = update.state.reading.at - std::exchange(report_.state, update.state).reading.at;
  if (passed > 0ns) recent_.push_back(update.state);
  while (!recent_.empty() &&
         (recent_.front().reading.at <= update.state.reading.at - kJudged || recent_.size() > kMaxReadings))
    recent_.pop_front();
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
      // A shortage of memory outlasts its cell.
      return now.reason == known.reason &&
             (now.reason == Reason::kLowMemory || now.kernel()->cell == known.kernel()->cell);
    });
    const bool was_active = std::exchange(known.active, same != current.end());
    if (known.active) {
      same->id = known.id;
      same->appeared = known.appeared;
      if (same->lost > 0ns) same->lost = std::min(known.lost + (was_active ? passed : kJudged), cells.back().time);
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
  const auto mostly = [&](auto holds) { return 2 * std::ranges::count_if(recent_, holds) > std::ssize(recent_); };
  const auto finding = [&](Reason reason, double amount) {
    return Finding{
        .reason = reason, .lost = kJudged, .facts = trouble_of_episode(amount, available, mean.asleep > 0.5)};
  };
  const bool leaves_cores = mean.cores < 0.7 * available;
  // A pool has findings of its own. What is left is one that is too small.
  if (mostly([](const KernelState& state) { return state.pool_workers > 1; })) {
    const bool is_small = std::ranges::all_of(
        recent_, [&](const KernelState& state) { return static_cast<float>(state.pool_workers) < 0.7 * available; });
    const bool is_busy = mostly([](const KernelState& state) { return state.busy_workers >= state.pool_workers; });
    if (!is_small || !is_busy || mean.asleep <= 0.7 || mean.worker_cores < 1.2) return std::nullopt;
  }
  // So has a job that the cell has started.
  if (mean.asleep > 0.7 && !cell.jobs.empty() &&
      mostly([](const KernelState& state) { return !state.command.empty(); }))
    return std::nullopt;
  if (mean.asleep > 0.7 && mean.worker_cores > 0.3)
    return leaves_cores ? std::optional(finding(Reason::kWaitsForWorkers, mean.worker_cores)) : std::nullopt;
  if (mean.gpu_use > 0.3) return std::nullopt;
  if (mean.asleep > 0.7 && mean.cores < 0.3) return finding(Reason::kWaitsForIo, mean.io_per_second);
  if (mean.asleep < 0.3 && mean.cores < 0.6 * (1 - mean.asleep) * std::min(available, 1.0F))
    return finding(Reason::kShortOfCpu, mean.cores);
  if (mean.asleep < 0.3 && mean.cores > 0.6 && mean.cores < 1.2 && available >= 2)
    return finding(Reason::kOneCore, mean.cores);
  return std::nullopt;
}

KernelTrouble KernelRecord::trouble_of_episode(double amount, double available, bool asleep) const {
  std::map<std::pair<PythonPlace, std::string>, int> seen;
  for (const KernelState& state : recent_) {
    if ((state.reading.asleep > 0.5) == asleep && !state.stack.empty())
      ++seen[{own_line_in(state.stack), state.command}];
  }
  KernelTrouble trouble{amount, available, report_.cells.back().execution_count};
  const auto commonest = std::ranges::max_element(seen, {}, [](const auto& entry) { return entry.second; });
  if (commonest != seen.end()) std::tie(trouble.place, trouble.command) = commonest->first;
  return trouble;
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
  // The latest line that has taken much of it, or else the one that took most.
  const std::vector<Cell>& cells = report_.cells;
  const auto much = std::find_if(cells.rbegin(), cells.rend(), [&](const Cell& cell) {
    return static_cast<double>(cell.memory_taken) > 0.25 * used;
  });
  const auto taker =
      much != cells.rend() ? std::prev(much.base()) : std::ranges::max_element(cells, {}, &Cell::memory_taken);
  const bool is_known = taker != cells.end() && static_cast<double>(taker->memory_taken) > 0.05 * used;
  return Finding{.reason = Reason::kLowMemory,
                 .facts = is_known ? KernelTrouble{used, limit, taker->execution_count, taker->memory_line}
                                   : KernelTrouble{used, limit}};
}

std::vector<Finding> KernelRecord::judge() const {
  const KernelState& state = report_.state;
  const Cell* cell = report_.running_cell();
  std::vector<Finding> found;
  if (state.fate == KernelFate::kAlive) {
    if (const auto finding = judge_memory()) found.push_back(*finding);
    if (const auto finding = cell != nullptr ? judge_cpu(*cell) : std::nullopt) found.push_back(*finding);
  } else if (state.fate != KernelFate::kLeft) {
    const bool was_in_cell = !report_.cells.empty() && report_.cells.back().state == CellState::kKilled;
    found.push_back(
        {.reason = state.fate == KernelFate::kCrashed ? Reason::kCrashed : Reason::kKilled,
         .facts = KernelTrouble{static_cast<double>(state.reading.memory), static_cast<double>(state.memory_limit),
                                was_in_cell ? report_.cells.back().execution_count : 0, own_line_in(state.stack), "",
                                state.signal}});
    if (state.fate != KernelFate::kCrashed)
      found.back().caveat =
          Note{state.fate == KernelFate::kOutOfMemory ? NoteKind::kOutOfMemory : NoteKind::kNotOutOfMemory};
  }
  return found;
}

std::vector<Finding> KernelRecord::findings() const {
  std::vector<Finding> sorted(findings_.rbegin(), findings_.rend());
  std::ranges::stable_partition(sorted, &Finding::active);
  return sorted;
}

}  // namespace waitline
