// Free ports for listeners whose clients keep dialling after they are gone.
//
// The kernel would hand a port of its own choice to the next launcher that starts. A collector's greeting there ends
// an MPICH job, and can hang an Open MPI one.
#pragma once

#include <stdexcept>
#include <vector>

#include "wire/address.hpp"

namespace waitline {

/// The top of the range from which this system chooses ports.
std::uint32_t last_automatic_port();
/// A few ports above it, in random order. There are none if it reaches the end.
std::vector<std::uint16_t> spare_ports(std::uint32_t last_automatic);

/// Calls `listen`, which throws std::runtime_error if the address is taken. Port 0 stands for a spare one, if any is
/// free.
template <class Listen>
void listen_on(const Address& address, Listen listen) {
  if (address.port == 0) {
    for (const std::uint16_t port : spare_ports(last_automatic_port())) {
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
