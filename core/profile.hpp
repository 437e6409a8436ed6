// Where the ranks spend their time outside MPI, by their stack samples.
#pragma once

#include <vector>

#include "core/site.hpp"
#include "core/time.hpp"

namespace waitline {

struct ProfileLine {
  std::string file;
  std::uint32_t line = 0;
  Duration time{};

  template <class Archive>
  void serialize(Archive& archive) {
    archive(file, line, time);
  }
};

/// Intervals of equal length.
struct TimeAxis {
  JobTime start{};
  Duration interval{};

  template <class Archive>
  void serialize(Archive& archive) {
    archive(start, interval);
  }
};

/// One function. Times are summed over ranks and threads.
struct ProfileEntry {
  std::string function;
  Duration own{};
  Duration blocked{};  // the part of `own` that it slept
  Duration total{};    // with all that it calls
  Duration least{};    // of one rank's own time; in a large job, of a group's mean
  Duration most{};
  WorldRank most_on{};
  std::vector<ProfileLine> lines;  // the costliest few, and at least one
  std::vector<Duration> own_by_interval;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(function, own, blocked, total, least, most, most_on, lines, own_by_interval);
  }
};

}  // namespace waitline
