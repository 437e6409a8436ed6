// What a comparison needs of a JSON report, of this release or an earlier one. Times are seconds.
#pragma once

#include <cstdint>
#include <istream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/report.hpp"

namespace waitline {

struct Digest {
  struct Finding {
    std::string reason;
    std::string function;
    std::vector<std::string> parts;  // the larger ones
    std::vector<std::uint32_t> causing;
    std::string summary;
    double seconds = 0;
    double if_spread = 0;
    std::optional<double> if_removed;
    std::vector<CodePlace> places;  // of its cause, or else of its wait; and of each call that is stuck
  };

  struct Code {
    double mean = 0;  // of the ranks' own time in it
    std::optional<double> most;
  };

  /// Throws std::invalid_argument, with what is wrong.
  static Digest read(std::istream& json);
  static Digest read(const std::string& json);
  static Digest of(const JobReport& report);

  std::string id;
  std::string program;
  std::string state;
  std::uint32_t ranks = 0;
  bool is_complete = true;
  double length = 0;
  double rank_seconds = 0;                     // of which a finding's time is a share
  std::map<std::string, double> efficiencies;  // those that are known
  std::vector<Finding> findings;
  std::map<std::string, Code> functions;  // by samples
  std::map<std::string, Code> calls;
  std::map<std::string, Code> paths;  // regions and stretches
  /// Those that are known of the steps, the seconds for the latest, the peak of memory and the seconds in files.
  std::map<std::string, double> course;
  std::string command_hash;
  std::uint32_t threads = 1;  // of a rank
  bool has_ranks = true;      // a plain program, a script or a kernel has none
  std::string user;
  std::optional<std::int64_t> started_at;
  std::string view;  // the report as JSON, without its lists by rank
};

}  // namespace waitline
