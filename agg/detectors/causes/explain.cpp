#include "agg/detectors/causes/explain.hpp"

#include "agg/detectors/causes/work_or_core.hpp"
#include "core/python_files.hpp"

namespace waitline {
namespace {

Contrast contrast_of(const Claim& claim, const Sides& sides, bool blocked, const Evidence& evidence) {
  // Only waits in MPI have an origin. For other losses, any of the culprits' code may be to blame.
  const bool is_anywhere = !claim.kinds.empty();
  SampleSums sums{.period = blocked ? kSleepSamplingPeriod : kSamplingPeriod};
  evidence.profiles.for_each_sample(sides.culprits, [&](const Sample& sample, double time) {
    if (sample.blocked != blocked) return;
    sums.own.add(sample.place, time);
    if (is_anywhere || claim.origins.of(sample.origin) > 0) sums.own_in_origins.add(sample.place, time);
  });
  evidence.profiles.for_each_sample(sides.others, [&](const Sample& sample, double time) {
    if (sample.blocked == blocked) sums.usual.add(sample.place, time);
  });
  Contrast code = contrast(sums, evidence.sites);
  // A line of the user's that makes the MPI calls too says nothing of the work between them.
  const Site stretch = evidence.sites.describe_stretch(claim.paths.heaviest());
  const CodePlace first = code.parts.empty() ? CodePlace{} : code.parts.front().place;
  sums.looks_into_libraries = is_users_python(first.file) && first.file == stretch.file && first.line == stretch.line;
  return sums.looks_into_libraries ? contrast(sums, evidence.sites) : code;
}

Reason reason_outside_mpi(const Sides& sides, const Contrast& running, const RankProfiles& profiles) {
  const RankProfiles::Times own = profiles.times(sides.culprits);
  const RankProfiles::Times usual = profiles.times(sides.others);
  const double more_outside = own.outside - usual.outside;
  const double more_running = own.running - usual.running;
  const double more_blocked = own.blocked - usual.blocked;
  const double more_kept_off = own.kept_off - usual.kept_off;
  if (more_blocked > 0 && more_blocked > kMostly * more_outside && more_blocked > more_running) return Reason::kBlocked;

  const bool runs_distinct_code = running.specificity > kDistinctCode && !running.parts.empty() &&
                                  running.excess * running.parts.front().share > kDistinctCodeShare * own.running;
  const bool runs_longer =
      more_running > kClearlyMoreRunning * own.running && more_running > kRunningExplainsDelay * more_outside;
  if (!sides.others.empty() && (runs_distinct_code || runs_longer)) {
    const Reason reason = work_or_core(sides, running, profiles);
    if (reason == Reason::kMoreWork || !is_short_of_cpu(own, false)) return reason;
  }

  const bool cpu_wait_explains_delay =
      more_kept_off > kMostly * more_outside && more_kept_off > kMeasurableCpuWait * own.outside;
  if (!is_short_of_cpu(own, false) && !cpu_wait_explains_delay) return work_or_core(sides, running, profiles);
  return own.stolen > kMostly * own.queued ? Reason::kSlowCore : Reason::kOffCpu;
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
    } else if (merged.size() < kMostParts && (merged.empty() || part.share >= kLeastListedPart)) {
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

bool is_short_of_cpu(const RankProfiles::Times& times, bool in_mpi_too) {
  return in_mpi_too ? times.queued > kShortOfCpuShare * times.all : times.kept_off > kShortOfCpuShare * times.outside;
}

Interval sampled_from(const Claim& claim, Grid grid) {
  return claim.began - (claim.first - claim.began) - grid.stride();
}

double time_in(std::string_view function, std::span<const RankSpan> spans, const Evidence& evidence) {
  double sum = 0;
  evidence.profiles.for_each_sample(spans, [&](const Sample& sample, double time) {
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
  const RankProfiles::Times own = evidence.profiles.times(sides.culprits);
  const bool rests_on_strays = code.excess < nanoseconds(kStraySamples) && own.blocked > kNearlyAll * own.outside;
  const bool blocked = diagnosis.reason == Reason::kBlocked || rests_on_strays;
  if (blocked) code = contrast_of(claim, sides, true, evidence);
  if (code.parts.empty() || diagnosis.reason == Reason::kOffCpu)
    code = contrast_of(claim, {sides.culprits}, blocked, evidence);
  diagnosis.is_sampled = !code.parts.empty();
  if (in_calls > kMostly)
    diagnosis.reason =
        is_short_of_cpu(evidence.profiles.times(sides.culprits), true) ? Reason::kOffCpu : Reason::kSlowCall;

  Cause& cause = diagnosis.waits.cause;
  cause.parts = std::move(code.parts);
  for (CausePart& part : cause.parts) part.share *= 1 - in_calls;
  claim.paths.for_each([&](SiteId path, double time) {
    if (path != kNoSite && time > kLeastPath * claim.time &&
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
  cause.lacks_names = code.lacks_names && in_calls < kMostly;
  const Site* site = sites.find(claim.origins.heaviest());
  cause.is_stretch = !diagnosis.is_sampled && sites.find(claim.paths.heaviest()) == nullptr && site == nullptr &&
                     !cause.place.function.empty();
  if (diagnosis.is_sampled && site != nullptr && site->kind == SiteKind::kRegion &&
      claim.origins.largest_share() > kNearlyAll)
    cause.region = site->name;
  return diagnosis;
}

}  // namespace waitline
