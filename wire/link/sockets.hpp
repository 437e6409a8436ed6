// ZeroMQ sockets as links use them: bounded, never blocking, and never in the clear beyond loopback.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <thread>

#include "wire/codec/messages.hpp"
#include "wire/link/doorbell.hpp"
#include "wire/link/link_key.hpp"

namespace zmq {
class context_t;
class socket_t;
}  // namespace zmq

namespace waitline {

class Network {
 public:
  /// With keys, links are encrypted, and only for those whose key is known.
  explicit Network(std::optional<LinkKeys> keys = std::nullopt);
  ~Network();

  zmq::context_t& context() { return *context_; }
  /// Connections that were turned away since the last call.
  std::uint64_t take_refusals() { return refusals_.exchange(0); }
  void count_refusal() { ++refusals_; }

  /// Throws std::invalid_argument for an endpoint that would be open to others.
  void require_protection(const std::string& endpoint) const;

  /// Sets what every link needs.
  void prepare(zmq::socket_t& socket, const std::string& endpoint, bool listens);

 private:
  std::unique_ptr<zmq::context_t> context_;
  std::optional<LinkKeys> keys_;
  std::atomic<std::uint64_t> refusals_ = 0;
  std::thread doorkeeper_;
};

/// A collector's connection to one aggregator. It reconnects whenever receive() finds it down.
class Connection {
 public:
  Connection(Network& network, const std::string& endpoint);
  ~Connection();

  /// Whether send() would take a frame now.
  [[nodiscard]] bool writable() const;
  bool send(const std::string& frame);
  std::optional<Message> receive();

  /// Sleeps until a connection or a file has input. False if the time is up first.
  static bool wait(std::span<Connection* const> connections, std::span<const int> files, Duration at_most);

 private:
  void dial(NodeTime now);
  void tend();

  Network& network_;
  std::string endpoint_;
  std::optional<Knocker> knocker_;  // over TCP
  std::unique_ptr<zmq::socket_t> socket_;
  std::unique_ptr<zmq::socket_t> endings_;
  NodeTime next_look_{};
  NodeTime last_writable_{};
};

/// An aggregator's socket, to which any number of collectors connect.
class Gateway {
 public:
  struct Delivery {
    std::string peer;
    Message message;
  };

  /// Throws std::runtime_error if the endpoint is taken.
  Gateway(Network& network, const std::string& endpoint);
  ~Gateway();

  /// With the port that was chosen in place of 0.
  [[nodiscard]] const std::string& endpoint() const { return endpoint_; }

  /// A collector in this process can always connect here.
  static constexpr const char* kInProcess = "inproc://aggregator";
  /// It also returns when `wake_file` is readable.
  std::optional<Delivery> receive(Duration at_most, int wake_file = -1);
  [[nodiscard]] std::uint64_t received_bytes() const { return received_bytes_; }
  /// A peer that is gone or does not read misses the frame, and asks again.
  void send(const std::string& peer, const std::string& frame);

 private:
  void tend();

  Network& network_;
  std::unique_ptr<zmq::socket_t> socket_;
  std::unique_ptr<zmq::socket_t> failed_handshakes_;
  std::optional<Doorbell> doorbell_;
  std::string endpoint_;
  NodeTime next_look_{};
  NodeTime next_complaint_{};
  std::uint64_t received_bytes_ = 0;
};

}  // namespace waitline
