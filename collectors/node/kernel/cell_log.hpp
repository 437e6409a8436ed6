// A kernel's cells: their usage, their regions, and where their stack samples fell.
#pragma once

#include <deque>
#include <map>

#include "core/kernel.hpp"

namespace waitline {

class CellLog {
 public:
  /// Each takes the time and the running totals.
  void begin(std::uint32_t number, std::uint32_t execution_count, std::string source, Duration now, const Usage& usage);
  void update(Duration now, const Usage& usage, std::uint64_t memory);
  void end(CellState state, Duration now, const Usage& usage, std::uint64_t memory);

  void add_sample(const std::vector<PythonPlace>& stack, Duration time);
  void add_worker_sample(const std::vector<PythonPlace>& stack, Duration time);
  /// What it has grown by since the last call is that line's.
  void note_memory(std::uint64_t memory, const PythonPlace& line);
  void begin_region(std::string name, Duration now);
  void end_region(Duration now);
  void add_job(JobKey job);

  [[nodiscard]] bool running() const { return !cells_.empty() && cells_.back().state == CellState::kRunning; }
  [[nodiscard]] std::string region() const { return open_regions_.empty() ? "" : open_regions_.back().place.function; }
  /// Those that have changed since the last call or shortly before, and in turn one of the others.
  std::vector<Cell> news(Duration now);

 private:
  using Times = std::map<PythonPlace, Duration>;

  std::deque<Cell> cells_;
  std::size_t next_repeated_ = 0;
  Duration last_news_{};
  // Of the running cell.
  Usage usage_before_;
  Times own_times_;
  Times line_times_;
  Times region_times_;
  Times worker_times_;
  std::map<PythonPlace, std::uint64_t> memory_taken_;
  std::uint64_t memory_ = 0;
  std::vector<HotSpot> open_regions_;  // with their beginnings
  std::size_t regions_too_deep_ = 0;
};

}  // namespace waitline
