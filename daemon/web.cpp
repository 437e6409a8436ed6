#include "daemon/web.hpp"

#include <spdlog/spdlog.h>

namespace waitline {

void check_http(const HttpOptions& options) { const Access checked(options); }

Web::Web(const HttpOptions& options, const Routes& routes, IfTaken if_taken) {
  const auto answer = [routes, access = Access(options)](const Request& request) {
    const bool tells_nothing = request.path == "/" || request.path == "/healthz";
    const std::optional<std::string> user = tells_nothing ? "" : access.viewer_of(request);
    return user ? routes(*user, request.method, request.path)
                : refusal(401,
                          "this needs the header 'Authorization: Bearer TOKEN'; commands take it from WAITLINE_TOKEN");
  };
  Address address = options.listen.value_or(Address{.port = kDefaultHttpPort});
  try {
    server_ = std::make_unique<HttpServer>(address.text(), answer);
  } catch (const std::runtime_error& error) {
    if (if_taken == IfTaken::kFail) throw;
    address.port = 0;
    server_ = std::make_unique<HttpServer>(address.text(), answer);
    if (options.listen) spdlog::warn("{}; using port {}", error.what(), server_->port());
  }
  address.port = server_->port();
  if (address.is_wildcard()) address.ip = host_name();
  url_ = "http://" + address.text() + "/";
}

}  // namespace waitline
