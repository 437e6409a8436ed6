// Small helpers for text that people read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/ids.hpp"

namespace waitline {

/// Users' text as valid UTF-8 without control characters, cut to `max_bytes`. Safe on a terminal and in a label.
std::string printable(std::string_view text, std::size_t max_bytes);
std::string printable(std::string_view text);
/// The same, but its lines and tabs stay.
std::string printable_lines(std::string_view text, std::size_t max_bytes);

/// A function's name as printable text that fits a line. Templates' arguments give way, the innermost first.
std::string short_name(std::string_view function);
/// The same within so many bytes. Its outer scopes give way next, so that its own name stays.
std::string short_name(std::string_view function, std::size_t max_bytes);

/// "rank 3" or "ranks 0-2, 5". The ranks are sorted. Long lists end in "and N more".
std::string describe_ranks(std::span<const WorldRank> ranks);

/// "1 event" or "12,345 events".
std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural = {});

/// A file name for users' text: all but letters, digits, "-", "_" and inner dots become "%XX". It may be cut short.
std::string file_name_for(std::string_view text);
/// The other way, as printable text.
std::string text_of_file_name(std::string_view name);

std::string_view base_name(std::string_view path);

}  // namespace waitline
