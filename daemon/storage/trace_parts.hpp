// `--perfetto`: each aggregator writes a part as the job runs, and the command joins them at its end.
#pragma once

#include <filesystem>

#include "agg/cluster/event_tap.hpp"
#include "exporters/perfetto/packets.hpp"
#include "os/file_descriptor.hpp"

namespace waitline {

/// The parts' folder, for as long as this lives. It is hidden beside the trace, whose disk was chosen for its size.
class TraceParts {
 public:
  /// Without a name, there is no folder.
  explicit TraceParts(const std::string& trace);
  TraceParts(const TraceParts&) = delete;
  TraceParts& operator=(const TraceParts&) = delete;
  ~TraceParts();

  [[nodiscard]] const std::string& folder() const { return folder_; }

 private:
  std::string folder_;
};

class TraceSpool final : public EventTap {
 public:
  explicit TraceSpool(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void take(JobKey job, WorldRank rank, std::uint64_t first_position, std::span<const Event> events) override;
  [[nodiscard]] bool wants_results() const override { return true; }
  void take_results(JobKey job, std::span<const Located<Wait>> waits, std::span<const Delivery> messages) override;
  void close(JobKey job);

 private:
  struct Spooled {
    perfetto::Part packets;
    std::filesystem::path name;
    FileDescriptor file;  // none after a failure
  };

  Spooled& part_of(JobKey job);
  static void write(Spooled& part, std::size_t least_bytes);

  std::filesystem::path folder_;
  std::map<JobKey, Spooled> parts_;
};

/// Uses the job's parts up. Throws std::system_error, also if one of them is not whole.
void write_trace(const std::filesystem::path& parts, const JobReport& report, const std::string& name);

}  // namespace waitline
