#include "daemon/other_nodes.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "daemon/rank_agent.hpp"

namespace waitline {
namespace {

constexpr const char* kForkAgent = "OMPI_MCA_orte_fork_agent";

bool names_hosts(const std::string& argument) {
  constexpr std::array kOptions{"H", "host", "hostfile", "machinefile", "default-hostfile", "rankfile", "rf", "app"};
  std::istringstream words(argument);  // it may be a whole command line, for a shell
  for (std::string word; words >> word;) {
    const std::size_t start = word.find_first_not_of('-');
    if (start == 0 || start == std::string::npos) continue;
    if (std::ranges::find(kOptions, word.substr(start, word.find('=') - start)) != kOptions.end()) return true;
  }
  return false;
}

}  // namespace

bool may_span_nodes(const RunOptions& options, const Environment& environment) {
  if (options.nodes != Nodes::kAuto) return options.nodes == Nodes::kMany;
  constexpr std::array kHostLists{"PBS_NODEFILE", "LSB_HOSTS", "PE_HOSTFILE", "OMPI_MCA_orte_default_hostfile"};
  const auto slurm_nodes = environment.find("SLURM_JOB_NUM_NODES");
  // After salloc, even a single node is another one than this.
  return (slurm_nodes != environment.end() &&
          (slurm_nodes->second != "1" || !environment.contains("SLURMD_NODENAME"))) ||
         std::ranges::any_of(kHostLists, [&](const char* name) { return environment.contains(name); }) ||
         std::ranges::any_of(options.command, names_hosts);
}

void add_agent(Environment& environment, const std::string& socket_name, std::uint16_t port, const LinkKey& key) {
  const std::string executable = own_executable();
  // mpirun splits the agent at spaces, and passes it through a remote shell.
  if (executable.find_first_of(" \t\n\"$`\\") != std::string::npos) {
    spdlog::warn("ranks on other nodes are not watched: mpirun cannot take a path like {}", executable);
    return;
  }
  std::string& agent = environment[kForkAgent];
  agent = executable + " " + kAgentCommand + (agent.empty() ? "" : " " + agent);
  environment[kAgentSocket] = socket_name;
  environment[kAgentHost] = host_name();
  environment[kAgentPort] = std::to_string(port);
  environment[kAgentKey] = key.secret();
}

}  // namespace waitline
