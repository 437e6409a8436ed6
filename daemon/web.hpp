// Starts the HTTP server where the options say.
#pragma once

#include <memory>

#include "daemon/options.hpp"
#include "exporters/http_server.hpp"

namespace waitline {

/// Throws std::invalid_argument for an address beyond loopback that was not allowed.
void check_http(const HttpOptions& options);

class Web {
 public:
  enum class IfTaken : bool { kFail, kUseAnotherPort };

  Web(const HttpOptions& options, const ReportSource& source, IfTaken if_taken);

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  std::unique_ptr<HttpServer> server_;
  std::string url_;
};

}  // namespace waitline
