#include "agg/series/notebook_log.hpp"

namespace waitline {
namespace {

/// While a cell runs, that is 16 s, and more than any detector looks back.
constexpr std::size_t kPositionsKept = 64;

}  // namespace

void NotebookLog::add(const KernelUpdate& update, JobTime observed) {
  report_.state = update.state;
  if (positions_.size() == kPositionsKept) positions_.pop_front();
  positions_.push_back({observed, own_line_in(update.state.stack), update.state.command});
  std::vector<Cell>& cells = report_.cells;
  for (const Cell& cell : update.cells) {
    const auto place = std::ranges::lower_bound(cells, cell.number, {}, &Cell::number);
    (place != cells.end() && place->number == cell.number ? *place : *cells.emplace(place)) = cell;
    if (cells.size() > kMaxCells) cells.erase(cells.begin());
  }
}

}  // namespace waitline
