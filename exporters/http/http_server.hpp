// Serves the routes from one thread of its own, which waits for no client.
#pragma once

#include <sys/socket.h>

#include <functional>
#include <memory>
#include <string>

#include "exporters/http/routes.hpp"

namespace waitline {

struct Request {
  std::string method;  // GET for HEAD
  std::string path;
  std::string authorization;
  std::string host;
  std::string origin;
  std::string remote_ip;
  std::uint16_t remote_port = 0;
  std::uint16_t own_port = 0;
};

class HttpServer {
 public:
  /// Throws std::runtime_error, with `name`, if it cannot listen at the address.
  HttpServer(const sockaddr* address, const std::string& name, std::function<Response(const Request&)> answer);
  ~HttpServer();

  [[nodiscard]] std::uint16_t port() const;

 private:
  class Daemon;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace waitline
