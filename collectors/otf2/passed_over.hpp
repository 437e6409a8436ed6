// The kinds of record that a replay does not analyse.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace waitline::otf2 {

enum class PassedOver : std::uint8_t {

  kOneSided,
  kThread,
  kIo,
  kCounter,
  kParameter,
  kFlush,
  kSwitch,
  kUnknown
};

inline constexpr auto kPassedOverNames = std::to_array<std::string_view>(
    {"one-sided communication", "threads, locks and tasks", "input and output", "counters", "parameters",
     "flushes of the tracer's buffer", "switching the recording off or on", "a kind that is newer than this libotf2"});

}  // namespace waitline::otf2
