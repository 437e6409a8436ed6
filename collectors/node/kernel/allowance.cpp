#include "collectors/node/kernel/allowance.hpp"

#include <sched.h>

#include <sstream>

#include "os/proc_files.hpp"

namespace waitline {

Allowance::Allowance(pid_t process, const std::filesystem::path& root) : process_(process), root_(root) {
  std::istringstream lines(read_short(root / "proc" / std::to_string(process) / "cgroup"));
  for (std::string number, controllers, path;
       std::getline(std::getline(std::getline(lines, number, ':'), controllers, ':'), path);) {
    if (!controllers.empty() && controllers != "memory" && !controllers.starts_with("cpu,") && controllers != "cpu")
      continue;
    // In a container, the top of the mount is the container's own group.
    for (std::filesystem::path group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      groups_.push_back(root / "sys/fs/cgroup" / controllers / group);
      if (group.empty()) break;
    }
  }
}

Limits Allowance::limits(std::uint64_t slurm_limit) const {
  Limits least;
  least.memory = 1024 * static_cast<std::uint64_t>(number_after(read_short(root_ / "proc/meminfo"), "MemTotal:"));
  least.memory_source = "machine";
  const auto limit_memory = [&](std::int64_t bytes, const char* source) {
    if (bytes <= 0 || static_cast<std::uint64_t>(bytes) >= least.memory) return;
    least.memory = static_cast<std::uint64_t>(bytes);
    least.memory_source = source;
  };
  limit_memory(static_cast<std::int64_t>(slurm_limit), "Slurm");
  if (cpu_set_t cores; sched_getaffinity(process_, sizeof cores, &cores) == 0) least.cores = CPU_COUNT(&cores);
  for (const std::filesystem::path& group : groups_) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"})
      limit_memory(number_after(read_short(group / file), ""), "cgroup");
    const std::string text = read_short(group / "cpu.max") + read_short(group / "cpu.cfs_quota_us") +
                             read_short(group / "cpu.cfs_period_us");
    std::string_view fields = text;
    const auto quota = static_cast<double>(take_number(fields));
    const auto period = static_cast<double>(take_number(fields));
    if (quota > 0 && period > 0) least.cores = std::min(least.cores, quota / period);
  }
  return least;
}

std::int64_t Allowance::memory_kills() const {
  for (const std::filesystem::path& group : groups_) {
    const std::string events = "\n" + read_short(group / "memory.events") + read_short(group / "memory.oom_control");
    if (events.size() > 1) return number_after(events, "\noom_kill ");
  }
  return number_after(read_short(root_ / "proc/vmstat"), "\noom_kill ");
}

}  // namespace waitline
