#include "os/socket_owner.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>

#include <array>
#include <cstring>
#include <fstream>
#include <set>
#include <span>
#include <sstream>

#include "os/file_descriptor.hpp"

namespace waitline {
namespace {

struct SocketEnd {
  explicit SocketEnd(const sockaddr_storage& address)
      : port(reinterpret_cast<const sockaddr_in&>(address).sin_port), words(address.ss_family == AF_INET ? 1 : 4) {
    if (words == 1) ip.front() = reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr;
    if (words == 4) std::memcpy(ip.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr, sizeof ip);
  }

  /// As /proc writes it.
  [[nodiscard]] std::string text() const {
    std::array<char, 16> part{};
    std::string all;
    for (const std::uint32_t word : std::span(ip).first(words))
      all.append(part.data(), std::snprintf(part.data(), part.size(), "%08X", word));
    return all.append(part.data(), std::snprintf(part.data(), part.size(), ":%04X", ntohs(port)));
  }

  std::uint16_t port;
  std::size_t words;
  std::array<std::uint32_t, 4> ip{};
};

std::optional<inet_diag_msg> ask_kernel(const SocketEnd& from, const SocketEnd& to) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } question{{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
             {.sdiag_family = static_cast<std::uint8_t>(from.words == 1 ? AF_INET : AF_INET6),
              .sdiag_protocol = IPPROTO_TCP,
              .id = {.idiag_sport = from.port,
                     .idiag_dport = to.port,
                     .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  std::memcpy(question.body.id.idiag_src, from.ip.data(), sizeof from.ip);
  std::memcpy(question.body.id.idiag_dst, to.ip.data(), sizeof to.ip);
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const FileDescriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (send(kernel.get(), &question, sizeof question, 0) < 0 ||
      recv(kernel.get(), &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer)
    return std::nullopt;
  // Where there is no such connection, the kernel gives a socket that listens on that port.
  const bool is_it = answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.body.id.idiag_dport == to.port;
  return is_it ? std::optional(answer.body) : std::nullopt;
}

std::optional<uid_t> search_tables(const SocketEnd& from, const SocketEnd& to) {
  const std::string client = from.text();
  const std::string server = to.text();
  std::set<uid_t> owners;
  for (const char* table : {"/proc/self/net/tcp", "/proc/self/net/tcp6"}) {
    std::ifstream lines(table);
    for (std::string line; std::getline(lines, line);) {
      if (line.find(client) == std::string::npos) continue;
      std::array<std::string, 10> fields;  // as proc(5) lists them
      std::istringstream columns(line);
      for (std::string& field : fields) columns >> field;
      if (fields[1].ends_with(client) && fields[2].ends_with(server) && fields[9] != "0")
        owners.insert(static_cast<uid_t>(std::stoul(fields[7])));
    }
  }
  return owners.size() == 1 ? std::optional(*owners.begin()) : std::nullopt;
}

}  // namespace

std::optional<uid_t> owner_of_socket(const sockaddr_storage& from, const sockaddr_storage& to) {
  // The tables take tens of milliseconds to read, but sandboxes and some kernels have nothing else.
  const std::optional<inet_diag_msg> found = ask_kernel(SocketEnd(from), SocketEnd(to));
  if (!found) return search_tables(SocketEnd(from), SocketEnd(to));
  // A socket that was closed has no inode, and is listed as root's.
  return found->idiag_inode != 0 ? std::optional(found->idiag_uid) : std::nullopt;
}

}  // namespace waitline
