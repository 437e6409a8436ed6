// Asks by UDP whether an aggregator has a port, before anything connects to it.
//
// Once an aggregator has died, a launcher may get its port. Even a connection that says nothing and closes ends an
// MPICH job, and can hang an Open MPI one. A datagram never reaches them.
#pragma once

#include <cstdint>

#include "os/file_descriptor.hpp"
#include "wire/link/address.hpp"

namespace waitline {

/// The aggregator's end.
class Doorbell {
 public:
  /// Throws std::runtime_error if the address is taken.
  explicit Doorbell(const Address& address);
  [[nodiscard]] int file() const { return socket_.get(); }
  /// Never blocks.
  void answer() const;

 private:
  FileDescriptor socket_;
};

class Knocker {
 public:
  explicit Knocker(const Address& address);
  [[nodiscard]] int file() const { return socket_.get(); }

  /// Whether a connection may be made now; if not, ask again soon. A port that the kernel hands to nobody needs no
  /// answer until one has come from it, so that a firewall need not let UDP through.
  bool may_connect();

  /// The answers so far say nothing of the time to come.
  void forget_answers();

 private:
  bool take_answers();

  SystemAddress target_;
  FileDescriptor socket_;
  std::uint64_t mark_;
  bool needs_answer_;
};

/// Whether something listens there. It connects only where a collector would.
bool accepts_connections(const Address& address, Duration patience);

}  // namespace waitline
