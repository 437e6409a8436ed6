// `waitline collector` and `waitline aggregator`, which serve until they are told to stop.
#include <spdlog/spdlog.h>

#include "agg/ranks/server.hpp"
#include "collectors/node/collector.hpp"
#include "core/text.hpp"
#include "daemon/commands.hpp"
#include "daemon/signals.hpp"
#include "daemon/web.hpp"
#include "wire/system.hpp"

namespace waitline {

int serve_as_collector(const CollectorOptions& options) {
  constexpr Duration kLastDelivery = 500ms;
  const Signals signals{SIGINT, SIGTERM};
  raise_file_limit();
  Network network;
  Collector collector(network, {options.socket_name, options.aggregator.endpoint(), printable(options.node)});
  spdlog::info("collecting on the socket '{}' for the aggregator at {}", printable(options.socket_name),
               options.aggregator.text());
  while (!signals.take()) collector.turn(signals.file(), 1s);
  collector.hurry();
  for (const NodeTime end = node_now() + kLastDelivery; !collector.idle() && node_now() < end;)
    collector.turn(-1, 10ms);
  return 0;
}

int serve_as_aggregator(const AggregatorOptions& options) {
  const Signals signals{SIGINT, SIGTERM};
  raise_file_limit();
  Network network;
  SoloTeam team;
  Coordinator coordinator({.instance = random_id(), .keep_ended = options.keep_ended});
  Gateway gateway(network, options.link.endpoint());
  const Web web(options.http, coordinator, Web::IfTaken::kFail);
  spdlog::info("collectors connect to {}; reports are at {}", gateway.endpoint(), web.url());
  Server(gateway, team, &coordinator, {""}).run([&] { return signals.take().has_value(); }, 0s);
  return 0;
}

}  // namespace waitline
