// What each HTTP path answers.
#pragma once

#include <string>
#include <string_view>

#include "core/snapshot.hpp"

namespace waitline {

inline constexpr const char* kTextType = "text/plain; charset=utf-8";
inline constexpr const char* kJsonType = "application/json";
inline constexpr std::string_view kJobPrefix = "/api/v1/jobs/";
inline constexpr std::string_view kNoJobText = "Waitline: no job so far.\n";

struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
};

Response refusal(int status, const std::string& cause);

/// The path is decoded, and has no query.
Response respond(const Snapshot& snapshot, std::string_view path);

}  // namespace waitline
