#pragma once

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "wire/ring/handover.hpp"

namespace waitline::probe {

inline const char* socket_name() {
  const char* name = std::getenv("WAITLINE_SOCKET");
  return name != nullptr && *name != '\0' ? name : ring::kDefaultSocket;
}

inline bool collector_listens() {
  uid_t user = 0;
  return ring::connect_to_anyone(socket_name(), user) && (ring::is_trusted(user) || user == ring::kUnmappedUser);
}

/// Tells the collector why this process is not watched.
inline void step_aside(const char* reason, const char* detail) {
  ring::Text<ring::kMaxReasonBytes> text{};
  std::snprintf(text.data(), text.size(), "%s is not watched: %s (%s).", program_invocation_short_name, reason, detail);
  ring::hand_over(socket_name(), text.data());
}

}  // namespace waitline::probe
