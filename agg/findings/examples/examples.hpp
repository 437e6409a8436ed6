// Cuts the stretch of timeline that shows a finding.
#pragma once

#include "agg/findings/evidence.hpp"
#include "agg/savings/mend.hpp"
#include "agg/savings/playback.hpp"

namespace waitline {

inline constexpr std::size_t kExampleRows = 8;

struct ExampleSource {
  const Finding& finding;
  const Mend& mend;
  const RankProfiles& profiles;
  const SiteTable& sites;
  Grid grid;
  JobTime job_start{};
  JobTime from{};  // it must lie between these two
  JobTime to{};
};

/// Around a typical one of its waits. Nothing, if the playback has none of them.
std::optional<Example> example_of_calls(const ExampleSource& source, const Playback& playback);
/// For losses that make no events, such as those of threads.
std::optional<Example> example_of_samples(const ExampleSource& source);
/// Its last `length`, up to `end`.
Example example_of_hang(const Hang& hang, Duration end, Duration length);

/// The function that a sample was in.
inline std::string function_of(const Sample& sample, const SiteTable& sites) {
  return sites.place_of(sample.place).function;
}

inline bool is_cause(const Finding& finding, std::string_view function) {
  return std::ranges::any_of(finding.waits().cause.parts, [&](const CausePart& part) {
    return part.place.function == function && part.share >= 0.1;
  });
}

}  // namespace waitline
