#include "wire/link/address.hpp"

#include <ifaddrs.h>
#include <netdb.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <memory>
#include <stdexcept>

#include "core/text.hpp"

namespace waitline {
namespace {

[[noreturn]] void refuse(std::string_view text, const std::string& cause) {
  throw std::invalid_argument("the address '" + printable(text) + "' " + cause);
}

std::string resolve(const std::string& host, std::string_view text) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    throw UnknownHost("the address '" + printable(text) + "' names an unknown host: " + gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  const addrinfo* chosen = found;
  for (const addrinfo* next = found; next != nullptr && chosen->ai_family != AF_INET; next = next->ai_next) {
    if (next->ai_family == AF_INET) chosen = next;
  }
  std::array<char, NI_MAXHOST> ip{};
  getnameinfo(chosen->ai_addr, chosen->ai_addrlen, ip.data(), ip.size(), nullptr, 0, NI_NUMERICHOST);
  return ip.data();
}

}  // namespace

Address Address::parse(std::string_view text, std::uint16_t default_port) {
  std::string_view host = text;
  if (host.starts_with("tcp://")) host.remove_prefix(6);
  if (host.starts_with("http://")) host = host.substr(7, host.find('/', 7) - 7);
  if (host.empty() || host.find('/') != std::string_view::npos) refuse(text, "is not of the form HOST:PORT");
  Address address{.port = default_port};
  const bool port_alone = std::ranges::all_of(host, [](char letter) { return letter >= '0' && letter <= '9'; });
  const std::size_t colon = host.rfind(':');
  if (port_alone || (colon != std::string_view::npos && !host.ends_with(']'))) {
    const std::string_view port = host.substr(colon + 1);
    const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), address.port);
    if (error != std::errc{} || end != port.data() + port.size()) refuse(text, "needs a port from 0 to 65535");
    host = port_alone ? "" : host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!host.empty()) address.ip = host == "*" ? "0.0.0.0" : resolve(std::string(host), text);
  return address;
}

std::string Address::text() const {
  return (ip.find(':') == std::string::npos ? ip : "[" + ip + "]") + ":" + std::to_string(port);
}

SystemAddress Address::for_system() const {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  SystemAddress address;
  if (getaddrinfo(ip.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) return address;
  std::memcpy(&address.storage, found->ai_addr, address.length = found->ai_addrlen);
  freeaddrinfo(found);
  return address;
}

std::vector<std::string> host_addresses() {
  std::vector<std::string> addresses;
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return addresses;
  for (const ifaddrs* next = all; next != nullptr; next = next->ifa_next) {
    std::array<char, NI_MAXHOST> ip{};
    if (next->ifa_addr != nullptr && next->ifa_addr->sa_family == AF_INET &&
        getnameinfo(next->ifa_addr, sizeof(sockaddr_in), ip.data(), ip.size(), nullptr, 0, NI_NUMERICHOST) == 0 &&
        !Address{ip.data()}.is_loopback())
      addresses.emplace_back(ip.data());
  }
  freeifaddrs(all);
  return addresses;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return printable(name.data());
}

}  // namespace waitline
