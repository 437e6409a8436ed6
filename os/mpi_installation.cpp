#include "os/mpi_installation.hpp"

#include <unistd.h>

#include <sstream>

namespace waitline {

std::optional<MpiInstallation> MpiInstallation::find(std::string_view family) {
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(std::string(search_path != nullptr ? search_path : "") + ":/usr/bin");
  for (std::string name; std::getline(folders, name, ':');) {
    const std::filesystem::path folder = name;
    const auto has = [&](const char* program) {
      return folder.is_absolute() && access((folder / program).c_str(), X_OK) == 0;
    };
    if (family != "mpich" && has("ompi_info") && (has("mpirun.openmpi") || has("mpirun")))
      return {{"openmpi", folder / (has("mpirun.openmpi") ? "mpirun.openmpi" : "mpirun")}};
    if (family != "openmpi" && has("mpiexec.hydra")) return {{"mpich", folder / "mpiexec.hydra"}};
  }
  return std::nullopt;
}

}  // namespace waitline
