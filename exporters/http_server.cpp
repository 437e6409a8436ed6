#include "exporters/http_server.hpp"

#include <civetweb.h>
#include <fmt/core.h>

#include <array>
#include <future>
#include <stdexcept>

#include "exporters/json.hpp"
#include "exporters/routes.hpp"

namespace waitline {

HttpServer::HttpServer(const std::string& address, std::function<Response(const Request&)> answer)
    : answer_(std::move(answer)), host_(address.substr(0, address.rfind(':'))) {
  mg_init_library(0);
  auto options = std::to_array<const char*>(
      {"listening_ports", address.c_str(), "num_threads", "16", "request_timeout_ms", "5000", nullptr});
  mg_callbacks callbacks{};
  callbacks.log_message = [](const mg_connection*, const char*) { return 1; };
  callbacks.begin_request = [](mg_connection* connection) {
    return static_cast<const HttpServer*>(mg_get_request_info(connection)->user_data)->handle(connection);
  };
  context_ = mg_start(&callbacks, this, options.data());
  if (context_ == nullptr) {
    throw std::runtime_error("cannot serve HTTP on " + address +
                             ": the port is in use, or the address is not this machine's");
  }
}

HttpServer::~HttpServer() {
  // The library notices a stop only when a client connects, or after two seconds, which the user would sit through.
  const std::uint16_t own_port = port();
  const std::future<void> stopped = std::async(std::launch::async, mg_stop, context_);
  while (stopped.wait_for(2ms) != std::future_status::ready) {
    std::array<char, 128> error{};
    mg_close_connection(mg_connect_client(host_.c_str(), own_port, 0, error.data(), error.size()));
  }
}

std::uint16_t HttpServer::port() const {
  mg_server_port listener{};
  mg_get_server_ports(context_, 1, &listener);
  return static_cast<std::uint16_t>(listener.port);
}

int HttpServer::handle(mg_connection* connection) const {
  const mg_request_info& request = *mg_get_request_info(connection);
  const std::string_view method = request.request_method;
  const char* authorization = mg_get_header(connection, "Authorization");
  Response response;
  try {
    response =
        answer_({method == "HEAD" ? "GET" : request.request_method,
                 request.local_uri_raw != nullptr ? request.local_uri_raw : "",
                 authorization != nullptr ? authorization : "", request.remote_addr,
                 static_cast<std::uint16_t>(request.remote_port), static_cast<std::uint16_t>(request.server_port)});
  } catch (const std::exception& error) {
    response = refusal(500, error.what());
  }
  const std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nCache-Control: no-store\r\n"
      "X-Content-Type-Options: nosniff\r\nAllow: GET, HEAD\r\n{}Connection: close\r\n\r\n",
      response.status, mg_get_response_code_text(connection, response.status), response.content_type,
      response.body.size(), response.status == 401 ? "WWW-Authenticate: Bearer\r\n" : "");
  mg_write(connection, head.data(), head.size());
  if (method != "HEAD") mg_write(connection, response.body.data(), response.body.size());
  return response.status;
}

}  // namespace waitline
