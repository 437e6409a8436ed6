// The nodes that are late in job after job, with the evidence.
#include <fmt/core.h>

#include "core/text.hpp"
#include "daemon/index/questions.hpp"
#include "daemon/index/selection.hpp"
#include "daemon/index/tables.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

/// A node that has had no telling job for so long may have been mended or taken out.
constexpr Duration kPaceHolds = std::chrono::days(30);

Json slow_node(std::span<const NodePace> paces, double lateness) {
  Json evidence = Json::array();
  std::set<std::string> users;
  for (const NodePace& pace : paces) {
    if (!pace.is_late()) continue;
    users.insert(pace.user);
    evidence.push_back({{"job", pace.job},
                        {"user", pace.user},
                        {"program", pace.program},
                        {"function", pace.function},
                        {"ended_at", pace.ended_us / 1'000'000},
                        {"lateness", pace.lateness}});
  }
  const std::string summary = fmt::format(
      "The ranks on {} take {} longer than their peers in the same code. That held in {} of its last {} with peers, "
      "from {}.",
      paces.front().node, format_percent(lateness), evidence.size(), counted(paces.size(), "job"),
      counted(users.size(), "user"));
  return {{"node", paces.front().node}, {"lateness", lateness}, {"summary", summary}, {"evidence", evidence}};
}

}  // namespace

Json slow_nodes(SQLite::Database& database) {
  const std::vector<NodePace> all = stored_paces(database, "");
  Json::array_t nodes;
  for (auto first = all.begin(); first != all.end();) {
    const std::span<const NodePace> paces(first, std::ranges::upper_bound(all, first->node, {}, &NodePace::node));
    first += std::ssize(paces);
    const std::optional<double> lateness = lateness_if_slow(paces);
    if (lateness && paces.back().ended_us > now_us() - kPaceHolds / 1us) nodes.push_back(slow_node(paces, *lateness));
  }
  std::ranges::stable_sort(nodes, std::greater{}, [](const Json& node) { return node.at("lateness").get<double>(); });
  return nodes;
}

}  // namespace waitline
