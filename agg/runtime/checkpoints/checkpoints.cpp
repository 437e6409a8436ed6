#include "agg/runtime/checkpoints/checkpoints.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "agg/runtime/checkpoints/checkpoint_file.hpp"
#include "core/text.hpp"
#include "os/system.hpp"
#include "os/whole_file.hpp"

namespace waitline {
namespace {

namespace fs = std::filesystem;

constexpr Duration kBetweenCheckpoints = 1s;
/// Checkpoints get at most this part of the time.
constexpr int kTimePerCheckpoint = 10;

std::uint64_t generation_of(const fs::path& file) { return std::strtoull(file.filename().c_str(), nullptr, 10); }

}  // namespace

Checkpoints::Checkpoints(fs::path folder, Team& team, Aggregator& aggregator, Coordinator* coordinator)
    : folder_(std::move(folder)), team_(team), aggregator_(aggregator), coordinator_(coordinator) {
  take_folder();
}

/// Again before each checkpoint, since it may have been removed.
void Checkpoints::take_folder() {
  make_folder(folder_.parent_path(), kServiceFolderMode);
  make_folder(folder_, 0700);
  if (struct stat locked{};
      coordinator_ == nullptr || (fstat(lock_.get(), &locked) == 0 && locked.st_nlink > 0 &&
                                  fs::equivalent(folder_, "/proc/self/fd/" + std::to_string(lock_.get()))))
    return;
  lock_ = FileDescriptor(open(folder_.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    lock_ = FileDescriptor();
    throw std::runtime_error("other aggregators use " + printable(folder_.string()) +
                             "; give each set its own --state");
  }
}

fs::path Checkpoints::file_of(std::uint64_t generation, std::uint32_t rank) const {
  return folder_ / (std::to_string(generation) + "-" + std::to_string(rank));
}

std::set<std::uint64_t> Checkpoints::whole_generations() const {
  std::set<std::uint64_t> generations;
  for (const auto& entry : fs::directory_iterator(folder_)) {
    const fs::path& file = entry;
    if (file == file_of(generation_of(file), 0)) generations.insert(generation_of(file));
  }
  return generations;
}

bool Checkpoints::read_generation(std::uint64_t generation, std::vector<SavedPart>& parts) {
  bool whole = true;
  const auto read = [&](std::uint32_t rank) -> std::uint32_t {
    const fs::path file = file_of(generation, rank);
    try {
      CheckpointFile opened = open_checkpoint(read_file(file));
      parts.push_back(std::move(opened.part));
      return opened.aggregators;
    } catch (const NewerCheckpoint& error) {
      throw std::runtime_error("cannot use the checkpoint " + printable(file.string()) + ": " + error.what());
    } catch (const std::system_error& error) {
      // It may be whole, and only out of reach. Going on would overwrite it.
      if (error.code() != std::errc::no_such_file_or_directory) throw;
      spdlog::error("the checkpoint {} is missing", printable(file.string()));
    } catch (const std::runtime_error& error) {
      fs::rename(file, file.string() + ".damaged");
      spdlog::error("the checkpoint {0} is damaged: {1}; it is now {0}.damaged", printable(file.string()),
                    error.what());
    }
    whole = false;
    return 0;
  };
  const auto [own, count] = team_.seat();
  const auto writers = static_cast<std::uint32_t>(
      std::stoul(share(team_, std::to_string(coordinator_ != nullptr ? read(0) : 0)).front()));
  for (std::uint32_t rank = coordinator_ != nullptr ? count : raw(own); rank < writers; rank += count) read(rank);
  parts.resize((writers + count - 1) / count);
  return first_failure(team_, whole ? "" : "no").empty();
}

void Checkpoints::restore(JobTime now) {
  std::set<std::uint64_t> candidates = coordinator_ != nullptr ? whole_generations() : std::set<std::uint64_t>{};
  for (candidates.insert(0);; candidates.erase(std::prev(candidates.end()))) {
    const std::uint64_t generation = std::stoull(share(team_, std::to_string(*candidates.rbegin())).front());
    candidates.insert(generation);
    generation_ = std::max(generation_, generation);
    std::vector<SavedPart> parts;
    if (generation == 0) break;
    if (!read_generation(generation, parts)) continue;
    std::vector<SavedShards> shards;
    for (SavedPart& part : parts) {
      shards.push_back(std::move(part.shards));
    }
    if (coordinator_ != nullptr) {
      spdlog::info("going on from checkpoint {}, with {}", generation, counted(parts.front().jobs.size(), "job"));
      coordinator_->adopt(std::move(parts.front().jobs));
    }
    aggregator_.restore(std::move(shards), now, [&](Post out) { return team_.exchange(std::move(out)); });
    last_whole_ = generation;
    break;
  }
  aggregator_.note_kept(true);
}

bool Checkpoints::is_due() const {
  // The ending of the last job is written at once, since its collectors and its report wait for that.
  return coordinator_->any_running() || failing_ ? node_now() >= next_ : had_jobs_ || coordinator_->has_unkept_close();
}

std::string Checkpoints::write_own() {
  try {
    take_folder();
    const JobRecords none;
    const std::string part = store_part(coordinator_ != nullptr ? coordinator_->records() : none, aggregator_);
    replace_file(file_of(generation_, raw(team_.seat().rank)), seal_checkpoint(team_.seat().count, part),
                 Flush::kToDisk);
    return "";
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

void Checkpoints::write() {
  const NodeTime began = node_now();
  ++generation_;
  std::string failure = first_failure(team_, coordinator_ == nullptr ? write_own() : "");
  if (failure.empty()) failure = first_failure(team_, coordinator_ != nullptr ? write_own() : "");
  if (failure.empty()) {
    remove_all_but({std::exchange(last_whole_, generation_), generation_});
  } else {
    remove_all_but({last_whole_});
  }
  aggregator_.note_kept(failure.empty());
  next_ = began + std::max(kBetweenCheckpoints, kTimePerCheckpoint * (node_now() - began));
  if (coordinator_ != nullptr) tell_outcome(failure);
}

void Checkpoints::remove_all_but(const std::set<std::uint64_t>& generations) const {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder_, ignored)) {
    const fs::path& file = entry;
    // Where they share the folder, a later generation may be another's, who is ahead.
    const std::uint64_t generation = generation_of(file);
    const bool is_ours = file.stem().native().find_first_not_of("0123456789-") == std::string::npos &&
                         (!file.has_extension() || file.extension().native().starts_with(".part-"));
    if (is_ours && generation > 0 && generation <= generation_ && !generations.contains(generation))
      fs::remove(file, ignored);
  }
}

void Checkpoints::tell_outcome(const std::string& failure) {
  had_jobs_ = coordinator_->any_running();
  ++(failure.empty() ? coordinator_->health().checkpoints : coordinator_->health().failed_writes.checkpoints);
  if (std::exchange(failing_, !failure.empty()) == !failure.empty()) return;
  if (failing_) {
    spdlog::error("{}; the last checkpoint stays, and the analysis goes on without new ones", failure);
  } else {
    spdlog::info("checkpoints are written again");
  }
}

}  // namespace waitline
