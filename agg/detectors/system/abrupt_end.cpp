// A kernel has crashed, or was killed.
#include "agg/detectors/detectors.hpp"

namespace waitline {

std::optional<Finding> detect_abrupt_end(const GaugeEvidence& evidence) {
  const auto& [state, cells] = evidence.notebook->report();
  if (state.fate == KernelFate::kAlive || state.fate == KernelFate::kLeft) return std::nullopt;
  const bool was_in_cell = !cells.empty() && cells.back().state == CellState::kKilled;
  Finding finding{.reason = state.fate == KernelFate::kCrashed ? Reason::kCrashed : Reason::kKilled,
                  .facts = ResourceUse{.amount = evidence.gauges[GaugeKind::kMemory].latest(),
                                       .available = evidence.gauges[GaugeKind::kMemoryLimit].latest(),
                                       .cell = was_in_cell ? cells.back().execution_count : 0,
                                       .place = own_line_in(state.stack),
                                       .signal = state.signal,
                                       .rank = evidence.rank}};
  if (finding.reason == Reason::kKilled)
    finding.caveat = Note{state.fate == KernelFate::kOutOfMemory ? NoteKind::kOutOfMemory : NoteKind::kNotOutOfMemory};
  return finding;
}

}  // namespace waitline
