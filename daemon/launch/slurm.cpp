#include "daemon/launch/slurm.hpp"

#include <unistd.h>

#include <cstdio>
#include <memory>

#include "os/proc_files.hpp"

namespace waitline::slurm {
namespace {

std::string value_of(const Environment& environment, const char* name) {
  const auto found = environment.find(name);
  return found != environment.end() ? found->second : "";
}

}  // namespace

bool is_on_only_node(const Environment& environment) {
  // After salloc, even a single node is another one than this.
  return value_of(environment, "SLURM_JOB_NUM_NODES") == "1" && environment.contains("SLURMD_NODENAME");
}

bool has_other_nodes(const Environment& environment) {
  if (!environment.contains("SLURM_JOB_ID") || !environment.contains("SLURM_JOB_NUM_NODES")) return false;
  // Where srun has started this process as one of several, each of them watches its own rank.
  const bool is_one_of_tasks = std::strtoul(value_of(environment, "SLURM_STEP_NUM_TASKS").c_str(), nullptr, 10) > 1 &&
                               !environment.contains("SLURM_PTY_PORT");
  return !is_on_only_node(environment) && !is_one_of_tasks;
}

void add_time_limit(Environment& environment) {
  const std::int64_t job = number_after(value_of(environment, "SLURM_JOB_ID"), "");
  // Of many tasks with a Waitline each, only the first troubles the controller.
  if (job <= 0 || environment.contains("SLURM_JOB_END_TIME") || !environment.contains("SLURM_JOB_NODELIST") ||
      number_after(value_of(environment, "SLURM_PROCID"), "") > 0)
    return;
  const std::string command =
      "SLURM_TIME_FORMAT=%s timeout 2 squeue -h -o '%S %e' -j " + std::to_string(job) + " 2>/dev/null </dev/null";
  // NOLINTNEXTLINE(bugprone-command-processor): the command has nothing of the user's but a number
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> answer(popen(command.c_str(), "re"), pclose);
  std::array<char, 64> line{};
  if (!answer || std::fgets(line.data(), line.size(), answer.get()) == nullptr) return;
  std::string_view times = line.data();
  for (const char* name : {"WAITLINE_JOB_START_TIME", "WAITLINE_JOB_END_TIME"})
    environment[name] = std::to_string(take_number(times));
}

void add_prolog(Environment& environment) {
  const std::filesystem::path prolog = find_probe().replace_filename("task-prolog");
  const std::string own = value_of(environment, "SLURM_TASK_PROLOG");
  if (access(prolog.c_str(), R_OK | X_OK) != 0 || !value_of(environment, "WAITLINE_OFF").empty()) return;
  if (!own.empty() && own != prolog) environment["SLURM_WAITLINE_PROLOG"] = own;
  environment["SLURM_TASK_PROLOG"] = prolog;
  environment["SLURM_WAITLINE_SOCKET"] = environment["WAITLINE_SOCKET"];
}

}  // namespace waitline::slurm
