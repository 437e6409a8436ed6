// The checkpoints of a team of aggregators. Each writes a file of its own, GENERATION-RANK. Aggregator 0 writes last,
// so a generation counts once its file is there. The last two are kept.
#pragma once

#include <filesystem>
#include <set>

#include "agg/cluster/team.hpp"
#include "agg/runtime/checkpoints/state.hpp"
#include "os/file_descriptor.hpp"

namespace waitline {

/// All members call each method together, except is_due().
class Checkpoints {
 public:
  /// Throws if the folder cannot be made, or other aggregators use it. Only aggregator 0 has a coordinator.
  Checkpoints(std::filesystem::path folder, Team& team, Aggregator& aggregator, Coordinator* coordinator);

  /// Takes up the newest whole checkpoint, which any number of aggregators may have written.
  void restore(JobTime now);
  [[nodiscard]] bool is_due() const;
  /// After a step. A failure is told, and then collectors are not kept waiting for a checkpoint.
  void write();

 private:
  [[nodiscard]] std::filesystem::path file_of(std::uint64_t generation, std::uint32_t rank) const;
  [[nodiscard]] std::set<std::uint64_t> whole_generations() const;
  bool read_generation(std::uint64_t generation, std::vector<SavedPart>& parts);
  void take_folder();
  std::string write_own();
  void remove_all_but(const std::set<std::uint64_t>& generations) const;
  void tell_outcome(const std::string& failure);

  std::filesystem::path folder_;
  Team& team_;
  Aggregator& aggregator_;
  Coordinator* coordinator_;
  FileDescriptor lock_;
  std::uint64_t generation_ = 0;  // the last that was tried
  std::uint64_t last_whole_ = 0;
  NodeTime next_{};
  bool had_jobs_ = false;  // at the last checkpoint
  bool failing_ = false;
};

}  // namespace waitline
