#include "wire/link/doorbell.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <stdexcept>

#include "os/system.hpp"
#include "wire/link/spare_ports.hpp"

namespace waitline {
namespace {

constexpr int kDatagramsAtOnce = 4096;

/// An answer is no longer than its question, and is none itself.
struct Datagram {
  std::array<char, 8> word;
  std::uint64_t mark;
};
constexpr std::array<char, 8> kQuestion{"WAITLN?"};
constexpr std::array<char, 8> kReply{"WAITLN!"};

FileDescriptor datagram_socket(const SystemAddress& address) {
  return FileDescriptor(socket(address.storage.ss_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

}  // namespace

Doorbell::Doorbell(const Address& address) : socket_(datagram_socket(address.for_system())) {
  if (const SystemAddress own = address.for_system(); bind(socket_.get(), own.get(), own.length) != 0)
    throw std::runtime_error("cannot listen for collectors on UDP " + address.text() + ": " + std::strerror(errno));
}

void Doorbell::answer() const {
  for (int count = 0; count < kDatagramsAtOnce; ++count) {
    Datagram datagram{};
    SystemAddress from{.length = sizeof from.storage};
    const ssize_t size = recvfrom(socket_.get(), &datagram, sizeof datagram, 0,
                                  reinterpret_cast<sockaddr*>(&from.storage), &from.length);
    if (size < 0) return;
    if (size == sizeof datagram && std::exchange(datagram.word, kReply) == kQuestion)
      sendto(socket_.get(), &datagram, sizeof datagram, 0, from.get(), from.length);
  }
}

Knocker::Knocker(const Address& address)
    : target_(address.for_system()),
      socket_(datagram_socket(target_)),
      mark_(random_id()),
      needs_answer_(PortRange::automatic().contains(address.port)) {}

bool Knocker::take_answers() {
  bool answered = false;
  Datagram datagram{};
  for (int count = 0; count < kDatagramsAtOnce && recv(socket_.get(), &datagram, sizeof datagram, 0) >= 0; ++count)
    answered = answered || (datagram.word == kReply && datagram.mark == mark_);
  needs_answer_ = needs_answer_ || answered;
  return answered;
}

bool Knocker::may_connect() {
  if (take_answers()) return true;
  const Datagram question{kQuestion, mark_};
  sendto(socket_.get(), &question, sizeof question, 0, target_.get(), target_.length);
  return !needs_answer_;
}

void Knocker::forget_answers() {
  take_answers();
  ++mark_;
}

bool accepts_connections(const Address& address, Duration patience) {
  if (Knocker knocker(address); !knocker.may_connect()) {
    pollfd answer{knocker.file(), POLLIN, 0};
    return poll(&answer, 1, static_cast<int>(patience / 1ms)) > 0 && knocker.may_connect();
  }
  const SystemAddress target = address.for_system();
  const FileDescriptor connection(socket(target.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval timeout{patience / 1s, patience % 1s / 1us};
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  return connect(connection.get(), target.get(), target.length) == 0;
}

}  // namespace waitline
