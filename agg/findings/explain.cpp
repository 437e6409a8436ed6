#include "agg/findings/explain.hpp"

#include "agg/findings/code_contrast.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostPartsListed = 12;

Contrast contrast_of(const Claim& claim, const Sides& sides, bool blocked, const Evidence& evidence) {
  SampleSums sums;
  evidence.profiles.for_each_sample(sides.culprits, [&](const Sample& sample, double time) {
    if (sample.blocked != blocked) return;
    sums.own.add(sample.place, time);
    if (claim.origins.of(sample.origin) > 0 || claim.origins.of(kCrowdedOrigin) > 0)
      sums.own_in_origins.add(sample.place, time);
  });
  evidence.profiles.for_each_sample(sides.others, [&](const Sample& sample, double time) {
    if (sample.blocked == blocked) sums.usual.add(sample.place, time);
  });
  return contrast(sums, evidence.sites);
}

Reason reason_outside_mpi(const Sides& sides, const Contrast& running, const RankProfiles& profiles) {
  const RankProfiles::Times own = profiles.times(sides.culprits);
  const RankProfiles::Times usual = profiles.times(sides.others);
  const double more_outside = own.outside - usual.outside;
  const double more_running = own.running - usual.running;
  const double more_blocked = own.blocked - usual.blocked;
  const double more_kept_off = own.kept_off - usual.kept_off;
  if (more_blocked > 0 && more_blocked > 0.5 * more_outside && more_blocked > more_running) return Reason::kBlocked;
  const bool stands_out = running.specificity > 0.6 && !running.parts.empty() &&
                          running.excess * running.parts.front().share > 0.1 * own.running;
  const bool works_more =
      !sides.others.empty() && (stands_out || (more_running > 0.2 * own.running && more_running > 0.25 * more_outside));
  const bool lacks_cpu =
      own.kept_off > 0.15 * own.outside || (more_kept_off > 0.5 * more_outside && more_kept_off > 0.03 * own.outside);
  return lacks_cpu && !works_more ? Reason::kOffCpu : Reason::kMoreWork;
}

CausePart part_for_path(SiteId path, double share, const SiteTable& sites) {
  const Site* site = sites.find(path);
  if (site == nullptr) {
    const Site stretch = sites.describe_stretch(path);
    return {{stretch.name, stretch.file, stretch.line}, "", share};
  }
  const bool is_call = site->kind == SiteKind::kMpiCall;
  return {{site->name, is_call ? site->file : "", is_call ? site->line : 0}, sites.place_of(path).function, share};
}

/// One function or call may be reached on several paths.
void merge_and_sort(std::vector<CausePart>& parts) {
  const auto by_size = [](const CausePart& part) {
    return std::tuple(-part.share, std::string_view(part.place.function));
  };
  std::ranges::sort(parts, {}, by_size);
  std::vector<CausePart> merged;
  for (CausePart& part : parts) {
    const auto same = std::ranges::find(merged, part.place.function,
                                        [](const CausePart& one) -> auto& { return one.place.function; });
    if (same != merged.end()) {
      same->share += part.share;
    } else if (merged.size() < kMostPartsListed && (merged.empty() || part.share >= 0.01)) {
      merged.push_back(std::move(part));
    }
  }
  std::ranges::sort(merged, {}, by_size);
  parts = std::move(merged);
}

}  // namespace

bool is_mpi_call(SiteId origin, const SiteTable& sites) {
  const Site* site = sites.find(origin);
  return site != nullptr && site->kind == SiteKind::kMpiCall;
}

Interval sampled_from(const Claim& claim, Grid grid) {
  return claim.began - (claim.first - claim.began) - grid.stride();
}

double time_in(std::string_view function, std::span<const Pick> picks, const Evidence& evidence) {
  double sum = 0;
  evidence.profiles.for_each_sample(picks, [&](const Sample& sample, double time) {
    sum += lies_in(sample.place, function, evidence.sites) ? time : 0;
  });
  return sum;
}

Diagnosis explain(const Claim& claim, const Sides& sides, const Evidence& evidence) {
  const SiteTable& sites = evidence.sites;
  double in_calls = 0;
  claim.origins.for_each(
      [&](SiteId origin, double time) { in_calls += is_mpi_call(origin, sites) ? time / claim.time : 0; });

  Diagnosis diagnosis;
  Contrast code = contrast_of(claim, sides, false, evidence);
  diagnosis.reason = reason_outside_mpi(sides, code, evidence.profiles);
  const bool blocked = diagnosis.reason == Reason::kBlocked;
  if (blocked) code = contrast_of(claim, sides, true, evidence);
  if (code.parts.empty() || diagnosis.reason == Reason::kOffCpu)
    code = contrast_of(claim, {sides.culprits}, blocked, evidence);
  diagnosis.is_sampled = !code.parts.empty();
  if (in_calls > 0.5) {
    const RankProfiles::Times own = evidence.profiles.times(sides.culprits);
    diagnosis.reason = own.queued > 0.15 * own.all ? Reason::kOffCpu : Reason::kSlowCall;
  }

  Cause& cause = diagnosis.waits.cause;
  cause.parts = std::move(code.parts);
  for (CausePart& part : cause.parts) part.share *= 1 - in_calls;
  claim.paths.for_each([&](SiteId path, double time) {
    if (path != kNoSite && time > 0.001 * claim.time &&
        (!diagnosis.is_sampled || (is_mpi_call(path, sites) && claim.origins.of(path) > 0)))
      cause.parts.push_back(part_for_path(path, time / claim.time, sites));
  });
  if (cause.parts.empty())
    cause.parts.push_back(claim.paths.heaviest() == kNoSite
                              ? CausePart{}
                              : part_for_path(claim.paths.heaviest(), claim.paths.largest_share(), sites));
  merge_and_sort(cause.parts);
  cause.place = cause.parts.front().place;
  cause.called_from = cause.parts.front().called_from;
  cause.lacks_names = code.lacks_names && in_calls < 0.5;
  const Site* site = sites.find(claim.origins.heaviest());
  cause.is_stretch = !diagnosis.is_sampled && site == nullptr && !cause.place.function.empty();
  if (diagnosis.is_sampled && site != nullptr && site->kind == SiteKind::kRegion && claim.origins.largest_share() > 0.9)
    cause.region = site->name;
  return diagnosis;
}

}  // namespace waitline
