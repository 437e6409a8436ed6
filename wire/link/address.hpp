// Network addresses as users type them.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/time.hpp"

namespace waitline {

inline constexpr std::uint16_t kDefaultHttpPort = 10477;
inline constexpr std::uint16_t kDefaultLinkPort = 10478;

/// A name server may know the host later.
class UnknownHost : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

struct SystemAddress {
  sockaddr_storage storage{};
  socklen_t length = 0;
  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

struct Address {
  std::string ip = "127.0.0.1";
  std::uint16_t port = 0;  // 0 stands for any free one

  /// Takes HOST:PORT, [IPV6]:PORT, HOST, or a port alone for loopback. Throws std::invalid_argument with the cause.
  static Address parse(std::string_view text, std::uint16_t default_port);

  [[nodiscard]] bool is_loopback() const { return ip.starts_with("127.") || ip == "::1"; }
  [[nodiscard]] bool is_wildcard() const { return ip == "0.0.0.0" || ip == "::"; }
  [[nodiscard]] std::string text() const;
  /// Empty if `ip` is no number.
  [[nodiscard]] SystemAddress for_system() const;
  [[nodiscard]] std::string endpoint() const { return "tcp://" + text(); }
};

std::string host_name();
/// Those of this host's interfaces, without loopback.
std::vector<std::string> host_addresses();

}  // namespace waitline
