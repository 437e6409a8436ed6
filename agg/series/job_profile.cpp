#include "agg/series/job_profile.hpp"

#include <map>

namespace waitline {
namespace {

constexpr std::size_t kMostSpreads = 4096;
constexpr std::size_t kMostFunctions = 200;
constexpr std::size_t kMostLines = 5;
constexpr std::size_t kMostWork = 1U << 16U;
/// Enough to tell a job's phases apart, and to see which function grows.
constexpr std::int64_t kMostIntervals = 32;
constexpr Duration kFirstIntervalLength = 1s;

}  // namespace

std::size_t JobProfile::interval_of(JobTime time) {
  if (axis_.interval == 0ns) axis_ = {std::chrono::floor<std::chrono::seconds>(time), kFirstIntervalLength};
  for (; (time - axis_.start) / axis_.interval >= kMostIntervals; axis_.interval *= 2) {
    for (auto& [key, spread] : spreads_) {
      std::vector<TimeSum> halved((spread.by_interval.size() + 1) / 2);
      for (std::size_t index = 0; index < spread.by_interval.size(); ++index)
        halved[index / 2] += spread.by_interval[index];
      spread.by_interval = std::move(halved);
    }
  }
  return static_cast<std::size_t>(std::max(time - axis_.start, 0ns) / axis_.interval);
}

void JobProfile::add(const Ledger& ledger, const SiteTable& sites) {
  const RankGroups groups(ranks_);
  for (const Observation& observation : ledger.observations) {
    if (observation.samples.empty()) continue;
    const std::size_t interval = interval_of(observation.observed);
    for (const Sample& sample : observation.samples) {
      const Site* line = sites.find(sample.place);
      const Site* function = line != nullptr ? sites.find(line->parent) : nullptr;
      if (function == nullptr || sample.has(Sample::kStandIn)) continue;
      const TimeSum time = sample.time;
      (sample.blocked ? places_[sample.place].blocked : places_[sample.place].running) += time;
      // A thread outside the team has no part in the main thread's stretches.
      const SiteId origin = sample.thread != Sample::kOtherThread ? sample.origin : kNoSite;
      if (const std::uint64_t pair = combine(raw(origin), raw(function->id));
          work_.size() < kMostWork || work_.contains(pair))
        work_.try_emplace(pair, Work{origin, function->id}).first->second.time += time;
      const std::uint64_t key = combine(0, function->name);
      if (spreads_.size() == kMostSpreads && !spreads_.contains(key)) continue;
      Spread& spread = spreads_[key];
      spread.by_group.resize(groups.count());
      spread.by_group[groups.of(observation.rank)] += time;
      spread.by_interval.resize(std::max(spread.by_interval.size(), interval + 1));
      spread.by_interval[interval] += time;
    }
  }
}

std::vector<ProfileEntry> JobProfile::report(const SiteTable& sites) const {
  struct Sums {
    ProfileEntry entry;
    std::map<std::pair<std::string_view, std::uint32_t>, TimeSum> lines;
    SiteId counted = kNoSite;
    std::map<std::string_view, TimeSum> named_callers;
  };
  std::unordered_map<std::string_view, Sums> functions;
  for (const auto& [place, times] : places_) {
    const TimeSum time = times.running + times.blocked;
    const Site* line = sites.find(place);
    Sums* nameless = nullptr;
    for (std::size_t depth = 0; line != nullptr && depth < kMaxSiteDepth; ++depth) {
      const Site* function = sites.find(line->parent);
      if (function == nullptr) break;
      Sums& sums = functions[function->name];
      if (std::exchange(sums.counted, place) != place) sums.entry.total += time;
      sums.lines[{line->file, line->line}] += depth == 0 ? time : TimeSum{};
      sums.entry.own += depth == 0 ? time : TimeSum{};
      sums.entry.blocked += depth == 0 ? times.blocked : TimeSum{};
      if (depth == 0 && is_nameless(function->name)) nameless = &sums;
      if (nameless != nullptr && !is_nameless(function->name) && function->name != kUnknownCallers)
        std::exchange(nameless, nullptr)->named_callers[function->name] += time;
      line = function;
    }
  }
  std::vector<std::pair<std::string_view, Sums*>> chosen;
  for (auto& [name, sums] : functions) chosen.emplace_back(name, &sums);
  // A caller with no time of its own is kept for its total.
  std::ranges::sort(chosen, {}, [](const auto& one) {
    return std::pair(-std::max(one.second->entry.own, one.second->entry.total / 10), one.first);
  });
  chosen.resize(std::min(chosen.size(), kMostFunctions));

  const RankGroups groups(ranks_);
  std::vector<ProfileEntry> entries;
  for (const auto& [name, sums] : chosen) {
    ProfileEntry& entry = entries.emplace_back(std::move(sums->entry));
    entry.function = name;
    if (!sums->named_callers.empty())
      entry.named_caller =
          std::ranges::max_element(sums->named_callers, {}, [](const auto& one) { return one.second; })->first;
    for (const auto& [line, time] : sums->lines) {
      if (time > 0ns || entry.own == 0ns) entry.lines.push_back({std::string(line.first), line.second, time});
    }
    std::ranges::stable_sort(entry.lines, std::greater{}, &ProfileLine::time);
    entry.lines.resize(std::min(entry.lines.size(), entry.own == 0ns ? 1 : kMostLines));
    const auto spread = spreads_.find(combine(0, name));
    if (spread != spreads_.end()) entry.own_by_interval = spread->second.by_interval;
    entry.least = entry.most = entry.own / std::max(ranks_, 1U);
    for (std::uint32_t group = 0; spread != spreads_.end() && group < spread->second.by_group.size(); ++group) {
      const TimeSum each =
          spread->second.by_group[group] / std::clamp(ranks_ - group * groups.size(), 1U, groups.size());
      entry.least = std::min(entry.least, each);
      if (each > entry.most) std::tie(entry.most, entry.most_on) = std::pair(each, WorldRank{group * groups.size()});
    }
  }
  std::ranges::stable_sort(entries, std::greater{}, &ProfileEntry::own);
  return entries;
}

}  // namespace waitline
