// Serves the routes from threads of its own.
#pragma once

#include <cstdint>
#include <string>

#include "core/report.hpp"

struct mg_context;
struct mg_connection;

namespace waitline {

class HttpServer {
 public:
  /// `address` is IP:PORT. Throws std::runtime_error if it cannot listen there.
  HttpServer(const std::string& address, const ReportSource& source);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  [[nodiscard]] std::uint16_t port() const;

 private:
  int handle(mg_connection* connection) const;

  const ReportSource& source_;
  std::string host_;
  mg_context* context_ = nullptr;
};

}  // namespace waitline
