// The job's steps take longer than they did, because some code has grown or because all of it has.
#include <cmath>

#include "agg/detectors/detectors.hpp"

namespace waitline {
namespace {

/// The run so far is cut into so many parts with equally many steps.
constexpr std::size_t kParts = 20;
constexpr std::size_t kEarlyParts = 5;
constexpr std::size_t kLateParts = 3;

double share_at(std::size_t part) { return static_cast<double>(part) / kParts; }

double median_of(std::span<const double> values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return sorted[sorted.size() / 2];
}

/// A function's seconds for each step, summed over the ranks.
struct Change {
  const ProfileEntry* function = nullptr;
  double early = 0;
  double late = 0;

  [[nodiscard]] double growth() const { return late - early; }
};

double seconds_for_each_step(const ProfileEntry& entry, double from, double to, const CourseEvidence& evidence) {
  const Steps& steps = evidence.course.steps;
  const TimeAxis& axis = evidence.profile.axis();
  double sum = 0;
  for (JobTime start = axis.start; const TimeSum time : entry.own_by_interval) {
    // The first and the last interval are only partly filled.
    const JobTime first = std::max(start, std::min(steps.time_at(0), start + axis.interval - 1ns));
    const JobTime last = std::min(start += axis.interval, evidence.now);
    sum += seconds(time) *
           std::max(ratio(std::min(last, steps.time_at(to)) - std::max(first, steps.time_at(from)), last - first), 0.0);
  }
  return sum / steps.count_between(from, to);
}

/// The rank that works clearly longer than the mean, if any does.
WorldRank busiest_of(const Statuses& statuses) {
  Weights<WorldRank> work;
  for (std::uint32_t rank = 0; rank < statuses.size(); ++rank)
    work.add(WorldRank{rank}, seconds(statuses[rank].value_or(RankStatus{}).useful()));
  return work.largest_share() * static_cast<double>(statuses.size()) > kStandsOutAmongRanks ? work.heaviest() : kNoRank;
}

/// Names the code that has grown, if some has. False if the program has only moved on to other work.
bool find_growth(const CourseEvidence& evidence, double late_from, ResourceUse& use) {
  const std::vector<ProfileEntry> profile = evidence.profile.report(evidence.sites);
  std::vector<Change> changes;
  Change all;
  for (const ProfileEntry& entry : profile) {
    changes.push_back({&entry, seconds_for_each_step(entry, 0, share_at(kEarlyParts), evidence),
                       seconds_for_each_step(entry, late_from, 1, evidence)});
    all = {nullptr, all.early + changes.back().early, all.late + changes.back().late};
  }
  if (all.early <= 0) return true;
  double gone = 0;
  for (const Change& one : changes) gone += one.late < kCodeHasGone * one.early ? one.early : 0;
  if (gone > kMostly * all.early) return false;

  const double factor = all.late / all.early;
  Change grown = std::ranges::max(changes, {}, [&](const Change& one) { return one.late - factor * one.early; });
  const Change rest{nullptr, all.early - grown.early, all.late - grown.late};
  const bool stands_out = grown.late * rest.early > kGrowsMoreThanRest * rest.late * grown.early &&
                          grown.growth() > kExplainsSlowing * std::max(use.amount - use.available, all.growth());
  if (!stands_out) grown = std::ranges::max(changes, {}, &Change::growth);
  if (!stands_out &&
      (grown.early < kNearlyAll * all.early || grown.growth() < kExplainsSlowing * (use.amount - use.available))) {
    use.rank = busiest_of(evidence.statuses);
    return use.amount > kSlowerThanCoresDrift * use.available;
  }
  const ProfileEntry& function = *grown.function;
  use.place = {function.function, function.lines.front().file, 0, function.lines.front().line};
  const double mean = seconds(function.own) / static_cast<double>(evidence.statuses.size());
  if (seconds(function.most) > kStandsOutAmongRanks * mean && evidence.statuses.size() <= RankGroups::kMost)
    use.rank = function.most_on;
  const bool sleeps = function.blocked > function.own / 2;
  return stands_out || sleeps || use.amount > kSlowerThanCoresDrift * use.available;
}

}  // namespace

std::optional<Finding> detect_slowing_down(const CourseEvidence& evidence) {
  const Steps& steps = evidence.course.steps;
  if (steps.count() < kParts || steps.time_at(1) - steps.time_at(0) < kLeastTimeForTrend) return std::nullopt;
  std::array<double, kParts> paces{};
  for (std::size_t part = 0; part < kParts; ++part) paces.at(part) = steps.pace(share_at(part), share_at(part + 1));
  const double early = median_of(std::span(paces).first(kEarlyParts));
  if (std::ranges::min(std::span(paces).last(kLateParts)) < kSlowedDown * early) return std::nullopt;

  std::size_t since = kParts - kLateParts;
  while (since > 0 && paces.at(since - 1) > std::sqrt(kSlowedDown) * early) --since;
  // A pace that has fallen from the start on was best at the start.
  if (since <= 2 * kEarlyParts && std::ranges::is_sorted(std::span(paces).first(since))) since = 0;
  const double earlier = since > 0 ? median_of(std::span(paces).first(since)) : std::min(steps.first_pace(), early);
  const JobTime from = steps.time_at(share_at(since));
  const Duration extra = steps.time_at(1) - from - from_seconds(earlier * steps.count_between(share_at(since), 1));
  if (extra < kLeastSlowing) return std::nullopt;

  const double late_from = share_at(std::max(since, kParts - kEarlyParts));
  ResourceUse use{.amount = steps.pace(share_at(kParts - kLateParts), 1), .available = earlier, .is_of_job = true};
  if (!find_growth(evidence, late_from, use)) return std::nullopt;
  if (use.rank != kNoRank) use.node = evidence.node_of(use.rank);
  return Finding{.reason = Reason::kSlowingDown,
                 .lost = extra * static_cast<double>(evidence.statuses.size()),
                 .facts = use,
                 .saving = Saving{extra, extra},
                 .spells = {{from.time_since_epoch(), steps.time_at(1).time_since_epoch()}}};
}

}  // namespace waitline
