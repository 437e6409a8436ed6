#include "wire/link/sockets.hpp"

#include <spdlog/spdlog.h>

#include <cstring>
#include <zmq_addon.hpp>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/system.hpp"
#include "wire/codec/codec.hpp"
#include "wire/link/address.hpp"
#include "wire/link/spare_ports.hpp"

namespace waitline {
namespace {

constexpr int kQueuedFrames = 256;
constexpr Duration kBetweenLooks = 100ms;
constexpr Duration kLongestBlocked = 15s;
/// ZeroMQ cuts a connection without a word at its own size limit. This leaves room to count most oversized frames.
constexpr auto kHardFrameLimit = static_cast<std::int64_t>(4 * kMaxFrameBytes);

/// Gives false where ZeroMQ was interrupted by a signal, which stopping and continuing a process is too.
template <class Call>
bool unless_interrupted(Call call) {
  try {
    return static_cast<bool>(call());
  } catch (const zmq::error_t& error) {
    if (error.num() != EINTR) throw;
    return false;
  }
}

bool receive_part(zmq::socket_t& socket, zmq::message_t& part) {
  return unless_interrupted([&] { return socket.recv(part, zmq::recv_flags::dontwait); });
}

std::optional<Message> receive_frame(zmq::socket_t& socket, std::uint64_t* bytes = nullptr) {
  zmq::message_t part;
  if (!receive_part(socket, part)) return std::nullopt;
  if (bytes != nullptr) *bytes += part.size();
  if (!part.more()) return decode(part.to_string_view());
  while (part.more() && receive_part(socket, part)) {
  }
  return BadFrame{BadFrame::Cause::kMalformed, "it has several parts"};
}

bool poll(std::vector<zmq::pollitem_t>& items, Duration at_most) {
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(std::max(at_most, 0ns));
  return unless_interrupted([&] { return zmq::poll(items, timeout); });
}

std::unique_ptr<zmq::socket_t> monitor(zmq::context_t& context, zmq::socket_t& socket, int events) {
  const std::string endpoint = "inproc://monitor-" + std::to_string(random_id());
  if (zmq_socket_monitor(socket.handle(), endpoint.c_str(), events) != 0) throw zmq::error_t();
  auto listener = std::make_unique<zmq::socket_t>(context, zmq::socket_type::pair);
  // ZeroMQ's thread would block at a limit. The events are taken several times a second.
  listener->set(zmq::sockopt::rcvhwm, 0);
  listener->set(zmq::sockopt::linger, 0);
  listener->connect(endpoint);
  return listener;
}

/// What ZeroMQ says of the next event, such as its cause.
std::optional<std::uint32_t> take_event(zmq::socket_t& events) {
  zmq::message_t part;
  if (!receive_part(events, part)) return std::nullopt;
  std::uint32_t value = 0;
  std::memcpy(&value, part.data<char>() + sizeof(std::uint16_t), sizeof value);
  receive_part(events, part);
  return value;
}

void close_monitored(std::unique_ptr<zmq::socket_t>& socket) {
  // Or ZeroMQ's thread could wait for ever to send a last event.
  if (socket) zmq_socket_monitor(socket->handle(), nullptr, 0);
  socket.reset();
}

bool is_allowed(const zmq::message_t& client, const LinkKeys& keys) {
  std::array<char, 41> key{};
  if (client.size() != 32 || zmq_z85_encode(key.data(), client.data<std::uint8_t>(), client.size()) == nullptr)
    return false;
  if (key.data() == keys.own.public_key()) return true;
  try {
    return !keys.allowed.empty() && std::ranges::count(read_public_keys(keys.allowed), key.data()) > 0;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return false;
  }
}

/// CURVE alone lets in any client that knows the public key. ZeroMQ asks this socket about each one (ZAP, RFC 27).
void keep_door(zmq::socket_t door, const LinkKeys& keys, std::atomic<std::uint64_t>& refusals) {
  constexpr std::size_t kRequestId = 1;
  constexpr std::size_t kAddress = 3;
  constexpr std::size_t kClientKey = 6;
  NodeTime next_complaint{};
  try {
    for (std::vector<zmq::message_t> request;; request.clear()) {
      if (!unless_interrupted([&] { return zmq::recv_multipart(door, std::back_inserter(request)); })) continue;
      const bool known = request.size() > kClientKey && is_allowed(request[kClientKey], keys);
      refusals += known ? 0 : 1;
      if (!known && node_now() > next_complaint) {
        next_complaint = node_now() + 10s;
        spdlog::warn("refused a collector at {}, whose key is not listed",
                     printable(request.at(kAddress).to_string_view()));
      }
      // After a 400, ZeroMQ's client gives up for good. After a 300 it tries again, and gets in once it is listed.
      const auto status = known ? zmq::str_buffer("200") : zmq::str_buffer("300");
      const zmq::const_buffer id(request.at(kRequestId).data(), request.at(kRequestId).size());
      zmq::send_multipart(door, std::array<zmq::const_buffer, 6>{zmq::str_buffer("1.0"), id, status});
    }
  } catch (const zmq::error_t&) {
    return;  // the network is shutting down
  }
}

}  // namespace

Network::Network(std::optional<LinkKeys> keys)
    : context_(std::make_unique<zmq::context_t>(1, 4 * kMaxAggregators)), keys_(std::move(keys)) {}

Network::~Network() {
  context_->shutdown();
  if (doorkeeper_.joinable()) doorkeeper_.join();
}

void Network::require_protection(const std::string& endpoint) const {
  if (keys_ || endpoint.starts_with("inproc://") || Address::parse(endpoint, 0).is_loopback()) return;
  throw std::invalid_argument(endpoint +
                              " is not a loopback address, so the link must be encrypted: make a key "
                              "with 'waitline keygen FILE', and give both ends --key FILE");
}

void Network::prepare(zmq::socket_t& socket, const std::string& endpoint, bool listens) {
  require_protection(endpoint);
  if (keys_) {
    if (listens && !doorkeeper_.joinable()) {
      zmq::socket_t door(*context_, zmq::socket_type::rep);
      door.bind("inproc://zeromq.zap.01");
      doorkeeper_ = std::thread(keep_door, std::move(door), std::cref(*keys_), std::ref(refusals_));
    }
    if (listens) socket.set(zmq::sockopt::curve_server, true);
    if (!listens) socket.set(zmq::sockopt::curve_serverkey, keys_->aggregator.value_or(keys_->own.public_key()));
    if (!listens) socket.set(zmq::sockopt::curve_publickey, keys_->own.public_key());
    socket.set(zmq::sockopt::curve_secretkey, keys_->own.secret());
  }

  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::ipv6, endpoint.find('[') != std::string::npos);
  socket.set(zmq::sockopt::sndhwm, kQueuedFrames);
  socket.set(zmq::sockopt::rcvhwm, kQueuedFrames);
  socket.set(zmq::sockopt::maxmsgsize, kHardFrameLimit);
}

