#pragma once

#include <array>
#include <string_view>

#include "core/ids.hpp"

namespace waitline {

/// It decides which records a job's rings hold. Rings, frames and checkpoints have these numbers.
enum class JobKind : std::uint8_t {
  kMpi = 0,
  kKernel = 1,
  kProgram = 2,  // without MPI, so it has samples but no events
  kPython = 3,   // a script, or the ranks of torchrun. They have only samples too, and no ring
};
inline constexpr JobKind kLastJobKind = JobKind::kPython;

constexpr bool has_only_samples(JobKind kind) { return kind == JobKind::kProgram || kind == JobKind::kPython; }

constexpr std::string_view name_of(JobKind kind) {
  return std::to_array<std::string_view>({"mpi", "kernel", "program", "python"}).at(raw(kind));
}

}  // namespace waitline
