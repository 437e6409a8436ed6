#include "exporters/call_tree.hpp"

#include <algorithm>

namespace waitline {
namespace {

constexpr std::size_t kMostNodes = 500;

/// The totals that sampled stretches give to their functions. It lists those stretches.
std::map<SiteId, SiteTotals> shared_out(const JobReport& report, std::map<SiteId, double>& stretches) {
  for (const SampledWork& work : report.sampled_work) stretches[work.stretch] += work.share;
  std::map<SiteId, SiteTotals> functions;
  for (const SampledWork& work : report.sampled_work) {
    SiteTotals& gains = functions[work.function];
    gains.time += work.time;
    if (work.stretch == kNoSite) continue;
    const SiteTotals& whole = report.sites.at(work.stretch).totals;
    const auto part = [&](Duration time) { return from_seconds(seconds(time) * work.share / stretches[work.stretch]); };
    gains.time += part(whole.time);
    for (const MetricInfo& entry : kMetrics) gains.metrics[entry.metric] += part(whole.metrics[entry.metric]);
  }
  stretches.erase(kNoSite);
  return functions;
}

}  // namespace

std::vector<CallTreeNode> call_tree(const JobReport& report) {
  std::map<SiteId, double> sampled;
  const std::map<SiteId, SiteTotals> functions = shared_out(report, sampled);
  // Sites that form a circle have no root, and are never reached.
  std::multimap<SiteId, const SiteReport*> children;
  std::vector<CallTreeNode> nodes;
  std::vector<std::size_t> parents;
  for (const auto& [id, entry] : report.sites) {
    if (sampled.contains(id)) continue;
    if (entry.site.parent != kNoSite && report.sites.contains(entry.site.parent)) {
      children.emplace(entry.site.parent, &entry);
    } else if (id != kNoSite || entry.totals.time > 0ns) {
      parents.push_back(nodes.size());
      nodes.push_back({&entry, 0, entry.totals});
    }
  }
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (auto [child, end] = children.equal_range(nodes[index].own->site.id); child != end; ++child) {
      parents.push_back(index);
      nodes.push_back({child->second, nodes[index].depth + 1, child->second->totals});
    }
  }
  for (CallTreeNode& node : nodes) {
    if (const auto gains = functions.find(node.own->site.id); gains != functions.end())
      node.with_children += gains->second;
  }
  for (std::size_t index = nodes.size(); index-- > 0 && nodes[index].depth > 0;)
    nodes[parents[index]].with_children += nodes[index].with_children;

  std::vector<std::size_t> heaviest(nodes.size());
  for (std::size_t index = 0; index < nodes.size(); ++index) heaviest[index] = index;
  std::ranges::stable_sort(heaviest, std::greater{},
                           [&](std::size_t index) { return nodes[index].with_children.time; });
  heaviest.resize(std::min(heaviest.size(), kMostNodes));
  std::vector<std::size_t> to_list;
  std::map<std::size_t, std::vector<std::size_t>> below;
  for (auto index = heaviest.rbegin(); index != heaviest.rend(); ++index)
    (nodes[*index].depth == 0 ? to_list : below[parents[*index]]).push_back(*index);
  std::vector<CallTreeNode> list;
  while (!to_list.empty()) {
    const std::size_t index = to_list.back();
    to_list.pop_back();
    list.push_back(nodes[index]);
    to_list.insert(to_list.end(), below[index].begin(), below[index].end());
  }
  return list;
}

}  // namespace waitline
