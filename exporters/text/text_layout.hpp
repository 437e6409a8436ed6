// Numbers and paragraphs for a terminal.
#pragma once

#include <string>
#include <string_view>

#include "core/time.hpp"

namespace waitline {

inline constexpr std::size_t kTextWidth = 100;

std::string format_time(TimeSum time);
std::string format_bytes(std::uint64_t bytes);
std::string format_percent(double share);
/// Of any number of seconds, without its sign.
std::string format_seconds(double time);
/// "2 s (20 %) shorter", or "about the same".
std::string format_change(double before, double after, std::string_view less, std::string_view more);
/// In local time, of seconds since 1970.
std::string format_date(std::int64_t time);
/// Lines of at most kTextWidth columns. The first begins with `lead`, and the others are indented as far.
std::string wrap(std::string_view lead, std::string_view text);

std::string capital(std::string text);

}  // namespace waitline
