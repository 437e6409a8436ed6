// Asks a running Waitline: through the node's collector, which knows who asks, or by HTTP.
#pragma once

#include "daemon/settings.hpp"
#include "exporters/http/routes.hpp"

namespace waitline {

/// Nothing if no collector has that socket. Throws std::runtime_error if it does not answer.
std::optional<Response> ask_collector(const std::string& socket_name, const std::string& request);

/// Returns the body. Without an address, what the collector does not know is asked at the default port, where a
/// `waitline run` may be. Throws std::runtime_error, with the cause.
std::string ask(const AskOptions& options, const std::string& method, const std::string& path);

/// Throws what a response of failure says.
std::string body_of(Response response);

}  // namespace waitline
