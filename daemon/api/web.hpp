// Starts the HTTP server where the options say.
#pragma once

#include <atomic>
#include <memory>

#include "daemon/api/access.hpp"

namespace waitline {

/// Throws if the options would be refused later.
void check_http(const HttpOptions& options);

class Web {
 public:
  enum class IfTaken : bool { kFail, kUseAnotherPort };
  using Routes = std::function<Response(const Viewer& viewer, std::string_view method, std::string_view path)>;

  Web(const HttpOptions& options, const Routes& routes, IfTaken if_taken);

  /// If a page is open, it goes on serving until that has had time to ask again after this moment.
  void let_pages_see(NodeTime moment) const;

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  std::atomic<NodeTime> page_seen_{};
  std::unique_ptr<HttpServer> server_;
  std::string url_;
};

}  // namespace waitline
