// The records in a kernel's ring. Those that tell one thing are published or dropped together.
#pragma once

#include <string_view>

#include "core/kernel.hpp"
#include "wire/ring/writer.hpp"

namespace waitline::ring {

/// Of the kernel's own process, since it started.
struct OwnUsage {
  std::uint64_t cpu_nanoseconds;
  std::uint64_t peak_memory;
  std::uint64_t read;
  std::uint64_t written;
};

struct KernelRecord {
  enum class Kind : std::uint8_t {
    kGap,
    kText,       // a piece of the text of the last record of another kind
    kHello,      // its text says why stacks cannot be sampled, if so
    kCellBegin,  // its text is the source
    kCellEnd,
    kRegionBegin,  // its text is the name
    kRegionEnd,
    kSample,  // its frames follow, the innermost first
    kFrame,   // its text is the function's name and then the file's
  };

  struct CellEdge {
    OwnUsage usage;
    std::uint32_t execution_count;
    CellState outcome;
  };
  struct PythonFrame {
    std::uint32_t cell;
    std::uint32_t line;
    std::uint32_t function_bytes;
  };
  struct Piece {
    std::uint8_t size;
    std::array<char, 47> bytes;
  };

  static constexpr KernelRecord gap() { return {.flags = kLastOfCall}; }
  [[nodiscard]] std::string_view text() const {
    return {piece.bytes.data(), std::min<std::size_t>(piece.size, piece.bytes.size())};
  }

  Kind kind = Kind::kGap;
  std::uint8_t flags = 0;
  Ticks time{};
  union {
    Piece piece{};
    std::uint64_t memory_limit;  // of a hello: one that only the environment tells, or 0
    CellEdge cell;
    std::uint64_t sampled_nanoseconds;
    PythonFrame frame;
  };
};

using KernelWriter = BasicWriter<KernelRecord>;

inline constexpr std::size_t kMaxKernelTextBytes = 4096;

inline void append(KernelWriter& writer, const KernelRecord& record, std::string_view text) {
  writer.append() = record;
  for (text = text.substr(0, kMaxKernelTextBytes); !text.empty();) {
    KernelRecord::Piece& piece = (writer.append() = {.kind = KernelRecord::Kind::kText}).piece;
    piece.size = static_cast<std::uint8_t>(text.copy(piece.bytes.data(), piece.bytes.size()));
    text.remove_prefix(piece.size);
  }
}

}  // namespace waitline::ring
