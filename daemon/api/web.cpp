#include "daemon/api/web.hpp"

#include <spdlog/spdlog.h>

#include <thread>

#include "daemon/api/index_routes.hpp"
#include "os/system.hpp"
#include "wire/link/spare_ports.hpp"

namespace waitline {
namespace {

LaterResponse respond_later(const Web::Routes& routes, const Viewer& viewer, const Request& request) {
  const std::string path = request.path + (asks_index(request.path) ? query_of(request.query) : "");
  // An order is carried out for each who gives it.
  const std::string sameness =
      request.method != "GET" ? std::to_string(random_id())
                              : viewer.sees_only + "\n" + (viewer.id ? std::to_string(*viewer.id) : "") + "\n" + path;
  return {sameness, [=, method = request.method] { return routes(viewer, method, path); }};
}

}  // namespace

void check_http(const HttpOptions& options) { const Access checked(options); }

Web::Web(const HttpOptions& options, const Routes& routes, IfTaken if_taken) {
  const auto answer = [this, routes,
                       access = Access(options)](const Request& request) -> std::variant<Response, LaterResponse> {
    const bool tells_nothing = request.path == "/" || request.path == "/healthz";
    if (tells_nothing && request.method == "GET") return respond({}, request.path);
    if (const std::string cause = access.find_forgery(request); !cause.empty()) return refusal(403, cause);
    const std::optional<Viewer> viewer = access.viewer_of(request);
    if (viewer && (request.path.starts_with("/api/v1/views/") || request.path == kListPath)) page_seen_ = node_now();
    if (viewer) return respond_later(routes, *viewer, request);
    return refusal(401,
                   request.authorization.starts_with("Bearer ")
                       ? "the token is not this server's"
                       : "this needs the header 'Authorization: Bearer TOKEN'; commands take it from WAITLINE_TOKEN");
  };
  Address address = options.listen.value_or(Address{.port = kDefaultHttpPort});
  const auto serve = [&](const Address& at) {
    server_ = std::make_unique<HttpServer>(at.for_system().get(), at.text(), answer);
  };
  try {
    listen_on(address, serve);
  } catch (const std::runtime_error& error) {
    if (if_taken == IfTaken::kFail) throw;
    listen_on(Address{address.ip}, serve);
    if (options.listen) spdlog::warn("{}; using port {}", error.what(), server_->port());
  }
  address.port = server_->port();
  if (address.is_wildcard()) address.ip = host_name();
  url_ = "http://" + address.text() + "/";
}

void Web::let_pages_see(NodeTime moment) const {
  constexpr Duration kPageAsksWithin = 1500ms;
  if (page_seen_.load() != NodeTime{} && page_seen_.load() + 2 * kPageAsksWithin > moment)
    std::this_thread::sleep_for(moment + kPageAsksWithin - node_now());
}

}  // namespace waitline