Connection::Connection(Network& network, const std::string& endpoint) : network_(network), endpoint_(endpoint) {
  network.require_protection(endpoint);
  if (!endpoint.starts_with("inproc://")) knocker_.emplace(Address::parse(endpoint, 0));
  if (!knocker_ || knocker_->may_connect()) dial(node_now());
}

void Connection::tend() {
  const NodeTime now = node_now();
  if (!knocker_) return;
  if (!socket_) {
    if (now >= next_look_ && knocker_->may_connect()) dial(now);
    return;
  }
  if (now < next_look_) return;
  next_look_ = now + kBetweenLooks;
  if (writable()) last_writable_ = now;
  if (!take_event(*endings_) && now < last_writable_ + kLongestBlocked) return;
  close_monitored(socket_);
  endings_.reset();
  knocker_->forget_answers();
}

void Connection::dial(NodeTime now) {
  last_writable_ = now;
  socket_ = std::make_unique<zmq::socket_t>(network_.context(), zmq::socket_type::dealer);
  network_.prepare(*socket_, endpoint_, false);
  if (knocker_) endings_ = monitor(network_.context(), *socket_, ZMQ_EVENT_CLOSED | ZMQ_EVENT_DISCONNECTED);

  // Queue nothing for a peer that is not there: the outbox resends, and a stale ping is useless.
  socket_->set(zmq::sockopt::immediate, true);
  // After a cut, TCP's own retries back off for minutes. Heartbeats replace such a connection by a new one.
  socket_->set(zmq::sockopt::heartbeat_ivl, 2000);
  socket_->set(zmq::sockopt::heartbeat_timeout, 10000);
  socket_->set(zmq::sockopt::connect_timeout, 2000);
  // By itself, it would dial whoever has the port by then.
  socket_->set(zmq::sockopt::reconnect_ivl, -1);
  socket_->set(zmq::sockopt::handshake_ivl, 5000);
  socket_->connect(endpoint_);
}

Connection::~Connection() { close_monitored(socket_); }

