// An OTF2 archive that is being written. Every method throws std::runtime_error, with the cause.
#pragma once

#include <otf2/otf2.h>

#include <filesystem>
#include <map>
#include <string>

#include "exporters/otf2/errors.hpp"

namespace waitline {

class ArchiveWriter {
 public:
  static bool holds_archive(const std::filesystem::path& folder);
  /// Refuses a folder that holds an archive already.
  static void check_folder(const std::filesystem::path& folder);

  explicit ArchiveWriter(const std::filesystem::path& folder, std::uint64_t ranks = 1);
  ArchiveWriter(const ArchiveWriter&) = delete;
  ArchiveWriter& operator=(const ArchiveWriter&) = delete;
  ~ArchiveWriter();

  OTF2_EvtWriter* open_location(OTF2_LocationRef location);
  /// Returns the number of its events.
  std::uint64_t close_location(OTF2_LocationRef location);

  /// Once all locations are closed. Times are nanoseconds.
  OTF2_GlobalDefWriter* begin_definitions(std::uint64_t first_time, std::uint64_t last_time);
  /// At any time before finish().
  OTF2_StringRef string(const std::string& text);
  void describe(const char* text);
  void finish();

  void check(OTF2_ErrorCode code) const {
    if (code != OTF2_SUCCESS || otf2::first_error != OTF2_SUCCESS) [[unlikely]]
      fail(code);
  }

 private:
  [[noreturn]] void fail(OTF2_ErrorCode code) const;

  std::filesystem::path folder_;
  OTF2_Archive* archive_ = nullptr;
  OTF2_GlobalDefWriter* definitions_ = nullptr;
  std::map<std::string, OTF2_StringRef> strings_;
  bool is_finished_ = false;
};

}  // namespace waitline
