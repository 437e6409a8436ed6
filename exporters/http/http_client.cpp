#include "exporters/http/http_client.hpp"

#include <civetweb.h>
#include <fmt/core.h>

#include <array>
#include <memory>
#include <stdexcept>

namespace waitline {

Response fetch(const std::string& ip, std::uint16_t port, std::string_view path, std::string_view method,
               const std::string& token) {
  constexpr int kPatienceMilliseconds = 10'000;
  constexpr std::size_t kMostBytes = 1U << 30U;
  std::string request = std::string(method) + " ";
  for (const unsigned char letter : path)
    request += letter == '/' || std::isalnum(letter) != 0 ? std::string(1, static_cast<char>(letter))
                                                          : fmt::format("%{:02X}", letter);
  request += fmt::format(" HTTP/1.1\r\nHost: {}:{}\r\n{}Content-Length: 0\r\nConnection: close\r\n\r\n",
                         ip.find(':') == std::string::npos ? ip : "[" + ip + "]", port,
                         token.empty() ? "" : "Authorization: Bearer " + token + "\r\n");

  mg_init_library(0);
  std::array<char, 1U << 14U> buffer{};
  const std::unique_ptr<mg_connection, void (*)(mg_connection*)> connection(
      mg_connect_client(ip.c_str(), port, 0, buffer.data(), buffer.size()), mg_close_connection);
  if (!connection || mg_write(connection.get(), request.data(), request.size()) <= 0 ||
      mg_get_response(connection.get(), buffer.data(), buffer.size(), kPatienceMilliseconds) < 0) {
    throw std::runtime_error(fmt::format("no Waitline answers at {}:{}", ip, port));
  }
  Response response{mg_get_response_info(connection.get())->status_code};
  for (int size = 0;
       response.body.size() < kMostBytes && (size = mg_read(connection.get(), buffer.data(), buffer.size())) > 0;)
    response.body.append(buffer.data(), static_cast<std::size_t>(size));
  return response;
}

}  // namespace waitline
