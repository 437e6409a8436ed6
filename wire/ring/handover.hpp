// How a ring is made and reaches the collector: a sealed memfd, sent over an abstract Unix socket.
// A probe that cannot watch its process sends the reason as text instead.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "os/file_descriptor.hpp"
#include "wire/ring/ring.hpp"

namespace waitline::ring {

inline constexpr std::size_t kMaxSocketName = sizeof(sockaddr_un::sun_path) - 1;
inline constexpr std::size_t kMaxReasonBytes = 512;

struct SocketAddress {
  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t length;

  explicit SocketAddress(std::string_view name)
      : length(static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + std::min(name.size(), kMaxSocketName))) {
    std::memcpy(&address.sun_path[1], name.data(), std::min(name.size(), kMaxSocketName));
  }

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }
};

/// Returns null, with errno set, on failure. The seals keep a reader's mapping from ever faulting.
inline Header* create(std::uint32_t records, FileDescriptor& file) {
  const std::size_t bytes = size_in_bytes(records);
  file = FileDescriptor(memfd_create("waitline-ring", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), static_cast<off_t>(bytes)) != 0) return nullptr;
  if (fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) return nullptr;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) return nullptr;
  auto* header = static_cast<Header*>(memory);
  header->identity.magic = kMagic;
  header->identity.version = kVersion;
  header->identity.records = records;
  return header;
}

/// Such a message is an HTTP method and a path. The answer is an HTTP status as text, and the body as a file.
inline bool is_query(std::string_view message) { return message.starts_with("GET /") || message.starts_with("POST /"); }

/// Of whoever listens on the socket, which may be any user.
inline FileDescriptor connect_to_anyone(std::string_view socket_name, uid_t& user) {
  FileDescriptor connection(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const SocketAddress address(socket_name);
  ucred peer{};
  socklen_t size = sizeof peer;
  if (connect(connection.get(), address.get(), address.length) != 0 ||
      getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
    return {};
  user = peer.uid;
  return connection;
}

/// Only our own collectors and the system's are trusted.
inline bool is_trusted(uid_t user) {
  constexpr uid_t kFirstHumanUser = 1000;
  return user == geteuid() || user < kFirstHumanUser;
}

inline FileDescriptor connect_to(std::string_view socket_name) {
  uid_t user = 0;
  FileDescriptor connection = connect_to_anyone(socket_name, user);
  return is_trusted(user) ? std::move(connection) : FileDescriptor();
}

/// Never blocks and raises no signal.
inline bool send_with_file(const FileDescriptor& connection, std::string_view text, int ring_file) {
  iovec content{const_cast<char*>(text.data()), text.size()};
  msghdr message{.msg_iov = &content, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  if (ring_file >= 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &ring_file, sizeof(int));
  }
  return sendmsg(connection.get(), &message, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

/// Returns the message's length, or -1 with errno set. The kernel closes any file beyond the first.
inline ssize_t receive_with_file(const FileDescriptor& connection, std::span<char> text, FileDescriptor& file,
                                 bool& file_was_lost) {
  iovec content{text.data(), text.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{
      .msg_iov = &content, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = CMSG_LEN(sizeof(int))};
  const ssize_t length = recvmsg(connection.get(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (length < 0) return length;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    file = FileDescriptor(number);
  }
  file_was_lost = !file && (message.msg_flags & MSG_CTRUNC) != 0;
  return length;
}

/// A collector that is stopped finds the message when it continues.
inline bool hand_over(std::string_view socket_name, std::string_view text, int ring_file = -1) {
  return send_with_file(connect_to(socket_name), text, ring_file);
}

/// A process without MPI has no ring. One that may be a launcher's task says so, and the collector samples it from
/// outside.
inline constexpr std::string_view kPythonGreeting = "Python has begun";
inline constexpr std::string_view kTaskGreeting = "A task has begun";
/// Where it holds a process's own id, that process is the first of a task. Slurm has a variable of its own for that.
inline constexpr const char* kTaskVariable = "WAITLINE_TASK_PID";
/// Older kernels do not show how a process has ended, so it says this too. A signal leaves it no time to.
inline constexpr std::string_view kSuccess = "Python has ended well";
inline constexpr std::string_view kFailure = "A process has failed";

/// Where Yama lets only ancestors read a process, this adds the collector, if that is the user's own.
inline void let_collector_read(const FileDescriptor& connection) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid())
    prctl(PR_SET_PTRACER, peer.pid, 0, 0, 0);
}

inline constexpr std::string_view kInvitation = "fetch my ring";
inline constexpr uid_t kUnmappedUser = 65534;

/// In a user namespace, as in a rootless container, the system's collector is the same "nobody" as every other user.
/// So it gets no ring. It is asked to fetch that through /proc, where the kernel checks its right to.
inline bool invite(std::string_view socket_name) {
  uid_t user = 0;
  const FileDescriptor connection = connect_to_anyone(socket_name, user);
  return user == kUnmappedUser && send_with_file(connection, kInvitation, -1);
}

}  // namespace waitline::ring
