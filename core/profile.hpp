// Where the ranks spend their time outside MPI, by their stack samples.
#pragma once

#include <vector>

#include "core/site.hpp"
#include "core/time.hpp"

namespace waitline {

struct ProfileLine {
  std::string file;
  std::uint32_t line = 0;
  TimeSum time{};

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

/// A line of the user's own, with the time of all the libraries that it calls.
struct OwnLine {
  CodePlace place;
  TimeSum time{};
  std::string callee;  // the one that takes most of that time, if it takes more than the line itself

  template <class Archive>
  void serialize(Archive& archive) {
    archive(place, time, callee);
  }
};

/// The system's package that has the symbols of a stripped file.
struct DebugPackage {
  std::string file;
  std::string name;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(file, name);
  }
};

/// One function. Times are summed over ranks and threads.
struct ProfileEntry {
  std::string function;
  TimeSum own{};
  TimeSum blocked{};  // the part of `own` that it slept
  TimeSum total{};    // with all that it calls
  TimeSum least{};    // of one rank's own time; in a large job, of a group's mean
  TimeSum most{};
  WorldRank most_on{};
  std::vector<ProfileLine> lines;  // the costliest few, and at least one
  std::vector<TimeSum> own_by_interval;
  std::string named_caller;  // the nearest, for a function that has no name itself

  template <class Archive>
  void serialize(Archive& archive) {
    archive(function, own, blocked, total, least, most, most_on, lines, own_by_interval, named_caller);
  }
};

}  // namespace waitline
