// Another process's memory, and the files that it has mapped.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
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

/// It ends early where the memory does.
std::vector<char> read_memory(pid_t process, std::uint64_t address, std::size_t bytes);
bool write_memory(pid_t process, std::uint64_t address, std::span<const char> bytes);

}  // namespace waitline
