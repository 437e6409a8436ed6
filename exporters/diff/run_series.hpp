// Several runs of one program: how it scales, and whether the last has become slower. Times are seconds.
#pragma once

#include <span>

#include "exporters/diff/digest.hpp"

namespace waitline {

struct RunSeries {
  /// Whether the work is the same in all runs, or grows with the cores.
  enum Scaling : std::uint8_t { kStrong, kWeak };

  /// The runs must outlive it.
  RunSeries(std::span<const Digest> given, Scaling how);

  struct Run {
    const Digest* digest;
    double cores = 0;                  // its ranks' threads
    std::optional<double> efficiency;  // of its scaling from the smallest; only if it has finished
  };

  struct Function {
    std::string name;
    std::vector<double> times;  // in each finished run, for a thread of the slowest rank; of an MPI call, the mean
    double excess = 0;          // in the largest run, over what it would take if it scaled
    double scales_up_to = 0;    // cores
  };

  /// Whether finished runs differ in size.
  [[nodiscard]] bool scales() const;

  Scaling scaling;
  std::vector<Run> runs;            // the smallest first, and else as given
  std::vector<Function> functions;  // those that do not scale, the costliest first
  std::vector<std::string> notes;
};

std::string series_text(const RunSeries& series);
/// That, without its notes, for a series that scales().
std::string scaling_text(const RunSeries& series);
std::string series_json(const RunSeries& series);

/// Says how the last run is worse than the median of those before, by more than this share, or nothing. Throws
/// std::runtime_error if they cannot be compared.
std::string find_regression(std::span<const Digest> runs, double most_longer);

}  // namespace waitline
