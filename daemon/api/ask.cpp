#include "daemon/api/ask.hpp"

#include <poll.h>

#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "daemon/launch/job_environment.hpp"
#include "exporters/http/http_client.hpp"
#include "os/proc_files.hpp"
#include "wire/ring/handover.hpp"

namespace waitline {

std::optional<Response> ask_collector(const std::string& socket_name, const std::string& request) {
  constexpr int kPatienceMilliseconds = 8000;
  const FileDescriptor connection = ring::connect_to(socket_name);
  if (!connection) return std::nullopt;
  if (request.size() >= ring::kMaxReasonBytes)
    throw std::runtime_error("the question is too long for the collector; ask the aggregator with --at");
  pollfd answer{connection.get(), POLLIN, 0};
  std::array<char, 16> status{};
  FileDescriptor file;
  bool was_lost = false;
  if (!ring::send_with_file(connection, request, -1) || poll(&answer, 1, kPatienceMilliseconds) <= 0 ||
      ring::receive_with_file(connection, std::span(status).first(status.size() - 1), file, was_lost) <= 0 || !file) {
    throw std::runtime_error("the collector on the socket '" + printable(socket_name) + "' does not answer");
  }
  std::string_view digits = status.data();
  Response response{static_cast<int>(take_number(digits)), "",
                    std::string(static_cast<std::size_t>(lseek(file.get(), 0, SEEK_END)), '\0')};
  response.body.resize(std::max<ssize_t>(0, pread(file.get(), response.body.data(), response.body.size(), 0)));
  return response;
}

std::string body_of(Response response) {
  if (response.status / 100 == 2) return std::move(response.body);
  const auto json = nlohmann::json::parse(response.body, nullptr, false);
  const bool is_ours = json.is_object() && json.contains("error") && json["error"].is_string();
  throw std::runtime_error(is_ours ? printable(json["error"].get<std::string>()) : "the server there is not Waitline");
}

std::string ask(const AskOptions& options, const std::string& method, const std::string& path) {
  const auto by_http = [&](const Address& server, const std::string& token) {
    return fetch(server.ip, server.port, path, method, token);
  };
  if (options.server) return body_of(by_http(*options.server, printable(own_environment()["WAITLINE_TOKEN"])));
  const std::optional<Response> first = ask_collector(options.socket_name, method + " " + path);
  if (first && first->status != 404 && first->body != kNoJobText) return body_of(*first);
  try {
    // Any user may have taken this port, so it gets no token.
    return body_of(by_http({.port = kDefaultHttpPort}, ""));
  } catch (const std::runtime_error&) {
    if (!first) throw;
    return body_of(*first);
  }
}

}  // namespace waitline
