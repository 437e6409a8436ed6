#include "agg/detectors/causes/work_or_core.hpp"

#include <cmath>

namespace waitline {
namespace {

using Times = RankProfiles::Times;

/// How many times as long the same code may take on the culprits' cores. Nothing without a yardstick on both sides.
std::optional<double> most_slowness(const Times& own, const Times& usual) {
  if (own.yardstick <= 0 || usual.yardstick <= 0) return std::nullopt;
  // A program loses its caches too, so it may feel a disturbance twice as much as the yardstick does.
  return std::pow(std::max(own.yardstick / usual.yardstick, 1.0), 2);
}

/// A slower core makes all code slower by about the same factor, so it cannot explain one function that stands out.
bool has_code_beyond(double factor, const Contrast& running) {
  const double variance = nanoseconds(kSamplingPeriod) * (running.first_own + factor * factor * running.first_usual);
  return running.first_own - factor * running.first_usual > kBeyondSamplingNoise * std::sqrt(variance);
}

bool is_slower_all_along(const Sides& sides, const RankProfiles& profiles) {
  const Times own = profiles.times_of_run(sides.culprits);
  const Times usual = profiles.times_of_run(sides.others);
  return own.all >= nanoseconds(kSwingsEvenOut) &&
         own.outside > kLastingExcess * most_slowness(own, usual).value_or(1) * usual.outside;
}

}  // namespace

Reason work_or_core(const Sides& sides, const Contrast& running, const RankProfiles& profiles) {
  const Times own = profiles.times(sides.culprits);
  const Times usual = profiles.times(sides.others);
  if (usual.running <= 0) return Reason::kMoreWork;
  const double longer = own.running / usual.running;
  const std::optional<double> measured = most_slowness(own, usual);
  const double by_core = measured.value_or(1);
  if (longer > kMostCoreSwing * by_core || has_code_beyond(kMostCoreSwing * by_core, running)) return Reason::kMoreWork;
  if (!measured) return Reason::kSlowRank;
  if (sides.are_fixed && longer > kLastingExcess * by_core && is_slower_all_along(sides, profiles))
    return Reason::kMoreWork;
  return by_core > std::max(kSlowerCore, longer) ? Reason::kSlowCore : Reason::kSlowRank;
}

}  // namespace waitline
