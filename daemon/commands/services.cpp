// `waitline collector` and `waitline aggregator`, which serve until they are told to stop.
#include <malloc.h>
#include <spdlog/spdlog.h>

#include "agg/runtime/mpi_team.hpp"
#include "agg/runtime/packing.hpp"
#include "collectors/node/collector.hpp"
#include "core/text.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/hosting/aggregator_role.hpp"
#include "daemon/hosting/private_team.hpp"
#include "daemon/hosting/service_keys.hpp"
#include "daemon/launch/job_environment.hpp"
#include "daemon/storage/report_output.hpp"
#include "exporters/text/finding_text.hpp"
#include "os/service_manager.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// Tells systemd, if that has started this process, that it is ready and that its loop still turns.
class Heartbeat {
 public:
  Heartbeat() { notify_service_manager("READY=1"); }

  void beat() {
    if (node_now() < next_) return;
    next_ = node_now() + 1s;
    notify_service_manager("WATCHDOG=1");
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
  role.serve([&] { return parent_asks_to_stop() || signals.take(); },
             [&](const std::vector<News>& news) { parent.answer("news-" + std::to_string(told++), pack(news)); },
             kGraceForOtherNodes);
  parent.answer("reports", pack(role.reports()));
}

int host_aggregator(const Settings& options, const ParentLink* parent) {
  // The steps and the judging of a large job need much memory in turn, and each would keep its own.
  mallopt(M_ARENA_MAX, 1);
  const Signals signals{SIGINT, SIGTERM};
  raise_file_limit();
  check_http(options.http);
  const std::unique_ptr<Team> team = join_team(own_libraries());
  Network network(keys_of(options));
  AggregatorRole role(network, *team, options.link.endpoint(), options,
                      options.is_service() ? Web::IfTaken::kFail : Web::IfTaken::kUseAnotherPort);
  if (!role.leads()) {
    role.serve({}, {}, 0s);
  } else if (!options.is_service()) {
    serve_parent(role, *parent, signals);
  } else {
    spdlog::info("{}: collectors connect to {}, and reports are at {}", counted(team->seat().count, "aggregator"),
                 role.endpoint(), role.url());
    Heartbeat heartbeat;
    const auto should_stop = [&] {
      heartbeat.beat();
      const bool stops = signals.take() || (parent != nullptr && parent_asks_to_stop());
      if (stops) notify_service_manager("STOPPING=1");
      return stops;
    };
    role.serve(should_stop, log_news, 0s);
  }
  return 0;
}

int supervise_aggregators(const Settings& options) {
  const Signals signals{SIGINT, SIGTERM, SIGCHLD};
  PrivateTeam team(options, std::nullopt, signals);
  while (!team.wait_status()) {
    signals.wait(1min);
    if (signals.take().value_or(SIGCHLD) != SIGCHLD) team.ask_to_stop();
  }
  return team.wait_status() == 0 ? 0 : 1;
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
  collector.find_running_jobs();
  for (Heartbeat heartbeat; !signals.take(); heartbeat.beat()) collector.turn(signals.file(), 1s);
  notify_service_manager("STOPPING=1");
  collector.deliver(2s);
  return 0;
}

int serve_as_aggregator(const Settings& options) {
  Settings service = options;

  service.archives.for_one_command = false;
  return service.team.aggregators > 1 && !is_launched_with_others() ? supervise_aggregators(service)
                                                                    : host_aggregator(service, nullptr);
}

int serve_in_team(const Settings& options, const ParentLink& parent) { return host_aggregator(options, &parent); }

}  // namespace waitline
