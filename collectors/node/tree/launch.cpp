#include "collectors/node/tree/launch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <sstream>

#include "core/hash.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/proc_files.hpp"
#include "os/process_tree.hpp"
#include "os/system.hpp"
#include "wire/ring/ring.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostWords = 64;
constexpr std::size_t kCommandBytes = 80;
/// Only these variables are read.
constexpr auto kPrefixes = std::to_array<std::string_view>(
    {"SLURM_", "OMPI_COMM_WORLD_", "OMPI_MCA_hwloc_base_binding_policy", "PMI", "MPI_LOCALNRANKS", "TORCHELASTIC_",
     "MASTER_", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "WAITLINE_", "LD_PRELOAD", "CUDA_VISIBLE_DEVICES"});

struct LauncherVariables {
  const char* rank;
  const char* count;
  const char* count_here;
  const char* launch;
};
/// An inner launcher comes before those that may have started it.
constexpr auto kLaunchers = std::to_array<LauncherVariables>({
    {"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "TORCHELASTIC_RUN_ID"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "PMIX_NAMESPACE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", "MPI_LOCALNRANKS"},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "", "SLURM_STEP_ID"},
});
constexpr auto kLauncherPrograms =
    std::to_array<std::string_view>({"mpirun", "mpiexec", "orterun", "orted", "prte", "prted", "prterun", "prun",
                                     "hydra_pmi_proxy", "hydra_bstrap_proxy", "srun", "torchrun", "waitline"});
constexpr auto kInterpreters = std::to_array<std::string_view>(
    {"python", "platform-python", "sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "perl", "ruby", "julia", "node"});

/// Without a version or a variant, as in "python3.11" and "mpirun.openmpi".
std::string_view plain_name(std::string_view program) {
  return program.substr(0, program.find_first_of(".0123456789"));
}

}  // namespace

Launch::Launch(pid_t process) : process_(process) {
  std::ifstream environment(fmt::format("/proc/{}/environ", process));
  for (std::string entry; std::getline(environment, entry, '\0');) {
    lacks_environment_ = false;
    const std::size_t equals = entry.find('=');
    if (equals != std::string::npos &&
        std::ranges::any_of(kPrefixes, [&](auto prefix) { return entry.starts_with(prefix); }))
      variables_.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  std::ifstream line(fmt::format("/proc/{}/cmdline", process));
  for (std::string word; words_.size() < kMostWords && std::getline(line, word, '\0');) words_.push_back(word);
  const ProcessStat stat = ProcessStat::of(process).value_or(ProcessStat{});
  parent_ = stat.parent;
  if (words_.empty()) words_.push_back(stat.name);
  task_ = find_task();
}

std::string Launch::variable(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? "" : printable(found->second, 64);
}

std::int64_t Launch::number(const std::string& name) const { return number_after(variable(name), ""); }

std::optional<Launch::Task> Launch::find_task() const {
  for (const LauncherVariables& launcher : kLaunchers) {
    const std::int64_t rank = number(launcher.rank);
    const std::int64_t count = number(launcher.count);
    if (!variables_.contains(launcher.launch) || rank < 0 || rank >= count || count > kMaxRanks) continue;
    Task task{static_cast<WorldRank>(rank), static_cast<std::uint32_t>(count), "", &launcher == kLaunchers.data()};
    if (count == 1 && !task.is_of_torchrun && &launcher != &kLaunchers.back()) continue;
    task.launch = task.is_of_torchrun           ? "torch-" + variable("MASTER_PORT")
                  : &launcher == &kLaunchers[2] ? "mpiexec"
                                                : variable(launcher.launch);
    return task;
  }
  return std::nullopt;
}

bool Launch::is_launcher() const {
  const std::string name = program();
  return std::ranges::count(kLauncherPrograms, plain_name(name)) > 0 || name.starts_with("torch.distributed.");
}

bool Launch::is_unbound() const {
  return variable("OMPI_MCA_hwloc_base_binding_policy") == "none" || variable("SLURM_CPU_BIND_TYPE") == "none";
}

bool Launch::is_switched_off() const {
  return !variable("WAITLINE_OFF").empty() && !variable("WAITLINE_OFF").starts_with('0');
}

bool Launch::is_slurm_task_for(const std::string& socket_name) const {
  const auto preload = variables_.find("LD_PRELOAD");
  const auto socket = variables_.find("WAITLINE_SOCKET");
  return number("SLURM_TASK_PID") == process_ && preload != variables_.end() &&
         preload->second.find("libwaitline-probe") != std::string::npos &&
         (socket != variables_.end() ? socket->second : ring::kDefaultSocket) == socket_name;
}

std::uint64_t Launch::mark() const {
  const std::string job = collector() + slurm_job();
  return job.empty() ? task_mark() : combine(task_mark(), job);
}

Allocation Launch::allocation() const {
  constexpr std::int64_t kMostMebibytes = std::int64_t{1} << 30U;
  constexpr std::int64_t kLatestSecond = std::int64_t{1} << 32U;
  const auto within = [&](const std::string& name, std::int64_t most) {
    return std::clamp<std::int64_t>(number(name), 0, most);
  };
  // Before version 23.02, Slurm does not tell a job its times, and `waitline run` asks for them.
  const auto moment = [&](const std::string& name) {
    return JobTime{std::chrono::seconds(
        within(variables_.contains("SLURM_" + name) ? "SLURM_" + name : "WAITLINE_" + name, kLatestSecond))};
  };
  const std::int64_t cores = within("SLURM_CPUS_ON_NODE", kMaxRanks);
  const std::int64_t mebibytes =
      std::max(within("SLURM_MEM_PER_NODE", kMostMebibytes), cores * within("SLURM_MEM_PER_CPU", kMostMebibytes));
  return {static_cast<std::uint32_t>(cores), static_cast<std::uint64_t>(std::min(mebibytes, kMostMebibytes)) << 20U,
          moment("JOB_START_TIME"),          moment("JOB_END_TIME"),
          variable("SLURM_JOB_ACCOUNT"),     variable("SLURM_JOB_PARTITION")};
}

std::uint32_t Launch::granted_gpus() const {
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(number("SLURM_GPUS_ON_NODE"), 0, kMaxRanks));
}

std::optional<std::vector<std::string>> Launch::visible_gpus() const {
  const auto found = variables_.find("CUDA_VISIBLE_DEVICES");
  if (found == variables_.end()) return std::nullopt;
  std::vector<std::string> names;
  std::istringstream list(found->second);
  // CUDA reads the list up to the first entry that names no device, such as -1.
  for (std::string name; names.size() < kMostWords && std::getline(list >> std::ws, name, ',');) {
    if (std::isdigit(static_cast<unsigned char>(name[0])) == 0 && !name.starts_with("GPU-") &&
        !name.starts_with("MIG-"))
      break;
    names.push_back(name);
  }
  return names;
}

std::uint64_t Launch::planned_steps() const {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(number("WAITLINE_STEPS"), 0));
}

std::string Launch::program() const {
  const std::string_view own = base_name(words_.front());
  const bool interprets = std::ranges::count(kInterpreters, plain_name(own)) > 0;
  for (std::size_t index = 1; interprets && index < words_.size() && words_[index] != "-c" && words_[index] != "-e";
       ++index) {
    const bool is_value = words_[index - 1] == "-X" || words_[index - 1] == "-W";
    if (!words_[index].starts_with('-') && !is_value) return printable(base_name(words_[index]), 64);
  }
  return printable(interprets ? plain_name(own) : own, 64);
}

JobInfo Launch::job() const {
  JobInfo job{.key = JobKey{random_id()},
              .id = std::to_string(process_),
              .program = program(),
              .ranks = 1,
              .name = variable("SLURM_JOB_NAME"),
              .slurm = {variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"), "",
                        static_cast<std::uint32_t>(number("SLURM_RESTART_COUNT"))},
              .kind = is_torch_rank() ? JobKind::kPython : JobKind::kProgram};
  if (variables_.contains("SLURM_ARRAY_JOB_ID"))
    job.slurm.array_task = variable("SLURM_ARRAY_JOB_ID") + "_" + variable("SLURM_ARRAY_TASK_ID");
  if (task_) {
    // All nodes must come to the same key, and a run that is repeated should not.
    const bool is_all_here = std::ranges::any_of(kLaunchers, [&](const LauncherVariables& launcher) {
      return number(launcher.count_here) == task_->count && number(launcher.count) == task_->count;
    });
    std::uint64_t key = combine(combine(is_all_here ? parent_ : 0, task_->launch), task_->count);
    for (const char* name :
         {"TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"})
      key = combine(key, variable(name));
    job.key = JobKey{task_->is_of_torchrun ? combine(key, job.slurm.step) : key};
    job.id = task_->launch;
    job.ranks = task_->count;
  } else if (number("SLURM_TASK_PID") == process_) {
    job.id = "batch";
  }
  if (!job.slurm.job.empty()) job.id = job.slurm.job + "." + job.id;
  return job;
}

std::string Launch::command() const {
  std::vector<std::string> words = words_;
  words.front() = std::string(base_name(words.front()));
  if (words.size() > 2 && words.front().ends_with("sh") && words[1] == "-c")
    words.erase(words.begin(), words.begin() + 2);
  // Snakemake begins each rule's command so.
  if (constexpr std::string_view kStrictMode = "set -euo pipefail;"; words.front().starts_with(kStrictMode))
    words.front().erase(0, words.front().find_first_not_of(' ', kStrictMode.size()));
  // Of a long one, the files' names say more than the options.
  if (fmt::formatted_size("{}", fmt::join(words, " ")) > kCommandBytes && words.size() > 2) {
    std::erase_if(words, [](const std::string& word) { return word.starts_with('-'); });
    for (std::string& word : words) word = std::string(base_name(word));
  }
  return printable(fmt::format("{}", fmt::join(words, " ")), kCommandBytes);
}

}  // namespace waitline
