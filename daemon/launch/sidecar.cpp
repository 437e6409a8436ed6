#include "daemon/launch/sidecar.hpp"

#include <poll.h>
#include <spdlog/spdlog.h>

#include "collectors/node/collector.hpp"
#include "core/text.hpp"
#include "os/system.hpp"
#include "os/whole_file.hpp"
#include "wire/ring/handover.hpp"

namespace waitline {
namespace {

constexpr std::string_view kReady = "sidecar ready";
constexpr Duration kWaitForSidecar = 30s;
constexpr Duration kSidecarDelivers = 15s;

/// Without its end. Nothing once the input has ended, or the time is up.
std::optional<std::string> read_line(int file, NodeTime deadline) {
  std::string line;
  pollfd input{file, POLLIN, 0};
  for (char letter = 0;
       node_now() < deadline && poll(&input, 1, static_cast<int>((deadline - node_now()) / 1ms) + 1) > 0 &&
       read(file, &letter, 1) == 1;
       line += letter) {
    if (letter == '\n') return line;
  }
  return std::nullopt;
}

}  // namespace

Sidecar::Sidecar(const SidecarOptions& options, const LinkKey& key, const Signals& signals) {
  Environment environment = own_environment();
  const std::string nodes = environment["SLURM_JOB_NUM_NODES"];
  // srun takes these for options of its own, with which it would not start, or not be heard.
  for (const char* name : {"SLURM_NTASKS_PER_GPU", "SLURM_GPUS_PER_TASK", "SLURM_EXACT", "SLURM_DEBUG",
                           "SLURM_STDOUTMODE", "SLURM_STDERRMODE", "SLURM_TASK_PROLOG"})
    environment.erase(name);
  step_.emplace(std::vector<std::string>{"srun",
                                         "--overlap",
                                         "--whole",
                                         "--mpi=none",
                                         "--nodes=" + nodes,
                                         "--ntasks=" + nodes,
                                         "--ntasks-per-node=1",
                                         "--cpu-bind=none",
                                         "--job-name=waitline",
                                         "--export=ALL",
                                         "--input=all",
                                         "--chdir=/",
                                         "--kill-on-bad-exit=0",
                                         "--wait=0",
                                         "--quiet",
                                         own_executable(),
                                         "sidecar",
                                         options.socket_name,
                                         options.host,
                                         std::to_string(options.port)},
                environment, [&] {
                  signals.restore();
                  setpgid(0, 0);  // Ctrl-C is for the user's job
                  dup2(input_.reading.get(), STDIN_FILENO);
                  dup2(output_.writing.get(), STDOUT_FILENO);
                  dup2(output_.writing.get(), STDERR_FILENO);
                });
  output_.writing = FileDescriptor();
  write_all(input_.writing, key.secret() + "\n");

  std::string said;
  const NodeTime deadline = node_now() + kWaitForSidecar;
  for (std::uint64_t missing = std::strtoull(nodes.c_str(), nullptr, 10); missing > 0;) {
    const std::optional<std::string> line = read_line(output_.reading.get(), deadline);
    if (!line) {
      spdlog::warn("ranks on other nodes may go unwatched: srun has not started {}{}", counted(missing, "collector"),
                   printable(said, 300));
      return;
    }
    if (line->ends_with(kReady)) {
      --missing;
    } else {
      said += "; " + *line;
    }
  }
  is_everywhere_ = true;
}

void Sidecar::finish() {
  input_.writing = FileDescriptor();
  step_->end(kSidecarDelivers + 2s);
}

int serve_as_sidecar(const SidecarOptions& options) {
  // Slurm sends a job's signals to all its steps, and this one must outlast the others.
  for (const int signal : {SIGINT, SIGHUP, SIGUSR1, SIGUSR2}) std::signal(signal, SIG_IGN);
  const Signals signals{SIGTERM};
  raise_file_limit();
  Network network(LinkKeys{LinkKey::from_secret(read_line(STDIN_FILENO, node_now() + kWaitForSidecar).value_or(""))});
  std::optional<Collector> collector;
  if (!ring::connect_to(options.socket_name)) {
    // The address from which srun came is known to work from here, which a host name often is not.
    Address aggregator{own_environment()["SLURM_LAUNCH_NODE_IPADDR"], options.port};
    if (!accepts_connections(aggregator, 1s)) aggregator = Address::parse(options.host, options.port);
    collector.emplace(network, CollectorSettings{options.socket_name, aggregator.endpoint(), node_name(), geteuid()});
  }
  fmt::print("{}\n", kReady);
  std::fflush(stdout);
  spdlog::set_level(spdlog::level::off);  // nobody reads on

  while (!parent_asks_to_stop() && !signals.take()) collector ? collector->turn(STDIN_FILENO, 1s) : signals.wait(100ms);
  if (collector) collector->deliver(kSidecarDelivers);
  return 0;
}

}  // namespace waitline
