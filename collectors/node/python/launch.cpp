#include "collectors/node/python/launch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>

#include "core/hash.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "os/proc_files.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostWords = 16;
constexpr std::size_t kCommandBytes = 80;
constexpr auto kSizes = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
constexpr auto kTorchNames = {
    "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE", "SLURM_JOB_ID",
    "SLURM_STEP_ID"};

}  // namespace

Launch::Launch(pid_t process)
    : process_(process),
      parent_(static_cast<pid_t>(number_after(read_short(fmt::format("/proc/{}/status", process)), "\nPPid:"))) {
  std::ifstream environment(fmt::format("/proc/{}/environ", process));
  for (std::string entry; std::getline(environment, entry, '\0');) {
    const std::size_t equals = entry.find('=');
    if (equals != std::string::npos) variables_.emplace(entry.substr(0, equals), entry.substr(equals + 1));
  }
  std::ifstream line(fmt::format("/proc/{}/cmdline", process));
  for (std::string word; words_.size() < kMostWords && std::getline(line, word, '\0');) words_.push_back(word);
}

std::string Launch::variable(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? "" : printable(found->second, 64);
}

std::int64_t Launch::number(const std::string& name) const { return number_after(variable(name), ""); }

std::optional<WorldRank> Launch::torch_rank() const {
  const std::int64_t rank = number("RANK");
  const bool fits = rank >= 0 && rank < number("WORLD_SIZE") && number("WORLD_SIZE") <= kMaxRanks;
  return fits && variables_.contains("TORCHELASTIC_RUN_ID") ? std::optional(static_cast<WorldRank>(rank))
                                                            : std::nullopt;
}

bool Launch::is_one_of_several() const {
  return std::ranges::any_of(kSizes, [&](const char* name) { return number(name) > 1; });
}

bool Launch::is_torchrun() const { return program() == "torchrun" || program().starts_with("torch.distributed."); }

std::uint64_t Launch::mark() const {
  std::uint64_t mark = combine(0, torch_rank() ? variable("RANK") : "");
  for (const char* name : kSizes) mark = combine(mark, variable(name));
  return mark;
}

std::string Launch::program() const {
  for (std::size_t index = 1; index < words_.size() && words_[index] != "-c"; ++index) {
    const bool is_value = words_[index - 1] == "-X" || words_[index - 1] == "-W";
    if (!words_[index].starts_with('-') && !is_value) return printable(base_name(words_[index]), 64);
  }
  return "python";
}

JobInfo Launch::job() const {
  JobInfo job{.key = JobKey{random_id()},
              .id = std::to_string(process_),
              .program = program(),
              .ranks = 1,
              .kind = JobKind::kPython};
  if (torch_rank()) {
    // All nodes must come to the same key, and a run that is repeated should not.
    std::uint64_t key = number("LOCAL_WORLD_SIZE") == number("WORLD_SIZE") ? parent_ : 0;
    for (const char* name : kTorchNames) key = combine(key, variable(name));
    job.key = JobKey{key};
    job.id = "torch-" + variable("MASTER_PORT");
    job.ranks = static_cast<std::uint32_t>(number("WORLD_SIZE"));
  }
  job.name = variable("SLURM_JOB_NAME");
  job.slurm = {variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID")};
  if (!job.slurm.job.empty()) job.id = job.slurm.job + "." + job.id;
  return job;
}

std::string Launch::command() const {
  std::vector<std::string> words = words_;
  if (!words.empty()) words.front() = std::string(base_name(words.front()));
  if (words.size() > 2 && words.front().ends_with("sh") && words[1] == "-c")
    words.erase(words.begin(), words.begin() + 2);
  return printable(fmt::format("{}", fmt::join(words, " ")), kCommandBytes);
}

}  // namespace waitline
