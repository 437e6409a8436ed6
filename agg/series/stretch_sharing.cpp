// Gives what is known of each stretch to functions. Time goes by the samples. The waiting that a stretch has caused
// goes by the findings, since the function in which the ranks differ is often not the one in which they spend most.
#include "agg/series/job_profile.hpp"

namespace waitline {
namespace {

/// Fewer samples say too little of a stretch.
constexpr Duration kLeastSampled = 40ms;
/// A smaller part of a stretch would be too thin to see in the flame graph.
constexpr double kLeastOfStretch = 0.002;

struct Origin {
  std::vector<std::pair<SiteId, TimeSum>> functions;
  TimeSum sampled{};
  std::vector<const SiteReport*> stretches;
  bool is_region = false;
};

/// By the site of a blamed function, the seconds that findings lay at its door.
std::map<SiteId, double> blame_in(SiteId id, const Origin& origin, std::span<const CauseInOrigins> causes,
                                  const SiteTable& sites) {
  std::map<std::string_view, double> blamed;
  for (const CauseInOrigins& cause : causes) {
    if (std::ranges::binary_search(cause.origins, id)) blamed[cause.function] += cause.seconds;
  }
  std::map<const Site*, TimeSum> sampled;
  std::map<std::string_view, TimeSum> sampled_by_name;
  for (const auto& [function, time] : origin.functions) {
    const Site* site = blamed.empty() ? nullptr : sites.find(function);
    for (std::size_t depth = 0; site != nullptr && !blamed.contains(site->name); ++depth)
      site = depth < kMaxSiteDepth ? sites.find(site->parent) : nullptr;
    if (site == nullptr) continue;
    sampled[site] += time;
    sampled_by_name[site->name] += time;
  }
  std::map<SiteId, double> blame;
  for (const auto& [site, time] : sampled)
    blame[site->id] = blamed[site->name] * ratio(time, sampled_by_name[site->name]);
  return blame;
}

void share_out(const Origin& origin, const std::map<SiteId, double>& blame, JobReport& report) {
  SiteTotals whole;
  for (const SiteReport* stretch : origin.stretches) whole += stretch->totals;
  const TimeSum path = whole.metrics[Metric::kCriticalPath];
  // As far as the critical path is longer here than a rank's mean time, it lies in the code that makes others wait.
  const TimeSum usual_path = std::min(path, whole.time / std::max(static_cast<double>(report.ranks_seen()), 1.0));
  const bool has_teams = std::ranges::any_of(report.ranks, [](const RankReport& rank) { return rank.threads > 1; });
  for (const auto& [function, time] : origin.functions) {
    const double share = ratio(time, origin.sampled);
    SiteTotals& gains = report.from_stretches[function];
    // A stretch has only the main thread's time.
    gains.time += has_teams || origin.stretches.empty() ? time : whole.time * share;
    gains.metrics[Metric::kOverlap] += whole.metrics[Metric::kOverlap] * share;
    gains.metrics[Metric::kCriticalPath] += usual_path * share;
  }

  const auto give_blame = [&](SiteId site, const SiteTotals& from, double share) {
    MetricTimes& gains = report.from_stretches[site].metrics;
    for (const Metric metric : {Metric::kDelayDirect, Metric::kDelayIndirect})
      gains[metric] += from.metrics[metric] * share;
    gains[Metric::kCriticalPath] += from.metrics[Metric::kCriticalPath] * (share * ratio(path - usual_path, path));
  };
  double explained = 0;
  for (const auto& [site, time] : blame) explained += time;
  const double caused = seconds(whole.metrics[Metric::kDelayDirect] + whole.metrics[Metric::kDelayIndirect]);
  const double all = std::max({explained, caused, 1e-9});
  for (const auto& [site, time] : blame) give_blame(site, whole, time / all);
  // What no finding explains stays with the function that makes the two calls, or with a stretch that has none.
  for (const SiteReport* stretch : origin.stretches) {
    give_blame(stretch->site.parent != kNoSite ? stretch->site.parent : stretch->site.id, stretch->totals,
               1 - explained / all);
    report.shared_stretches.push_back(stretch->site.id);
  }
}

}  // namespace

void JobProfile::join_call_tree(JobReport& report, const SiteTable& sites,
                                std::span<const CauseInOrigins> causes) const {
  std::unordered_map<SiteId, Origin> origins;
  for (const auto& [key, work] : work_) {
    origins[work.origin].functions.emplace_back(work.function, work.time);
    origins[work.origin].sampled += work.time;
  }
  for (const auto& [id, entry] : report.sites) {
    const auto origin = origins.find(sites.origin_of(id));
    if (origin == origins.end()) continue;
    origin->second.is_region = entry.site.kind == SiteKind::kRegion;
    if (entry.site.kind == SiteKind::kStretch) origin->second.stretches.push_back(&entry);
  }
  for (auto& [id, origin] : origins) {
    if (origin.is_region || origin.sampled < kLeastSampled) continue;
    const TimeSum least = origin.sampled * kLeastOfStretch;
    std::erase_if(origin.functions, [&](const auto& function) { return function.second < least; });
    if (origin.functions.empty()) continue;
    origin.sampled = 0ns;
    for (const auto& [function, time] : origin.functions) {
      origin.sampled += time;
      const Site* site = sites.find(function);
      while (site != nullptr && report.sites.try_emplace(site->id, SiteReport{*site}).second)
        site = sites.find(site->parent);
    }
    share_out(origin, blame_in(id, origin, causes, sites), report);
  }
  std::ranges::sort(report.shared_stretches);
}

}  // namespace waitline
