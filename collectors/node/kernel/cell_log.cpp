#include "collectors/node/kernel/cell_log.hpp"

#include <algorithm>
#include <utility>

namespace waitline {
namespace {

constexpr std::size_t kMaxPlaces = 8192;
constexpr Duration kNewFor = 1s;

void add(std::map<PythonPlace, Duration>& times, const PythonPlace& place, Duration time) {
  times[times.size() < kMaxPlaces || times.contains(place) ? place : PythonPlace{"(others)"}] += time;
}

std::vector<HotSpot> hottest(std::vector<HotSpot> spots) {
  std::ranges::stable_sort(spots, std::greater{}, &HotSpot::time);
  spots.resize(std::min(spots.size(), kMaxHotSpots));
  return spots;
}

std::vector<HotSpot> by_line(const std::map<PythonPlace, Duration>& times) {
  std::vector<HotSpot> spots;
  for (const auto& [place, time] : times) spots.push_back({place, time});
  return hottest(std::move(spots));
}

std::vector<HotSpot> by_function(const std::map<PythonPlace, Duration>& times) {
  std::vector<HotSpot> spots;
  Duration hottest_line{};
  for (const auto& [place, time] : times) {
    const PythonPlace* last = spots.empty() ? nullptr : &spots.back().place;
    if (last == nullptr || last->function != place.function || last->file != place.file || last->cell != place.cell) {
      spots.push_back({place});
      hottest_line = 0ns;
    }
    spots.back().time += time;
    if (time > hottest_line) spots.back().place.line = place.line;
    hottest_line = std::max(hottest_line, time);
  }
  return hottest(std::move(spots));
}

}  // namespace

void CellLog::begin(std::uint32_t number, std::uint32_t execution_count, std::string source, Duration now,
                    const Usage& usage) {
  end(CellState::kFinished, now, usage, 0);  // if the record of its end was dropped
  cells_.push_back({number, execution_count, CellState::kRunning, std::move(source), now});
  if (cells_.size() > kMaxCells) cells_.pop_front();
  usage_before_ = usage;
  own_times_ = line_times_ = region_times_ = worker_times_ = {};
  memory_taken_ = {};
}

void CellLog::update(Duration now, const Usage& usage, std::uint64_t memory) {
  if (!running()) return;
  Cell& cell = cells_.back();
  cell.time = std::max(now - cell.began, 0ns);
  cell.usage = usage.since(usage_before_);
  cell.peak_memory = std::max(cell.peak_memory, memory);
  cell.hot = by_function(own_times_);
  cell.hot_lines = by_line(line_times_);
  cell.hot_in_workers = by_function(worker_times_);
  Times regions = region_times_;
  for (const HotSpot& open : open_regions_)
    add(regions, open.place, std::max(now - std::max(open.time, cell.began), 0ns));
  cell.regions = by_line(regions);
}

void CellLog::end(CellState state, Duration now, const Usage& usage, std::uint64_t memory) {
  update(now, usage, memory);
  if (running()) cells_.back().state = state;
}

void CellLog::add_sample(const std::vector<PythonPlace>& stack, Duration time) {
  if (!running() || stack.empty()) return;
  add(own_times_, stack.front(), time);
  add(line_times_, own_line_in(stack), time);
}

void CellLog::add_worker_sample(const std::vector<PythonPlace>& stack, Duration time) {
  if (running() && !stack.empty()) add(worker_times_, own_line_in(stack), time);
}

void CellLog::note_memory(std::uint64_t memory, const PythonPlace& line) {
  const std::uint64_t before = std::exchange(memory_, memory);
  if (!running()) return;
  Cell& cell = cells_.back();
  // Memory that is freed and taken again counts once.
  const std::uint64_t known = std::max(before, std::exchange(cell.peak_memory, std::max(cell.peak_memory, memory)));
  if (memory <= known || before == 0 || line.line == 0 || memory_taken_.size() == kMaxPlaces) return;
  const std::uint64_t taken = memory_taken_[line] += memory - known;
  if (taken > cell.memory_taken) std::tie(cell.memory_line, cell.memory_taken) = std::pair(line, taken);
}

void CellLog::begin_region(std::string name, Duration now) {
  if (open_regions_.size() == kMaxPythonDepth) {
    ++regions_too_deep_;
  } else {
    open_regions_.push_back({{std::move(name)}, now});
  }
}

void CellLog::end_region(Duration now) {
  if (regions_too_deep_ > 0) {
    --regions_too_deep_;
  } else if (!open_regions_.empty()) {
    if (running())
      add(region_times_, open_regions_.back().place,
          std::max(now - std::max(open_regions_.back().time, cells_.back().began), 0ns));
    open_regions_.pop_back();
  }
}

void CellLog::add_job(JobKey job) {
  if (cells_.empty()) return;
  std::vector<JobKey>& jobs = cells_.back().jobs;
  if (jobs.size() == kMaxHotSpots) jobs.erase(jobs.begin());
  jobs.push_back(job);
}

std::vector<Cell> CellLog::news(Duration now) {
  if (cells_.empty()) return {};
  const Duration since = std::exchange(last_news_, now) - kNewFor;
  const auto first_new = std::ranges::partition_point(cells_.begin(), cells_.end() - 1,
                                                      [&](const Cell& cell) { return cell.began + cell.time < since; });

  std::vector<Cell> cells(first_new, cells_.end());
  cells.push_back(cells_[next_repeated_++ % cells_.size()]);
  return cells;
}

}  // namespace waitline
