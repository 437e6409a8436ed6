// Serves the routes from two threads of its own. One waits for no client, and the other makes what takes time.
#pragma once

#include <sys/socket.h>

#include <functional>
#include <memory>
#include <string>
#include <variant>

#include "exporters/http/query.hpp"
#include "exporters/http/routes.hpp"

namespace waitline {

struct Request {
  std::string method;  // GET for HEAD
  std::string path;
  std::string authorization;
  std::string host;
  std::string origin;
  std::string remote_ip;
  sockaddr_storage remote{};
  sockaddr_storage own{};
  Fields query;
};

/// A response that takes time. Requests that wait with the same `sameness` share one.
struct LaterResponse {
  std::string sameness;
  std::function<Response()> make;
};

class HttpServer {
 public:
  using Answerer = std::function<std::variant<Response, LaterResponse>(const Request&)>;

  /// Throws std::runtime_error, with `name`, if it cannot listen at the address.
  HttpServer(const sockaddr* address, const std::string& name, Answerer answer);
  ~HttpServer();

  [[nodiscard]] std::uint16_t port() const;

 private:
  class Daemon;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace waitline
