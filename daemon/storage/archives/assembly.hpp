// Makes an OTF2 archive of the parts that the aggregators have written.
#pragma once

#include "exporters/otf2/job_archive.hpp"

namespace waitline {

/// The parts of one archive. They lie in a hidden folder beside the archives.
struct PartSet {
  static std::filesystem::path folder_in(const std::filesystem::path& archives) { return archives / ".parts"; }

  [[nodiscard]] std::filesystem::path new_file() const;
  [[nodiscard]] std::vector<std::filesystem::path> files() const;
  [[nodiscard]] std::string prefix() const;

  std::filesystem::path archives;
  JobKey job{};
  std::uint32_t recording = 0;  // 0 for the whole job
};

/// Uses the parts up, and returns the archive's folder. That is `name`, with a number if it is taken; or, for the first
/// archive of one command, the folder of all archives itself. A service's has the modes of its reports. Throws
/// std::runtime_error, with the cause.
std::filesystem::path assemble_archive(const PartSet& parts, const ArchivedJob& job, const std::string& name,
                                       bool for_one_command);

}  // namespace waitline
