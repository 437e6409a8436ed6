#include "agg/history.hpp"

namespace waitline {
namespace {

constexpr std::array kMeansOverThreads{
    &HistoryCell::blocked,      &HistoryCell::in_io,    &HistoryCell::off_cpu,    &HistoryCell::threads_waiting,
    &HistoryCell::threads_idle, &HistoryCell::not_seen, &HistoryCell::gpu_waiting};

/// A collector reports what a rank has lost by itself in lumps, a little after the time. What does not fit into a
/// cell's time outside MPI was lost earlier.
void move_overflow(HistoryCell& cell, HistoryCell& earlier) {
  const Duration lost =
      cell.blocked + cell.off_cpu + cell.threads_waiting + cell.threads_idle + cell.not_seen + cell.gpu_waiting;
  const Duration room = std::max(cell.known - cell.communicating, 0ns);
  if (lost <= room) return;
  for (const auto part : kMeansOverThreads) {
    const Duration moved = from_seconds(seconds(cell.*part) * seconds(lost - room) / seconds(lost));
    cell.*part -= moved;
    earlier.*part += moved;
  }
}

}  // namespace

void History::cover(JobTime from, JobTime to) {
  if (intervals_ == 0 || from < start() || to > last_moment()) reshape(from, to, level_);
}

void History::reshape(JobTime from, JobTime to, std::uint32_t least_level) {
  if (intervals_ > 0) {
    from = std::min(from, start());
    to = std::max(to, last_moment());
  }
  History shaped(groups_, std::max(level_, least_level));
  while (shaped.index(to) - shaped.index(from) >= kMostIntervals) ++shaped.level_;
  shaped.first_ = shaped.index(from);
  shaped.intervals_ = shaped.index(to) - shaped.first_ + 1;
  shaped.cells_.resize(static_cast<std::size_t>(shaped.intervals_) * groups_);
  shaped.add_cells(*this);
  *this = std::move(shaped);
}

void History::add_cells(const History& finer) {
  for (std::size_t cell = 0; cell < finer.cells_.size(); ++cell) {
    const std::int64_t interval = (finer.first_ + static_cast<std::int64_t>(cell / groups_)) >> (level_ - finer.level_);
    cells_[static_cast<std::size_t>(interval - first_) * groups_ + cell % groups_] += finer.cells_[cell];
  }
}

void History::merge(const History& other) {
  if (other.intervals_ == 0) return;
  if (other.level_ > level_) reshape(other.start(), other.last_moment(), other.level_);
  cover(other.start(), other.last_moment());
  add_cells(other);
}

void History::spread(std::uint32_t group, JobTime from, JobTime to, Duration HistoryCell::* part, Duration time) {
  const double each = seconds(time) / seconds(to - from);
  for (std::int64_t interval = index(from); from < to; ++interval) {
    const JobTime end = std::min(to, JobTime{Duration{(interval + 1) << level_}});
    cells_[static_cast<std::size_t>(interval - first_) * groups_ + group].*part +=
        scaled(end - std::exchange(from, end), each);
  }
}

void History::scale_means(std::uint32_t group, double factor) {
  for (std::size_t cell = group; cell < cells_.size(); cell += groups_) {
    for (const auto part : kMeansOverThreads) cells_[cell].*part = scaled(cells_[cell].*part, factor);
  }
}

void History::add_up(std::span<HistoryCell> sums) const {
  for (std::size_t cell = 0; cell < cells_.size(); ++cell) sums[cell % groups_] += cells_[cell];
}

History History::unpacked() const {
  History copy = *this;
  if (!packed_.empty()) copy.cells_ = std::exchange(copy.packed_, PackedCells()).unpack();
  return copy;
}

HistoryReport History::report(JobTime job_start) const {
  HistoryReport report{intervals_ > 0 ? start() - job_start : 0ns, Duration{std::int64_t{1} << level_}};
  for (auto row = cells_.begin(); row != cells_.end(); row += groups_) report.cells.emplace_back(row, row + groups_);
  for (std::size_t row = report.cells.size(); row-- > 1;) {
    for (std::uint32_t group = 0; group < groups_; ++group)
      move_overflow(report.cells[row][group], report.cells[row - 1][group]);
  }
  return report;
}

}  // namespace waitline
