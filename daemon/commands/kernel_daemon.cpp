// The private collector and aggregator that `%load_ext waitline` starts for one kernel.
#include <fcntl.h>
#include <spdlog/spdlog.h>

#include "collectors/node/collector.hpp"
#include "daemon/api/web.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/hosting/analysis.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// It outlives a killed kernel, until the widget has learnt why, or for this long.
constexpr Duration kAfterKernel = 60s;
constexpr Duration kAfterLastNews = 3s;

}  // namespace

int serve_kernel(const Settings& options, const std::string& socket_name) {
  check_http(options.http);
  const ProcessHandle kernel(options.process);
  // As the kernel's child it would count as a worker, and be killed with it.
  if (const pid_t daemon = fork(); daemon != 0) return daemon < 0 ? 1 : 0;
  const Signals signals{SIGINT, SIGTERM};
  Network network(std::nullopt);
  Settings embedded = options;
  embedded.http.wanted = options.http.listen.has_value();
  const std::unique_ptr<Analysis> analysis = start_analysis(network, OwnLink(embedded.team, false), embedded, signals);
  Collector collector(network, {socket_name, analysis->local_endpoint, host_name(), geteuid()});
  fmt::print("ready {} {}\n", getpid(), analysis->url);
  std::fflush(stdout);
  const FileDescriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nowhere.get(), stream);

  NodeTime alive = node_now();
  NodeTime end = NodeTime::max();
  while (!signals.take() && node_now() < end) {
    collector.turn(signals.file(), 1s);
    if (!kernel.has_ended()) {
      alive = node_now();
    } else {
      end = std::min(end,
                     collector.last_query() > alive ? collector.last_query() + kAfterLastNews : alive + kAfterKernel);
    }
  }
  _exit(0);  // nothing is left to deliver, and nobody to deliver it to
}

}  // namespace waitline
