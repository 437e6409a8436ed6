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

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): only a lack of memory can throw
inline const std::map<std::string, void (*)(std::string_view)> kFuzzTargets{
    {"frames", fuzz_frames}, {"rings", fuzz_rings}, {"checkpoints", fuzz_checkpoints}, {"records", fuzz_records}};

/// Valid inputs to begin from.
std::string seed_of_frames(int seed);
std::string seed_of_rings(int seed);
std::string seed_of_checkpoints(int seed);

/// Zeros once the input is used up.
template <class Value>
Value take(std::string_view& input) {
  Value value{};
  const std::size_t size = std::min(sizeof value, input.size());
  if (size > 0) std::memcpy(static_cast<void*>(&value), input.data(), size);
  input.remove_prefix(size);
  return value;
}

/// Ends all jobs, and puts their reports in every form.
void finish_and_export(Cluster& cluster);

}  // namespace waitline::test
