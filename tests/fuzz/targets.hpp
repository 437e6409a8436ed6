// Each takes any bytes, and must neither crash nor hang. libFuzzer drives them, and the unit tests replay inputs/.
#pragma once

#include <cstring>
#include <map>
#include <string>

#include "tests/support/cluster.hpp"

namespace waitline::test {

/// Frames, each after its length in two bytes, through the analysis and the exporters.
void fuzz_frames(std::string_view input);
/// Changes to a ring's header, and then its records, through a collector and the analysis.
void fuzz_rings(std::string_view input);
/// A checkpoint's contents, with and without the checksum that guards them.
void fuzz_checkpoints(std::string_view input);
/// Definitions and records that libotf2 writes, and a replay then reads.
void fuzz_records(std::string_view input);
/// An interpreter's memory, through the reader of frames.
void fuzz_python(std::string_view input);
/// A copy of a stack, through the unwinder and all that reads its calls.
void fuzz_stacks(std::string_view input);
/// A JSON report, through a comparison.
void fuzz_reports(std::string_view input);
/// A line with a question, and a JSON report, through the index of jobs.
void fuzz_index(std::string_view input);

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only a lack of memory can throw
inline const std::map<std::string, void (*)(std::string_view)> kFuzzTargets{
    {"frames", fuzz_frames}, {"rings", fuzz_rings},   {"checkpoints", fuzz_checkpoints}, {"records", fuzz_records},
    {"python", fuzz_python}, {"stacks", fuzz_stacks}, {"reports", fuzz_reports},         {"index", fuzz_index}};

/// Valid inputs to begin from.
std::string seed_of_frames(int seed);
std::string seed_of_rings(int seed);
std::string seed_of_reports(int seed);
std::string seed_of_index(int seed);
std::string seed_of_checkpoints(int seed);

/// The JSON of a job that these frames make.
std::string whole_report(int seed);
/// The input itself if it begins as JSON does. Since few changes to such a text leave it valid, any other input says
/// which values to change in a sample.
std::string report_from(std::string_view input);

/// Zeros once the input is used up.
template <class Value>
Value take(std::string_view& input) {
  Value value{};
  const std::size_t size = std::min(sizeof value, input.size());
  if (size > 0) std::memcpy(static_cast<void*>(&value), input.data(), size);
  input.remove_prefix(size);
  return value;
}

/// Ends all jobs. Exporting takes most of a run's time, so `choice` picks one form, or none.
void finish_and_export(Cluster& cluster, std::size_t choice);

}  // namespace waitline::test
