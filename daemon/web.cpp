#include "daemon/web.hpp"

#include <spdlog/spdlog.h>

namespace waitline {

void check_http(const HttpOptions& options) {
  if (!options.listen || options.listen->is_loopback() || options.allow_remote) return;
  throw std::invalid_argument("--listen " + options.listen->text() +
                              " is not a loopback address, and anyone who reaches it could read the reports; "
                              "add --allow-remote-http if that is meant");
}

Web::Web(const HttpOptions& options, const ReportSource& source, IfTaken if_taken) {
  check_http(options);
  Address address = options.listen.value_or(Address{.port = kDefaultHttpPort});
  try {
    server_ = std::make_unique<HttpServer>(address.text(), source);
  } catch (const std::runtime_error& error) {
    if (if_taken == IfTaken::kFail) throw;
    address.port = 0;
    server_ = std::make_unique<HttpServer>(address.text(), source);
    if (options.listen) spdlog::warn("{}; using port {}", error.what(), server_->port());
  }
  address.port = server_->port();
  if (address.is_wildcard()) address.ip = host_name();
  url_ = "http://" + address.text() + "/";
}

}  // namespace waitline
