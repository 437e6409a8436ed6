// Reads a Python thread's frames without the GIL: the probe its own thread's, and the collector another process's.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "collectors/python/layout.hpp"

namespace waitline::python {

using Address = std::uint64_t;

/// Together, these tell a code object from another that has taken its address.
struct CodeHead {
  Address type = 0;
  Address name = 0;
  Address file = 0;
  Address lines = 0;
  std::int32_t first_line = 0;

  bool operator==(const CodeHead&) const = default;
};

/// Each entry of the table begins with a byte that has its top bit set, its form, and how many instructions it covers.
constexpr std::uint32_t line_of(std::string_view table, std::int64_t line, std::int64_t instruction) {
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
  return static_cast<std::uint32_t>(std::max<std::int64_t>(line, 0));
}

/// `Memory` has `bool read(Address, void* target, std::size_t bytes)`. Any address that it is given may be stale.
template <class Memory>
class FrameReader {
 public:
  FrameReader(Memory& memory, const Layout& layout) : memory_(memory), layout_(layout) {}

  /// 0 if it cannot be read.
  [[nodiscard]] Address word_at(Address address) const {
    Address word = 0;
    return memory_.read(address, &word, sizeof word) ? word : 0;
  }

  /// Calls `visit(code, the number of its instruction)` from the innermost frame outwards, while that returns true.
  /// False if a frame could not be read.
  template <class Visit>
  [[nodiscard]] bool walk(Address thread, std::size_t most, Visit visit) const {
    Address frame = word_at(thread + layout_.thread_frames);
    if (layout_.innermost_frame >= 0 && frame != 0) frame = word_at(frame + layout_.innermost_frame);
    for (std::array<char, 76> head{}; frame != 0 && most-- > 0; frame = field<Address>(head, layout_.frame_caller)) {
      if (!memory_.read(frame, head.data(), layout_.frame_owner + 1)) return false;
      if (field<std::uint8_t>(head, layout_.frame_owner) >= kFirstForeignOwner) continue;
      // Newer versions mark a reference in its lowest bits.
      const Address code = field<Address>(head, layout_.frame_code) & ~Address{3};
      const Address offset = field<Address>(head, kFrameInstruction) - code - layout_.code_instructions;
      if (!visit(code, static_cast<std::int64_t>(offset) / 2)) break;
    }
    return true;
  }

  [[nodiscard]] CodeHead code_at(Address code) const {
    std::array<char, kCodeLines + sizeof(Address)> head{};
    if (!memory_.read(code, head.data(), head.size())) return {};
    return {field<Address>(head, kObjectType), field<Address>(head, kCodeName), field<Address>(head, kCodeFile),
            field<Address>(head, kCodeLines), field<std::int32_t>(head, layout_.code_first_line)};
  }

  /// As UTF-8, and as much of it as fits the room. Empty if it cannot be read.
  [[nodiscard]] std::string_view text_at(Address text, std::span<char> room) const {
    constexpr unsigned kCompact = 0x20;
    constexpr unsigned kAscii = 0x40;
    std::array<char, kTextState + 1> head{};
    if (!memory_.read(text, head.data(), head.size())) return {};
    const auto state = field<std::uint8_t>(head, kTextState);
    const std::size_t width = state >> 2U & 7U;
    std::array<char, 1600> letters;
    if ((state & kCompact) == 0 || width == 0 || width > 4) return {};
    const std::size_t bytes = std::min(field<std::size_t>(head, kObjectLength), letters.size() / 4) * width;
    if (!memory_.read(text + ((state & kAscii) != 0 ? layout_.ascii_letters : layout_.other_letters), letters.data(),
                      bytes))
      return {};
    std::size_t size = 0;
    for (std::size_t at = 0; at < bytes && size + 4 <= room.size(); at += width) {
      std::uint32_t letter = 0;
      std::memcpy(&letter, &letters[at], width);
      const std::uint32_t more = letter < 0x80 ? 0 : letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
      room[size++] = static_cast<char>(more == 0 ? letter : (0xff80U >> more) | (letter >> 6 * more));
      for (std::uint32_t left = more; left-- > 0;)
        room[size++] = static_cast<char>(0x80U | (letter >> 6 * left & 0x3fU));
    }
    return {room.data(), size};
  }

 private:
  template <class Value>
  static Value field(std::span<const char> bytes, std::size_t offset) {
    Value value{};
    std::memcpy(&value, &bytes[offset], sizeof value);
    return value;
  }

  Memory& memory_;
  const Layout& layout_;
};

}  // namespace waitline::python
