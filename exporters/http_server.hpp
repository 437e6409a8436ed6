// Serves the routes from threads of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/report.hpp"
#include "exporters/routes.hpp"

struct mg_context;
struct mg_connection;

namespace waitline {

struct Request {
  std::string method;  // GET for HEAD
  std::string path;
  std::string authorization;
  std::string remote_ip;
  std::uint16_t remote_port = 0;
  std::uint16_t own_port = 0;
};

class HttpServer {
 public:
  /// `address` is IP:PORT. Throws std::runtime_error if it cannot listen there.
  HttpServer(const std::string& address, std::function<Response(const Request&)> answer);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  [[nodiscard]] std::uint16_t port() const;

 private:
  int handle(mg_connection* connection) const;

  std::function<Response(const Request&)> answer_;
  std::string host_;
  mg_context* context_ = nullptr;
};

}  // namespace waitline
