// Cuts the stretch of timeline that shows a finding.
#pragma once

#include "agg/detectors/causes/code_contrast.hpp"
#include "agg/evidence/evidence.hpp"
#include "agg/savings/mend.hpp"
#include "agg/savings/playback.hpp"

namespace waitline {

inline constexpr std::size_t kExampleRows = 8;
/// A smaller part of a cause is not marked, or the marks would cover all that the culprit does.
inline constexpr double kLeastPartMarked = 0.1;

struct ExampleSource {
  const Finding& finding;
  const Mend& mend;
  const RankProfiles& profiles;
  const SiteTable& sites;
  Grid grid;
  JobTime job_start{};
  JobTime from{};  // it must lie between these two
  JobTime to{};
  std::span<const HoldupRow> holdups;
};

/// Around a typical one of its waits. Nothing, if the playback has none of them.
std::optional<Example> example_of_calls(const ExampleSource& source, const Playback& playback);
/// For losses that make no events, such as those of threads.
std::optional<Example> example_of_samples(const ExampleSource& source);
/// Its last `length`, up to `end`.
Example example_of_hang(const Hang& hang, Duration end, Duration length);

inline bool is_cause(const Finding& finding, std::string_view function) {
  return std::ranges::any_of(finding.waits().cause.parts, [&](const CausePart& part) {
    return part.place.function == function && part.share >= kLeastPartMarked;
  });
}

/// The cause that a sample was in, or else its innermost function.
inline std::string function_of(const Sample& sample, const ExampleSource& source) {
  for (const CausePart& part : source.finding.waits().cause.parts) {
    if (lies_in(sample.place, part.place.function, source.sites) && is_cause(source.finding, part.place.function))
      return part.place.function;
  }
  return source.sites.place_of(sample.place).function;
}

}  // namespace waitline
