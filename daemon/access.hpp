// Who may see which jobs over HTTP.
#pragma once

#include "daemon/options.hpp"
#include "exporters/http_server.hpp"

namespace waitline {

class Access {
 public:
  /// Throws for a token that cannot be read, and for an address beyond loopback that nothing guards.
  explicit Access(const HttpOptions& options);

  /// The user whose jobs it may see, or an empty name for all. Nothing if it needs the token.
  [[nodiscard]] std::optional<std::string> viewer_of(const Request& request) const;

 private:
  std::string token_;
  bool open_to_all_;
  std::vector<std::string> see_all_;
};

/// For its owner alone. It never overwrites a file.
void write_new_token(const std::string& file);

}  // namespace waitline
