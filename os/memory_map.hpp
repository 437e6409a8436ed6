// Another process's memory, and the files that it has mapped.
#pragma once

#include <sys/types.h>

#include <algorithm>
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

/// As many of them as can be read.
template <class Value>
std::vector<Value> read_values(pid_t process, std::uint64_t address, std::size_t count) {
  const std::vector<char> bytes = read_memory(process, address, count * sizeof(Value));
  std::vector<Value> values(bytes.size() / sizeof(Value));
  std::copy_n(bytes.begin(), values.size() * sizeof(Value), reinterpret_cast<char*>(values.data()));
  return values;
}
bool write_memory(pid_t process, std::uint64_t address, std::span<const char> bytes);

}  // namespace waitline
