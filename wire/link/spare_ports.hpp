// Ports that the kernel gives to no launcher, for listeners whose clients keep dialling after they are gone.

#pragma once

#include <stdexcept>
#include <vector>

#include "wire/link/address.hpp"

namespace waitline {

struct PortRange {
  /// That from which this system chooses ports.
  static PortRange automatic();
  [[nodiscard]] bool contains(std::uint32_t port) const { return port >= first && port <= last; }

  std::uint32_t first = 0;
  std::uint32_t last = 0;
};

/// A few ports above it, in random order. There are none if it reaches the end.
std::vector<std::uint16_t> spare_ports(std::uint32_t last_automatic);

/// Calls `listen`, which throws std::runtime_error if the address is taken. Port 0 stands for a spare one, if any is
/// free.
template <class Listen>
void listen_on(const Address& address, Listen listen) {
  if (address.port == 0) {
    for (const std::uint16_t port : spare_ports(PortRange::automatic().last)) {
      try {
        return listen(Address{address.ip, port});
      } catch (const std::runtime_error&) {
        continue;
      }
    }
  }
  listen(address);
}

}  // namespace waitline
