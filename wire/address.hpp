// Network addresses as users type them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/time.hpp"

namespace waitline {

inline constexpr std::uint16_t kDefaultHttpPort = 10477;
inline constexpr std::uint16_t kDefaultLinkPort = 10478;

struct Address {
  std::string ip = "127.0.0.1";
  std::uint16_t port = 0;  // 0 stands for any free one

  /// Takes HOST:PORT, [IPV6]:PORT, HOST, or a port alone for loopback. Throws std::invalid_argument with the cause.
  static Address parse(std::string_view text, std::uint16_t default_port);

  [[nodiscard]] bool is_loopback() const { return ip.starts_with("127.") || ip == "::1"; }
  [[nodiscard]] bool is_wildcard() const { return ip == "0.0.0.0" || ip == "::"; }
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string endpoint() const { return "tcp://" + text(); }
};

std::string host_name();
bool accepts_connections(const Address& address, Duration patience);

}  // namespace waitline
