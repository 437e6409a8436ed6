// Finds the user's MPI by its programs on the PATH, since a portable build knows none of its own.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

namespace waitline {

struct MpiInstallation {
  /// The first of a family, "openmpi" or "mpich", or of either. Each folder is asked for Open MPI first.
  static std::optional<MpiInstallation> find(std::string_view family = "");

  std::string_view family;
  std::filesystem::path launcher;
};

}  // namespace waitline
