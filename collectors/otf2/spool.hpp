// A nameless temporary file of events. libotf2 needs an open file and a megabyte or two for each location that it
// reads, so the ranks of a large archive are converted one by one into this, and then read side by side from it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "core/event.hpp"
#include "os/file_descriptor.hpp"

namespace waitline::otf2 {

class Spool {
 public:
  /// These throw std::system_error. Positions count events.
  Spool();
  void append(std::span<const Event> events);
  void read(std::uint64_t position, std::span<Event> events) const;

  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path folder_;
  FileDescriptor file_;
  std::uint64_t size_ = 0;
};

}  // namespace waitline::otf2
