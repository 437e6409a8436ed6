// Numbers and paragraphs for a terminal.
#pragma once

#include <string>
#include <string_view>

#include "core/time.hpp"

namespace waitline {

inline constexpr std::size_t kTextWidth = 100;

std::string format_time(Duration time);
std::string format_bytes(std::uint64_t bytes);
std::string format_percent(double share);
/// Lines of at most kTextWidth columns. The first begins with `lead`, and the others are indented as far.
std::string wrap(std::string_view lead, std::string_view text);

std::string capital(std::string text);

}  // namespace waitline
