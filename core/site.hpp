// Call paths form a tree. A site is one node of it: a function, and the place in its parent that called it.
#pragma once

#include <cstdint>
#include <string>

#include "core/hash.hpp"
#include "core/ids.hpp"

namespace waitline {

struct Site {
  SiteId id = kNoSite;
  SiteId parent = kNoSite;
  std::string name;
  std::string file;  // a source file; without debug information, a library and offset; in an archive, empty
  std::uint32_t line = 0;
  bool in_mpi = false;

  static Site make(SiteId parent, std::string name, std::string file, std::uint32_t line, bool in_mpi) {
    const SiteId id{combine(combine(combine(raw(parent), name), file), line)};
    return {id, parent, std::move(name), std::move(file), line, in_mpi};
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(id, parent, name, file, line, in_mpi);
  }
};

}  // namespace waitline
