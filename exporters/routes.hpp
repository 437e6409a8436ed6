// What each HTTP path answers.
#pragma once

#include <string>
#include <string_view>

#include "core/report.hpp"

namespace waitline {

struct Response {
  int status = 200;
  std::string content_type;
  std::string body;
};

/// The path is decoded, and has no query.
Response respond(const ReportSource& source, std::string_view path);

}  // namespace waitline
