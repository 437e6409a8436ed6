// A kernel's ring carries notes: texts that are cut into records, and published or dropped as a whole.
// A note's fields are separated by zero bytes, and numbers are decimal. Each note stands on its own.
#pragma once

#include <cstring>
#include <string_view>

#include "wire/ring/writer.hpp"

namespace waitline::ring {

/// `usage` is the kernel's own CPU nanoseconds, peak memory, and bytes read and written.
enum class Note : std::uint8_t {
  kHello,        // a memory limit that only the environment tells, or 0; why stacks cannot be sampled
  kCellBegin,    // usage; the execution count; the source
  kCellEnd,      // usage; a CellState
  kRegionBegin,  // the name
  kRegionEnd,
  kStack,  // the nanoseconds that it stands for; then function, file, cell and line of each frame, the innermost first
};

inline constexpr std::size_t kMaxNoteBytes = 1U << 16U;

inline void write_note(Writer& writer, Note note, Ticks time, std::string_view text) {
  text = text.substr(0, kMaxNoteBytes);
  do {
    const auto bytes = static_cast<std::uint8_t>(std::min(text.size(), sizeof(Record::message)));
    Record& record = writer.append().set(time, time, PathIndex{raw(note)}, EventKind::kCall, Role::kTimed, bytes);
    if (bytes > 0) std::memcpy(static_cast<void*>(&record.message), text.data(), bytes);
    text.remove_prefix(bytes);
  } while (!text.empty());
  writer.commit();
}

inline std::string_view text_of(const Record& record) {
  return {reinterpret_cast<const char*>(&record.message),
          std::min<std::size_t>(record.thread, sizeof(Record::message))};
}

}  // namespace waitline::ring
