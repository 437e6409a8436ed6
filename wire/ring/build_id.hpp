// The probe finds a build id in memory, and the collector in a file. Both hash it in this way.
#pragma once

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "core/hash.hpp"

namespace waitline::ring {

/// Takes a segment of notes. 0 if it has no build id.
inline std::uint64_t hash_of_build(std::string_view notes, std::uint64_t alignment) {
  const std::size_t mask = alignment == 8 ? 7 : 3;
  for (Elf64_Nhdr note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t start = (sizeof note + note.n_namesz + mask) & ~mask;
    if (start + note.n_descsz > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU")
      return combine(0, std::string_view(notes.data() + start, note.n_descsz));
    notes.remove_prefix(std::min((start + note.n_descsz + mask) & ~mask, notes.size()));
  }
  return 0;
}

}  // namespace waitline::ring
