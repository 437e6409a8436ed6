#include "collectors/node/ring_intake.hpp"

#include <poll.h>

#include <system_error>

#include "core/text.hpp"
#include "wire/ring/handover.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMaxSilentConnections = 256;

/// Returns false while the message has not arrived.
bool receive(FileDescriptor& connection, std::vector<Handover>& handovers) {
  std::array<char, ring::kMaxReasonBytes> text{};
  Handover handover;
  bool ring_was_lost = false;
  const ssize_t length = ring::receive_with_file(connection, text, handover.ring, ring_was_lost);
  if (length < 0) return errno != EAGAIN && errno != EINTR;
  handover.reason = ring_was_lost ? "A rank is not watched: the collector has too many open files."
                                  : printable({text.data(), static_cast<std::size_t>(length)});
  ucred peer{};
  socklen_t size = sizeof peer;
  if (length == 0 || getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return true;
  handover.process = peer.pid;
  handover.user = peer.uid;
  handover.connection = std::move(connection);
  handovers.push_back(std::move(handover));
  return true;
}

}  // namespace

RingIntake::RingIntake(const std::string& socket_name)
    : listener_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  if (socket_name.empty() || socket_name.size() > ring::kMaxSocketName) {
    throw std::invalid_argument("a socket's name has 1 to " + std::to_string(ring::kMaxSocketName) + " characters");
  }
  const ring::SocketAddress address(socket_name);
  if (!listener_ || bind(listener_.get(), address.get(), address.length) != 0 ||
      listen(listener_.get(), SOMAXCONN) != 0) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            "cannot listen for ranks on the socket '" + printable(socket_name) + "'" +
                                (error == EADDRINUSE ? ", which another collector has" : ""));
  }
}

std::vector<Handover> RingIntake::take() {
  std::vector<Handover> handovers;
  for (FileDescriptor& connection : std::exchange(connected_, {})) {
    if (!receive(connection, handovers)) connected_.push_back(std::move(connection));
  }
  // An accept makes a socket first, even if nobody waits.
  if (pollfd listener{listener_.get(), POLLIN, 0}; !out_of_files_ && poll(&listener, 1, 0) == 0) return handovers;
  // Bounded, so that a flood of connections leaves time for the rings.
  for (std::size_t accepted = 0; accepted < kMaxSilentConnections; ++accepted) {
    FileDescriptor connection(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    out_of_files_ = !connection && (errno == EMFILE || errno == ENFILE);
    if (!connection) break;
    if (receive(connection, handovers)) continue;
    if (connected_.size() == kMaxSilentConnections) connected_.pop_front();
    connected_.push_back(std::move(connection));
  }
  return handovers;
}

std::vector<int> RingIntake::files() const {
  std::vector<int> files;
  if (!out_of_files_) files.push_back(listener_.get());
  for (const FileDescriptor& connection : connected_) files.push_back(connection.get());
  return files;
}

}  // namespace waitline
