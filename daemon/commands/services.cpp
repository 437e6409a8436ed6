// `waitline collector` and `waitline aggregator`, which serve until they are told to stop.
#include <spdlog/spdlog.h>
#include <systemd/sd-daemon.h>

#include "agg/runtime/mpi_team.hpp"
#include "agg/runtime/packing.hpp"
#include "collectors/node/collector.hpp"
#include "collectors/node/ring_finder.hpp"
#include "core/text.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/hosting/aggregator_role.hpp"
#include "daemon/hosting/private_team.hpp"
#include "daemon/hosting/service_keys.hpp"
#include "daemon/storage/report_output.hpp"
#include "exporters/text/finding_text.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// Tells systemd, if that has started this process, that it is ready and that its loop still turns.
class Heartbeat {
 public:
  Heartbeat() { sd_notify(0, "READY=1"); }

  void beat() {
    if (node_now() < next_) return;
    next_ = node_now() + 1s;
    sd_notify(0, "WATCHDOG=1");
  }

 private:
  NodeTime next_{};
};

void log_news(const std::vector<News>& all) {
  for (const News& news : all) {
    const bool is_finding = news.message.empty() && news.finding.active;
    spdlog::log(news.is_failure ? spdlog::level::err
                : is_finding    ? spdlog::level::warn
                                : spdlog::level::info,
                "{}", describe(news));
  }
}

void serve_parent(AggregatorRole& role, const ParentLink& parent, const Signals& signals) {
  parent.answer("endpoint", role.endpoint());
  parent.answer("url", role.url());
  std::size_t told = 0;
  role.serve([&] { return ParentLink::asks_to_stop() || signals.take(); },
             [&](const std::vector<News>& news) { parent.answer("news-" + std::to_string(told++), pack(news)); },
             kGraceForOtherNodes);
  parent.answer("reports", pack(all_reports(role.reports())));
}

}  // namespace

int serve_as_collector(const CollectorOptions& options) {
  const Signals signals{SIGINT, SIGTERM};
  raise_file_limit();
  Network network(keys_of(options));
  Collector collector(network, {options.socket_name, options.aggregator.endpoint(), printable(options.node),
                                std::nullopt, Tenure::kService});
  spdlog::info("collecting on the socket '{}' for the aggregator at {}", printable(options.socket_name),
               options.aggregator.text());
  for (Handover& ring : find_rings_for(options.socket_name)) collector.admit(ring);
  for (Heartbeat heartbeat; !signals.take(); heartbeat.beat()) collector.turn(signals.file(), 1s);
  sd_notify(0, "STOPPING=1");
  collector.deliver(2s);
  return 0;
}

int serve_as_aggregator(const AggregatorOptions& options) {
  const Signals signals{SIGINT, SIGTERM};
  raise_file_limit();
  check_http(options.http);
  const std::unique_ptr<Team> team = join_team();
  Network network(keys_of(options));
  const bool has_parent = !options.team.parent_folder.empty();
  AggregatorRole role(network, *team, options.link.endpoint(), options,
                      has_parent ? Web::IfTaken::kUseAnotherPort : Web::IfTaken::kFail);
  if (!role.leads()) {
    role.serve({}, {}, 0s);
  } else if (has_parent) {
    serve_parent(role, ParentLink(options.team.parent_folder), signals);
  } else {
    spdlog::info("{}: collectors connect to {}, and reports are at {}", counted(team->seat().count, "aggregator"),
                 role.endpoint(), role.url());
    Heartbeat heartbeat;
    const auto should_stop = [&] {
      heartbeat.beat();
      const bool stops = signals.take() || (options.supervised && ParentLink::asks_to_stop());
      if (stops) sd_notify(0, "STOPPING=1");
      return stops;
    };
    role.serve(should_stop, log_news, 0s);
  }
  return 0;
}

bool is_launched_as_team() { return std::strtoul(own_environment()["OMPI_COMM_WORLD_SIZE"].c_str(), nullptr, 10) > 1; }

int supervise_aggregators(std::uint32_t count, std::vector<std::string> arguments) {
  const Signals signals{SIGINT, SIGTERM, SIGCHLD};
  arguments.emplace_back("--supervised");
  PrivateTeam team(count, arguments, signals);
  while (!team.wait_status()) {
    signals.wait(1min);
    if (signals.take().value_or(SIGCHLD) != SIGCHLD) team.ask_to_stop();
  }
  return team.wait_status() == 0 ? 0 : 1;
}

}  // namespace waitline
