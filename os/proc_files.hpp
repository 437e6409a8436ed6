// Reading the files of a watched process.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "os/file_descriptor.hpp"

namespace waitline {

/// The name comes from the watched process, and could be a pipe's or a device's.
inline FileDescriptor open_regular_file(const std::string& name) {
  struct stat status{};
  if (stat(name.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return FileDescriptor(open(name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

/// The present contents of a short file in /proc or /sys. Empty if it cannot be read.
inline std::string read_short(const FileDescriptor& file) {
  std::array<char, 8192> buffer;
  const ssize_t size = pread(file.get(), buffer.data(), buffer.size(), 0);
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

inline std::string read_short(const std::string& name) {
  return read_short(FileDescriptor(open(name.c_str(), O_RDONLY | O_CLOEXEC)));
}

/// The folder may vanish meanwhile.
template <class Visit>
void for_each_entry(const std::filesystem::path& folder, const Visit& visit) {
  std::error_code vanished;
  for (std::filesystem::directory_iterator entry(folder, vanished), end; !vanished && entry != end;
       entry.increment(vanished))
    visit(entry->path());
}

/// Takes the next number off the text. 0 if there is none.
inline std::int64_t take_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n"), text.size()));
  std::int64_t number = 0;
  text.remove_prefix(static_cast<std::size_t>(std::from_chars(text.begin(), text.end(), number).ptr - text.begin()));
  return number;
}

/// The number that follows a label. 0 if there is none.
inline std::int64_t number_after(std::string_view text, std::string_view label) {
  const std::size_t found = text.find(label);
  if (found == std::string_view::npos) return 0;
  text.remove_prefix(found + label.size());
  return take_number(text);
}

}  // namespace waitline
