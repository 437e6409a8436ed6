// Writes all events that one aggregator analyses to disk, as parts of their jobs' archives.
#pragma once

#include <filesystem>
#include <map>
#include <span>

#include "core/batch.hpp"
#include "core/event.hpp"
#include "os/file_descriptor.hpp"

namespace waitline {

class EventSpool {
 public:
  explicit EventSpool(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void take(JobKey job, WorldRank rank, std::uint64_t first_position, std::span<const Event> events);
  void flush();
  /// Returns why its part ends early, or nothing.
  std::string close(JobKey job);

 private:
  struct Part {
    std::filesystem::path name;
    FileDescriptor file;
    std::map<WorldRank, Run> runs;  // long blocks pack better
    std::string blocks;
    std::string failure;
  };

  static void write(Part& part);

  std::filesystem::path folder_;
  std::map<JobKey, Part> parts_;
  std::size_t waiting_events_ = 0;
};

}  // namespace waitline
