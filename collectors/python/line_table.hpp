// Finds the line of an instruction in a code object's table, which has had three forms.
#pragma once

#include <algorithm>
#include <string_view>

#include "collectors/python/layout.hpp"

namespace waitline::python {

/// Before 3.11, an entry is a step in bytes of code and one in lines. Up to 3.9 the new line begins after that code,
/// and in 3.10 before it.
constexpr std::int64_t line_in_pairs(std::string_view table, std::int64_t line, std::int64_t instruction,
                                     bool begins_before) {
  constexpr signed char kNoLine = -128;
  std::int64_t bytes = 2 * instruction;
  for (std::size_t at = 0; at + 1 < table.size() && bytes >= 0; at += 2) {
    bytes -= static_cast<unsigned char>(table[at]);
    const auto step = static_cast<signed char>(table[at + 1]);
    if (begins_before ? step != kNoLine : bytes >= 0) line += step;
  }
  return line;
}

/// Each entry begins with a byte that has its top bit set, its form, and how many instructions it covers.
constexpr std::int64_t line_in_entries(std::string_view table, std::int64_t line, std::int64_t instruction) {
  for (std::size_t at = 0; at < table.size() && instruction >= 0; ++at) {
    const auto first = static_cast<unsigned char>(table[at]);
    if (first < 0x80) continue;
    const unsigned form = first >> 3U & 15U;
    if (form == 13 || form == 14) {
      std::int64_t change = 0;
      for (unsigned shift = 0, more = 1; more != 0 && shift < 36 && at + 1 < table.size(); shift += 6) {
        const auto part = static_cast<unsigned char>(table[++at]);
        change |= std::int64_t{part & 63U} << shift;
        more = part & 64U;
      }
      line += change % 2 == 0 ? change / 2 : -(change / 2);
    } else if (form >= 10 && form <= 12) {
      line += form - 10;
    }
    instruction -= (first & 7U) + 1;
  }
  return line;
}

constexpr std::uint32_t line_of(const Layout& layout, std::string_view table, std::int64_t first_line,
                                std::int64_t instruction) {
  const std::int64_t line = layout.has_frame_objects()
                                ? line_in_pairs(table, first_line, instruction, layout.minor_version == 10)
                                : line_in_entries(table, first_line, instruction);
  return static_cast<std::uint32_t>(std::max<std::int64_t>(line, 0));
}

}  // namespace waitline::python
