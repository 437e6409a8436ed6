// `waitline collector` and `waitline aggregator`, which serve until they are told to stop.
#include <spdlog/spdlog.h>

#include "agg/ranks/mpi_team.hpp"
#include "agg/ranks/packing.hpp"
#include "collectors/node/collector.hpp"
#include "collectors/node/ring_finder.hpp"
#include "core/text.hpp"
#include "daemon/aggregator_role.hpp"
#include "daemon/commands.hpp"
#include "daemon/private_team.hpp"
#include "daemon/report_output.hpp"
#include "exporters/finding_text.hpp"

namespace waitline {
namespace {

std::optional<LinkKey> key_in(const std::string& file) {
  return file.empty() ? std::nullopt : std::optional(LinkKey::read(file));
}

}  // namespace

int serve_as_collector(const CollectorOptions& options) {
  const Signals signals{SIGINT, SIGTERM};
  raise_file_limit();
  Network network(key_in(options.key_file));
  Collector collector(network, {options.socket_name, options.aggregator.endpoint(), printable(options.node)});
  spdlog::info("collecting on the socket '{}' for the aggregator at {}", printable(options.socket_name),
               options.aggregator.text());
  for (Handover& ring : find_rings_for(options.socket_name)) collector.admit(ring);
  while (!signals.take()) collector.turn(signals.file(), 1s);
  collector.deliver(500ms);
  return 0;
}

int serve_as_aggregator(const AggregatorOptions& options) {
  const Signals signals{SIGINT, SIGTERM};
  raise_file_limit();
  check_http(options.http);
  const std::unique_ptr<Team> team = join_team();
  Network network(key_in(options.key_file));
  const bool has_parent = !options.team.parent_folder.empty();
  AggregatorRole role(network, *team, options.link.endpoint(), options,
                      has_parent ? Web::IfTaken::kUseAnotherPort : Web::IfTaken::kFail);
  if (!has_parent || !role.leads()) {
    if (role.leads()) {
      spdlog::info("{}: collectors connect to {}, and reports are at {}", counted(team->seat().count, "aggregator"),
                   role.endpoint(), role.url());
    }
    const auto log = [](const std::vector<News>& news) {
      for (const News& item : news)
        spdlog::log(item.finding.active ? spdlog::level::warn : spdlog::level::info, "{}", describe(item));
    };
    role.serve([&] { return signals.take().has_value(); }, log, 0s);
    return 0;
  }
  const ParentLink parent(options.team.parent_folder);
  parent.answer("endpoint", role.endpoint());
  parent.answer("url", role.url());
  std::size_t told = 0;
  role.serve([&] { return ParentLink::asks_to_stop() || signals.take(); },
             [&](const std::vector<News>& news) { parent.answer("news-" + std::to_string(told++), pack(news)); },
             kGraceForOtherNodes);
  parent.answer("reports", pack(all_reports(role.reports())));
  return 0;
}

}  // namespace waitline
