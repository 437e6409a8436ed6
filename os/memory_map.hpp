// The files that a process has mapped, as /proc lists them.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace waitline {

struct MappedFile {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t offset = 0;
  dev_t device = 0;
  ino_t inode = 0;
  std::string name;  // a path, or the like of "[vdso]"
  bool is_code = false;
  bool is_deleted = false;
};

/// By address. Empty for a process that has ended, or is out of reach.
std::vector<MappedFile> mapped_files(pid_t process);

}  // namespace waitline
