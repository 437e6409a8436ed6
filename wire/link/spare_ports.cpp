#include "wire/link/spare_ports.hpp"

#include <algorithm>
#include <fstream>
#include <random>

namespace waitline {
namespace {

constexpr std::uint32_t kLastPort = 65535;
/// Many sites give srun the ports up to here, with SrunPortRange.
constexpr std::uint32_t kLastSlurmPort = 63000;
constexpr std::size_t kPortsToTry = 32;

}  // namespace

PortRange PortRange::automatic() {
  std::ifstream file("/proc/sys/net/ipv4/ip_local_port_range");
  PortRange range;
  return file >> range.first >> range.last ? range : PortRange{32768, kLastSlurmPort};
}

std::vector<std::uint16_t> spare_ports(std::uint32_t last_automatic) {
  std::vector<std::uint16_t> ports;
  for (std::uint32_t port = kLastPort; port > std::max(last_automatic, kLastSlurmPort); --port)
    ports.push_back(static_cast<std::uint16_t>(port));
  std::ranges::shuffle(ports, std::minstd_rand(std::random_device{}()));
  ports.resize(std::min(ports.size(), kPortsToTry));
  return ports;
}

}  // namespace waitline
