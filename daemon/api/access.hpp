// Who may see which jobs over HTTP.
#pragma once

#include "daemon/settings.hpp"
#include "exporters/http/http_server.hpp"

namespace waitline {

struct Viewer {
  std::string sees_only;    // the user whose jobs it may see, or an empty name for all
  std::optional<uid_t> id;  // known only on this machine
};

class Access {
 public:
  /// Throws for a token that cannot be read, and for an address beyond loopback that nothing guards.
  explicit Access(const HttpOptions& options);

  /// A web page can make its reader's browser ask in that user's name. Says why this may be such a request, or nothing.
  [[nodiscard]] std::string find_forgery(const Request& request) const;

  /// Nothing, if it needs the token.
  [[nodiscard]] std::optional<Viewer> viewer_of(const Request& request) const;

 private:
  [[nodiscard]] bool shows_token(const Request& request) const;

  std::string token_;
  bool open_to_all_;
  std::vector<std::string> see_all_;
  std::vector<std::string> host_names_;
};

/// For its owner alone. It never overwrites a file.
void write_new_token(const std::string& file);

}  // namespace waitline