bool Connection::writable() const {
  return socket_ && unless_interrupted([&] { return socket_->get(zmq::sockopt::events) & ZMQ_POLLOUT; });
}

bool Connection::send(const std::string& frame) {
  return socket_ && unless_interrupted([&] { return socket_->send(zmq::buffer(frame), zmq::send_flags::dontwait); });
}

std::optional<Message> Connection::receive() {
  std::optional<Message> message = socket_ ? receive_frame(*socket_) : std::nullopt;
  if (!message) tend();
  return message;
}

bool Connection::wait(std::span<Connection* const> connections, std::span<const int> files, Duration at_most) {
  std::vector<zmq::pollitem_t> items;
  for (const Connection* connection : connections) {
    if (connection->socket_) {
      items.push_back({connection->socket_->handle(), 0, ZMQ_POLLIN, 0});
    } else if (connection->knocker_ && node_now() >= connection->next_look_) {
      items.push_back({nullptr, connection->knocker_->file(), ZMQ_POLLIN, 0});
    }
  }
  for (const int file : files) items.push_back({nullptr, file, ZMQ_POLLIN, 0});
  return poll(items, at_most);
}

Gateway::Gateway(Network& network, const std::string& endpoint)
    : network_(network), socket_(std::make_unique<zmq::socket_t>(network.context(), zmq::socket_type::router)) {
  network.prepare(*socket_, endpoint, true);
  socket_->set(zmq::sockopt::backlog, 4096);
  const auto bind = [&](const std::string& to) {
    try {
      socket_->bind(to);
    } catch (const zmq::error_t& error) {
      throw std::runtime_error("cannot listen for collectors on " + to + ": " + error.what());
    }
  };
  if (endpoint.starts_with("inproc://")) {
    bind(endpoint_ = endpoint);
    return;
  }
  listen_on(Address::parse(endpoint, 0), [&](const Address& address) {
    // Where the kernel chooses the port, it is known only afterwards.
    if (address.port != 0) doorbell_.emplace(address);
    bind(address.endpoint());
    endpoint_ = socket_->get(zmq::sockopt::last_endpoint);
    if (address.port == 0) doorbell_.emplace(Address{address.ip, Address::parse(endpoint_, 0).port});
  });
  bind(kInProcess);
  failed_handshakes_ = monitor(network.context(), *socket_, ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL);
}

Gateway::~Gateway() { close_monitored(socket_); }

void Gateway::tend() {
  const NodeTime now = node_now();
  next_look_ = now + kBetweenLooks;
  if (!doorbell_) return;
  doorbell_->answer();
  // These never get as far as showing their own key.
  while (const std::optional<std::uint32_t> cause = take_event(*failed_handshakes_)) {
    const bool is_wrong_key = cause == ZMQ_PROTOCOL_ERROR_ZMTP_CRYPTOGRAPHIC;
    if (!is_wrong_key && cause != ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH) continue;
    network_.count_refusal();
    if (now < next_complaint_) continue;
    next_complaint_ = now + 10s;
    spdlog::warn(
        is_wrong_key
            ? "refused a collector that expects another key of the aggregators; check its 'key' and 'aggregator-key'"
            : "refused a collector, since only one end of the link has a key");
  }
}

std::optional<Gateway::Delivery> Gateway::receive(Duration at_most, int wake_file) {
  if (node_now() >= next_look_) tend();

  zmq::message_t peer;
  if (!receive_part(*socket_, peer)) {
    if (at_most <= 0ns) return std::nullopt;
    std::vector<zmq::pollitem_t> items{{socket_->handle(), 0, ZMQ_POLLIN, 0}};
    if (wake_file >= 0) items.push_back({nullptr, wake_file, ZMQ_POLLIN, 0});
    if (doorbell_) items.push_back({nullptr, doorbell_->file(), ZMQ_POLLIN, 0});
    poll(items, at_most);
    if (doorbell_ && items.back().revents != 0) tend();
    if (!receive_part(*socket_, peer)) return std::nullopt;
  }
  return Delivery{peer.to_string(),
                  receive_frame(*socket_, &received_bytes_).value_or(BadFrame{.detail = "it is empty"})};
}

void Gateway::send(const std::string& peer, const std::string& frame) {
  constexpr auto kNow = zmq::send_flags::dontwait;
  if (!unless_interrupted([&] { return socket_->send(zmq::buffer(peer), kNow | zmq::send_flags::sndmore); })) return;
  unless_interrupted([&] { return socket_->send(zmq::buffer(frame), kNow); });
}

}  // namespace waitline
