#include "exporters/call_tree.hpp"

#include <algorithm>

namespace waitline {
namespace {

constexpr std::size_t kMostNodes = 500;

}  // namespace

std::vector<CallTreeNode> call_tree(const JobReport& report) {
  const std::map<SiteId, SiteTotals>& functions = report.from_stretches;
  // Sites that form a circle have no root, and are never reached.
  std::multimap<SiteId, const SiteReport*> children;
  std::vector<CallTreeNode> nodes;
  std::vector<std::size_t> parents;
  for (const auto& [id, entry] : report.sites) {
    const bool is_shared = std::ranges::binary_search(report.shared_stretches, id);
    if (is_shared && (!functions.contains(id) || functions.at(id) == SiteTotals{})) continue;
    if (entry.site.parent != kNoSite && report.sites.contains(entry.site.parent)) {
      children.emplace(entry.site.parent, &entry);
    } else if (id != kNoSite || entry.totals.time > 0ns) {
      parents.push_back(nodes.size());
      nodes.push_back({&entry, 0, is_shared ? SiteTotals{} : entry.totals});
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
