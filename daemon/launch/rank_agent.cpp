#include "daemon/launch/rank_agent.hpp"

#include <spdlog/spdlog.h>
#include <sys/wait.h>

#include <csignal>
#include <sstream>
#include <thread>

#include "collectors/node/collector.hpp"
#include "daemon/launch/child.hpp"
#include "daemon/launch/signals.hpp"
#include "os/system.hpp"
#include "wire/link/address.hpp"
#include "wire/ring/handover.hpp"

namespace waitline {
namespace {

constexpr Duration kWaitForCollector = 5s;
constexpr Duration kDeliverAfterJob = 20s;

bool has_collector(const std::string& socket_name) { return ring::hand_over(socket_name, ""); }

/// A host's name is often not that of the network between the nodes.
Address find_aggregator(Environment environment) {
  const auto port = static_cast<std::uint16_t>(std::stoul(environment[kAgentPort]));
  const std::vector<std::string> own = host_addresses();
  // That from which ssh came is known to work.
  const std::string& ssh = environment["SSH_CONNECTION"];
  const std::string likely = ssh.substr(0, ssh.find(' '));
  std::vector<std::string> hosts;
  std::istringstream list(environment[kAgentAddresses]);
  for (std::string host; std::getline(list, host, ',');) {
    // Every node may have a bridge with the same address.
    if (std::ranges::count(own, host) == 0) hosts.insert(host == likely ? hosts.begin() : hosts.end(), host);
  }
  for (const std::string& host : hosts) {
    if (Address address{host, port}; accepts_connections(address, 1s)) return address;
  }

  return Address::parse(environment[kAgentHost], port);
}

/// It lives as long as mpirun's daemon on this node, and then until all is delivered.
[[noreturn]] void collect(const std::string& socket_name, const Address& aggregator, const LinkKey& key, pid_t daemon) {
  try {
    // The rank's pipes must close with the rank, or mpirun would wait for them.
    for (int file = 0; file < 1024; ++file) close(file);
    for (int file = 0; file <= STDERR_FILENO; ++file) open("/dev/null", O_RDWR);
    raise_file_limit();
    Network network(LinkKeys{key});
    Collector collector(network, {socket_name, aggregator.endpoint(), node_name(), geteuid()});
    const ProcessHandle launcher(daemon);
    while (!launcher.has_ended()) collector.turn(launcher.file(), 1s);
    collector.deliver(kDeliverAfterJob);
  } catch (const std::exception&) {
    _exit(1);
  }
  _exit(0);
}

/// Returns the name of the collector's socket.
std::string ensure_collector(Environment& environment) {
  if (has_collector(environment[kAgentSocket])) return environment[kAgentSocket];
  const pid_t daemon = getppid();
  std::string name = environment[kAgentSocket] + "-" + std::to_string(daemon);
  // Of a node's ranks, the one that gets this name starts the collector.
  const FileDescriptor turn(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const ring::SocketAddress turn_name(name + "-turn");
  if (bind(turn.get(), turn_name.get(), turn_name.length) == 0 && !has_collector(name)) {
    const Address aggregator = find_aggregator(environment);
    const LinkKey key = LinkKey::from_secret(environment[kAgentKey]);
    // Twice, so that it is no child of the rank's, and in no group that mpirun kills.
    const pid_t child = fork();
    if (child == 0 && (setsid() < 0 || fork() != 0)) _exit(0);
    if (child == 0) collect(name, aggregator, key, daemon);
    if (child > 0) waitpid(child, nullptr, 0);
  }
  for (const NodeTime end = node_now() + kWaitForCollector; !has_collector(name); std::this_thread::sleep_for(5ms)) {
    if (node_now() > end) throw std::runtime_error("its collector did not start");
  }
  return name;
}

}  // namespace

int become_rank(std::vector<std::string> command) {
  Environment environment = own_environment();
  try {
    add_probe(environment, ensure_collector(environment));
    environment[ring::kTaskVariable] = std::to_string(getpid());
  } catch (const std::exception& error) {
    fmt::print(stderr, "waitline: a rank on {} is not watched: {}\n", host_name(), error.what());
  }
  environment.erase(kAgentKey);
  // Like mpirun, look on the path and then in the working folder.
  for (bool last_try = command.front().find('/') != std::string::npos;; last_try = true) {
    try {
      execute(command, environment);
    } catch (const CannotExecute& error) {
      command.front().insert(0, "./");
      if (!last_try && access(command.front().c_str(), X_OK) == 0) continue;
      fmt::print(stderr, "waitline: {}\n", error.what());
      return error.exit_status();
    }
  }
}

}  // namespace waitline
