#include "daemon/launch/open_mpi.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "collectors/node/tree/launch.hpp"
#include "daemon/launch/rank_agent.hpp"
#include "wire/link/address.hpp"

namespace waitline::open_mpi {

bool add_agent(Environment& environment, const std::string& socket_name, std::uint16_t port, const LinkKey& key) {
  const std::string executable = own_executable();
  // mpirun splits the agent at spaces, and passes it through a remote shell.
  if (executable.find_first_of(" \t\n\"$`\\") != std::string::npos) return false;
  for (const char* setting : {"OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent"}) {
    std::string& agent = environment[setting];
    agent = fmt::format("{} {}{}{}", executable, kAgentCommand, agent.empty() ? "" : " ", agent);
  }
  environment[kAgentSocket] = socket_name;
  environment[kAgentHost] = host_name();
  environment[kAgentAddresses] = fmt::format("{}", fmt::join(host_addresses(), ","));
  environment[kAgentPort] = std::to_string(port);
  environment[kAgentKey] = key.secret();
  return true;
}

}  // namespace waitline::open_mpi
