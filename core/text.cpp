#include "core/text.hpp"

#include <array>
#include <cctype>
#include <charconv>

#include "core/limits.hpp"

namespace waitline {
namespace {

/// The length of the printable character at the start of the text, or 0.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t length = 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
  if (text.size() < length) return 0;
  std::uint32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((static_cast<unsigned char>(next) & 0xc0U) != 0x80) return 0;
    code = code << 6U | (static_cast<unsigned char>(next) & 0x3fU);
  }
  constexpr std::array<std::uint32_t, 5> kLowest{0, 0, 0xa0, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code >= kLowest.at(length) && code <= 0x10ffff && !surrogate && !reorders_text ? length : 0;
}

/// What lies within more than that many angle brackets becomes "...".
std::string without_arguments(std::string_view name, std::size_t kept_depth) {
  std::string result;
  std::size_t depth = 0;
  for (std::size_t index = 0; index < name.size(); ++index) {
    const std::string_view before = name.substr(0, index);
    const bool is_operator = before.ends_with("operator") || before.ends_with("operator<") ||
                             before.ends_with("operator>") || before.ends_with("operator<=") || before.ends_with('-');
    if (name[index] == '>' && !is_operator && depth > 0) --depth;
    if (depth <= kept_depth) result += name[index];
    if (name[index] == '<' && !is_operator && depth++ == kept_depth) result += "...";
  }
  return result;
}

std::string made_printable(std::string_view text, std::size_t max_bytes, std::string_view kept) {
  constexpr std::string_view kCut = "...";
  const std::size_t room = text.size() <= max_bytes ? max_bytes : std::max(max_bytes, kCut.size()) - kCut.size();
  std::string result;
  while (!text.empty()) {
    const std::size_t length = kept.find(text.front()) != std::string_view::npos ? 1 : printable_length(text);
    const std::string_view character = length == 0 ? "?" : text.substr(0, length);
    if (result.size() + character.size() > room) return result.append(kCut);
    result += character;
    text.remove_prefix(character.size());
  }
  return result;
}

}  // namespace

std::string short_name(std::string_view function) {
  constexpr std::size_t kLongest = 160;
  std::string name(function);
  for (std::size_t depth = 4; name.size() > kLongest && depth-- > 0;) name = without_arguments(function, depth);
  // The function's own name comes last.
  if (name.size() > kMaxNameBytes)
    name = name.substr(0, kLongest / 2) + "..." + name.substr(name.size() - kLongest / 2);
  return printable(name);
}

std::string short_name(std::string_view function, std::size_t max_bytes) {
  constexpr std::string_view kCut = "...";
  if (function.size() <= max_bytes || function.find("::") == std::string_view::npos)
    return printable(function, max_bytes);
  const std::string plain = without_arguments(function, 0);
  std::string_view rest = plain;
  if (rest.size() <= max_bytes) return printable(rest);
  for (std::size_t scope = 0;
       rest.size() + kCut.size() > max_bytes && (scope = rest.find("::")) != std::string_view::npos;)
    rest.remove_prefix(scope + 2);
  return printable(std::string(kCut) + std::string(rest), max_bytes);
}

std::string printable(std::string_view text, std::size_t max_bytes) { return made_printable(text, max_bytes, ""); }

std::string printable_lines(std::string_view text, std::size_t max_bytes) {
  return made_printable(text, max_bytes, "\n\t");
}

std::string printable(std::string_view text) { return printable(text, kMaxNameBytes); }

std::string describe_ranks(std::span<const WorldRank> ranks) {
  constexpr std::size_t kMaxRanges = 5;
  if (ranks.empty()) return "no rank";
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  for (std::size_t ranges = 0; !ranks.empty(); ++ranges) {
    if (ranges == kMaxRanges) return text + " and " + std::to_string(ranks.size()) + " more";
    std::size_t length = 1;
    while (length < ranks.size() && raw(ranks[length]) == raw(ranks[0]) + length) ++length;
    text += (ranges == 0 ? "" : ", ") + std::to_string(raw(ranks[0]));
    if (length > 1) text += "-" + std::to_string(raw(ranks[length - 1]));
    ranks = ranks.subspan(length);
  }
  return text;
}

std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural) {
  std::string text = std::to_string(count);
  for (std::size_t digits = text.size(); digits > 3; digits -= 3) text.insert(digits - 3, 1, ',');
  text += ' ';
  if (count == 1) return text.append(singular);
  return plural.empty() ? text.append(singular) + "s" : text.append(plural);
}

std::string file_name_for(std::string_view text) {
  constexpr std::size_t kMostBytes = 160;
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string name;
  for (const unsigned char letter : text) {
    if (name.size() >= kMostBytes) break;
    if ((letter < 0x80 && std::isalnum(letter) != 0) || letter == '_' ||
        (!name.empty() && (letter == '-' || letter == '.'))) {
      name += static_cast<char>(letter);
    } else {
      name += {'%', kDigits[letter >> 4U], kDigits[letter & 15U]};
    }
  }
  return name;
}

std::string text_of_file_name(std::string_view name) {
  std::string text;
  for (std::size_t index = 0; index < name.size(); ++index) {
    auto letter = static_cast<unsigned char>(name[index]);
    if (letter == '%' && index + 2 < name.size()) {
      std::from_chars(&name[index + 1], &name[index + 2] + 1, letter, 16);
      index += 2;
    }
    text += static_cast<char>(letter);
  }
  return printable(text);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace waitline
