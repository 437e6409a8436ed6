#include "collectors/attach/job_processes.hpp"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <optional>
#include <sstream>

#include "collectors/node/tree/launch.hpp"
#include "core/text.hpp"
#include "os/proc_files.hpp"
#include "os/process_tree.hpp"

namespace waitline {
namespace {

std::string file_of(pid_t process, const char* name) { return "/proc/" + std::to_string(process) + "/" + name; }

std::optional<WorldRank> rank_of(pid_t process) {
  std::ifstream environment(file_of(process, "environ"));
  for (std::string variable; std::getline(environment, variable, '\0');) {
    if (variable.starts_with("OMPI_COMM_WORLD_RANK=") || variable.starts_with("PMIX_RANK=") ||
        variable.starts_with("PMI_RANK="))
      return static_cast<WorldRank>(number_after(variable, "="));
  }
  return std::nullopt;
}

bool uses_mpi(pid_t process) {
  return has_mapped(process, "libmpi.so") || has_mapped(process, "libmpich") || has_mapped(process, "libmpi_");
}

}  // namespace

bool has_mapped(pid_t process, std::string_view name) {
  return std::ranges::any_of(mapped_files(process),
                             [&](const MappedFile& file) { return base_name(file.name).starts_with(name); });
}

void check_readable(pid_t process) {
  const std::string named = "process " + std::to_string(process);
  if (process <= 0 || (kill(process, 0) != 0 && errno == ESRCH)) throw std::runtime_error("there is no " + named);
  if (mapped_files(process).empty())
    throw std::runtime_error(named + " is another user's, or has ended; attach as its owner or as root");
}

pid_t top_of_job(pid_t process) {
  while (Launch(process).is_torch_rank()) process = parent_of(process);
  return process;
}

std::vector<RankProcess> ranks_of_job(pid_t process) {
  check_readable(process);
  pid_t launcher = process;
  while (rank_of(launcher)) launcher = parent_of(launcher);
  std::vector<RankProcess> ranks;
  for (const pid_t member : family_of(launcher)) {
    const std::optional<WorldRank> rank = rank_of(member);
    // A rank's own children come after it, and inherit its number.
    if ((rank || member == process) && uses_mpi(member) &&
        std::ranges::count(ranks, rank.value_or(WorldRank{}), &RankProcess::rank) == 0)
      ranks.push_back({member, rank.value_or(WorldRank{})});
  }
  std::ranges::sort(ranks, {}, &RankProcess::rank);
  return ranks;
}

}  // namespace waitline
