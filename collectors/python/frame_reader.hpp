// Reads a Python thread's frames without the GIL: the probe its own thread's, and the collector another process's.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "collectors/python/line_table.hpp"

namespace waitline::python {

/// Newer versions mark a reference in its lowest bits.
inline constexpr Address kReferenceMarks = 3;

/// Together, these tell a code object from another that has taken its address.
struct CodeHead {
  Address type = 0;
  Address name = 0;
  Address file = 0;
  Address lines = 0;
  std::int32_t first_line = 0;

  bool operator==(const CodeHead&) const = default;
};

struct Frame {
  Address address = 0;
  Address code = 0;  // 0 for a frame that runs no Python code
  std::int64_t instruction = 0;
  Address caller = 0;
};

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

  [[nodiscard]] Address object_at(Address address) const { return word_at(address) & ~kReferenceMarks; }

  [[nodiscard]] std::optional<Frame> frame_at(Address address) const {
    std::array<char, kLongestHead> head;
    const std::size_t bytes = std::max({layout_.frame_code + sizeof(Address), layout_.frame_caller + sizeof(Address),
                                        layout_.frame_instruction + sizeof(Address), layout_.frame_owner + sizeof(char),
                                        layout_.frame_copy + sizeof(std::int32_t)});
    if (!memory_.read(address, head.data(), bytes)) return std::nullopt;
    Frame frame{address, field<Address>(head, layout_.frame_code) & ~kReferenceMarks, 0,
                field<Address>(head, layout_.frame_caller)};
    if (layout_.has_frame_objects()) {
      frame.instruction = field<std::int32_t>(head, layout_.frame_instruction) / (layout_.minor_version < 10 ? 2 : 1);
    } else if (field<std::uint8_t>(head, layout_.frame_owner) >= kFirstForeignOwner) {
      frame.code = 0;
    } else {
      const std::uint32_t copy = layout_.frame_copy != 0 ? field<std::uint32_t>(head, layout_.frame_copy) : 0;
      // The list of copies begins with its length.
      const Address first = copy == 0
                                ? frame.code + layout_.code_instructions
                                : word_at(word_at(frame.code + layout_.code_copies) + (copy + 1) * sizeof(Address));
      frame.instruction = static_cast<std::int64_t>(field<Address>(head, layout_.frame_instruction) - first) / 2;
    }
    return frame;
  }

  /// Calls `visit(frame)` from the innermost frame outwards, while that returns true. False if one could not be read.
  template <class Visit>
  [[nodiscard]] bool walk(Address thread, std::size_t most, Visit visit) const {
    Address next = word_at(thread + layout_.thread_frames);
    if (layout_.innermost_frame >= 0 && next != 0) next = word_at(next + layout_.innermost_frame);
    while (next != 0 && most-- > 0) {
      const std::optional<Frame> frame = frame_at(next);
      if (!frame) return false;
      if (frame->code != 0 && !visit(*frame)) break;
      next = frame->caller;
    }
    return true;
  }

  /// That of a suspended coroutine.
  [[nodiscard]] std::optional<Frame> frame_of(Address coroutine) const {
    const Address place = coroutine + layout_.coroutine_frame;
    return frame_at(layout_.has_frame_objects() ? word_at(place) : place);
  }

  /// What a suspended frame awaits lies on top of its stack of values.
  [[nodiscard]] Address awaited_by(const Frame& frame) const {
    constexpr std::uint32_t kValueStackOf310 = 64;
    Address top = word_at(frame.address + layout_.frame_stack_top);
    if (layout_.minor_version >= 10 && layout_.minor_version <= 13) {
      const Address bottom = layout_.minor_version == 10 ? word_at(frame.address + kValueStackOf310)
                                                         : frame.address + layout_.frame_locals;
      top = bottom + static_cast<std::uint32_t>(top) * sizeof(Address);
    }
    return object_at(top - sizeof(Address));
  }

  [[nodiscard]] CodeHead code_at(Address code) const {
    std::array<char, kLongestHead> head;
    const std::size_t last = std::max(
        {layout_.object_type(), layout_.code_name, layout_.code_file, layout_.code_lines, layout_.code_first_line});
    if (!memory_.read(code, head.data(), last + sizeof(Address))) return {};
    return {field<Address>(head, layout_.object_type()), field<Address>(head, layout_.code_name),
            field<Address>(head, layout_.code_file), field<Address>(head, layout_.code_lines),
            field<std::int32_t>(head, layout_.code_first_line)};
  }

  /// As UTF-8, and as much of it as fits the room. Empty if it cannot be read.
  [[nodiscard]] std::string_view text_at(Address text, std::span<char> room) const {
    constexpr unsigned kCompact = 0x8;
    constexpr unsigned kAscii = 0x10;
    std::array<char, kLongestHead> head;
    if (!memory_.read(text, head.data(), layout_.text_state() + sizeof(std::uint32_t))) return {};
    const std::uint32_t state = field<std::uint32_t>(head, layout_.text_state()) >> layout_.text_state_shift();
    const std::size_t width = state & 7U;
    std::array<char, 1600> letters;
    if ((state & kCompact) == 0 || width == 0 || width > 4) return {};
    const std::size_t bytes = std::min(field<std::size_t>(head, layout_.object_length()), letters.size() / 4) * width;
    if (!memory_.read(text + ((state & kAscii) != 0 ? layout_.ascii_letters : layout_.other_letters()), letters.data(),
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
