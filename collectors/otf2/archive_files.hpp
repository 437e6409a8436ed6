// Finds an archive's files and checks that they are whole. libotf2 reads past the end of a file that is cut short.
#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace waitline::otf2 {

class ArchiveError : public std::runtime_error {
 public:
  ArchiveError(const std::filesystem::path& file, const std::string& problem);
};

class ArchiveFiles {
 public:
  /// Takes the anchor file, or the folder that holds it.
  explicit ArchiveFiles(const std::filesystem::path& given);

  [[nodiscard]] const std::filesystem::path& anchor() const { return anchor_; }
  [[nodiscard]] std::filesystem::path definitions() const { return base_.string() + ".def"; }
  [[nodiscard]] std::filesystem::path definitions(std::uint64_t location) const;
  [[nodiscard]] std::filesystem::path events(std::uint64_t location) const;

  /// Throws unless the file begins and ends as OTF2's definition and event files do.
  static void require_whole(const std::filesystem::path& file);

 private:
  std::filesystem::path anchor_;
  std::filesystem::path base_;
};

}  // namespace waitline::otf2
