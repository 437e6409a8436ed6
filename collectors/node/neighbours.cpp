#include "collectors/node/neighbours.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/text.hpp"
#include "os/proc_files.hpp"
#include "os/process_tree.hpp"

namespace waitline {
namespace {

/// A program that takes less of a core than this is not why a job lacks one.
constexpr double kBusyNeighbour = 0.15;
constexpr std::size_t kMostNeighboursNamed = 3;
/// Beyond this, the last reading says little of the present.
constexpr Duration kOldestReading = 5s;

}  // namespace

std::string Neighbours::busiest(const CpuSet& cpus, uid_t user, const std::function<bool(pid_t)>& is_own,
                                NodeTime now) {
  const Duration passed = now - std::exchange(read_, now);
  const std::map<pid_t, Duration> before = std::exchange(cpu_times_, {});
  std::map<std::string, Duration> programs;
  for_each_entry("/proc", [&](const std::filesystem::path& folder) {
    const auto process = static_cast<pid_t>(number_after(folder.filename().native(), ""));
    const std::optional<ProcessStat> found =
        process > 0 && process != getpid() ? ProcessStat::of(process) : std::nullopt;
    if (!found) return;
    const Duration all = cpu_times_[process] = found->in_user + found->in_kernel;
    const auto known = before.find(process);
    const Duration more = all - (known != before.end() ? known->second : 0ns);
    struct stat status{};
    if (passed > kOldestReading || more <= 0ns || is_own(process) || (allowed_cpus(process) & cpus).none()) return;
    const bool may_name = user == geteuid() || (stat(folder.c_str(), &status) == 0 && status.st_uid == user);
    programs[may_name ? printable(found->name) : "another user's"] += more;
  });
  std::multimap<Duration, std::string, std::greater<>> busy;
  for (const auto& [name, time] : programs) busy.emplace(time, name);
  std::vector<std::string> names;
  for (const auto& [time, name] : busy) {
    if (time >= scaled(passed, kBusyNeighbour) && names.size() < kMostNeighboursNamed) names.push_back(name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

}  // namespace waitline
