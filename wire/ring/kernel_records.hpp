// The records in a kernel's ring. Those that tell one thing are published or dropped together.
#pragma once

#include <bit>
#include <string_view>

#include "core/hash.hpp"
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
    kText,  // a piece of the text of the last record of another kind
    kHello,
    kCellBegin,  // its text is the source
    kCellEnd,
    kRegionBegin,  // its text is the name
    kRegionEnd,
    kAwait,  // where the cell awaits: a line for each frame, the innermost first, with its line, function and file
             // between tabs
  };

  struct CellEdge {
    OwnUsage usage;
    std::uint32_t execution_count;
    CellState outcome;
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
  };
};

using KernelWriter = BasicWriter<KernelRecord>;

inline constexpr std::size_t kMaxKernelTextBytes = 4096;

/// A kernel has no call paths. Their table tells which file is which cell, to any collector that comes later too.
/// Which part of a cell a file holds. IPython leaves out leading blank lines, and a cell magic its own.
struct CellPart {
  std::uint32_t execution_count = 0;
  std::uint16_t lines_before = 0;
  std::uint16_t lines = 0;  // 0 if unknown
};

inline void add_cell_file(Header& header, std::string_view file, CellPart part) {
  const std::uint32_t count = header.path_count.load();
  header.paths[count % kMaxPaths] = {.frames = {combine(0, file), std::bit_cast<std::uint64_t>(part)}};
  header.path_count.store(count + 1, std::memory_order_release);
}

inline void append(KernelWriter& writer, const KernelRecord& record, std::string_view text) {
  writer.append() = record;
  for (text = text.substr(0, kMaxKernelTextBytes); !text.empty();) {
    KernelRecord::Piece& piece = (writer.append() = {.kind = KernelRecord::Kind::kText}).piece;
    piece.size = static_cast<std::uint8_t>(text.copy(piece.bytes.data(), piece.bytes.size()));
    text.remove_prefix(piece.size);
  }
}

}  // namespace waitline::ring
