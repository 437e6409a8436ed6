// For the commands that ask a running Waitline.
#pragma once

#include <cstdint>

#include "exporters/http/routes.hpp"

namespace waitline {

/// The path is as respond() takes it. Throws std::runtime_error if no answer comes.
Response fetch(const std::string& ip, std::uint16_t port, std::string_view path, std::string_view method,
               const std::string& token);

}  // namespace waitline
