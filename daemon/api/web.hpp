// Starts the HTTP server where the options say.
#pragma once

#include <memory>

#include "daemon/api/access.hpp"

namespace waitline {

/// Throws if the options would be refused later.
void check_http(const HttpOptions& options);

class Web {
 public:
  enum class IfTaken : bool { kFail, kUseAnotherPort };
  /// Answers of one user's jobs, or with an empty name of all.
  using Routes = std::function<Response(const std::string& user, std::string_view method, std::string_view path)>;

  Web(const HttpOptions& options, const Routes& routes, IfTaken if_taken);

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  std::unique_ptr<HttpServer> server_;
  std::string url_;
};

}  // namespace waitline
