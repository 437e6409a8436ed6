// One command, or one task of a launcher, with all that it starts. To the aggregators, it is a rank.
#pragma once

#include "collectors/node/kernel/family_meter.hpp"
#include "collectors/node/placement_watch.hpp"
#include "collectors/node/tree/roster.hpp"
#include "collectors/node/watched_rank.hpp"

namespace waitline {

class WatchedTask {
 public:
  WatchedTask(WorldRank rank, pid_t process, FamilySampler::Subject subject, SiteNamer& namer, Duration period);

  /// Takes the last look in, and makes another unless it has ended.
  void look(NodeTime now, bool is_last);
  /// The ring of an OpenMP program among its processes. Only one at a time has its team analysed.
  void add_team(ring::Reader ring, pid_t process, Tenure tenure);
  /// What it has gathered since the last call.
  Run close_run(NodeTime now, const TickMaps& clocks);

  [[nodiscard]] Family& family() { return sampler_.family; }
  [[nodiscard]] const FamilySampler& sampler() const { return sampler_; }
  void set_siblings(FamilySampler::Siblings siblings) { sampler_.siblings = std::move(siblings); }
  /// That of the sampler which stands for the task.
  GpuLog& gpu() { return team_ && !team_runs_python_ ? team_->gpu() : gpu_; }
  [[nodiscard]] bool has_team() const { return team_.has_value(); }
  [[nodiscard]] std::vector<Member> members() const { return roster_.members(); }

  [[nodiscard]] WorldRank rank() const { return run_.rank; }
  [[nodiscard]] const RankMemory& memory() const { return memory_; }
  [[nodiscard]] Duration cpu_time() const { return meter_.own.cpu + meter_.workers.cpu; }
  void append_files(std::vector<FileUse>& all) const;
  /// Once its first process has ended: that one, or the descendant whose death it has followed.
  [[nodiscard]] std::pair<Death, std::optional<int>> death(std::optional<int> root_status, NodeTime now) const;

  /// What tells whether it is a job worth showing, or only the start of another.
  struct Doings {
    Duration own{};         // in which it did something else than wait for a job that it has started
    Duration in_python{};   // a part of that
    Duration before_mpi{};  // of CPU time, in processes that have loaded MPI
    bool has_launcher = false;
    bool has_mpi = false;
    std::string program;  // that its first process runs now
    std::string script;   // the first that it ran
  };
  Doings doings;
  std::map<pid_t, TorchGroup> torch_ranks;  // the processes that have turned out to be ranks of their own
  std::set<Note> notes;
  std::string sampling_problem;
  Duration cpu_counted{};
  Duration cpu_missing{};

 private:
  void take(const Round& round);
  void note_doings(const Round& round);
  void note_torch_groups(const Round& round);
  void follow_memory(const Round& round);
  void close_books(const Round& round);
  void take_team(Run& run, const TickMaps& clocks);

  SiteNamer& namer_;
  GpuLog gpu_;
  FamilySampler sampler_;
  Roster roster_;
  FamilyMeter meter_;
  RankMemory memory_;
  NodeTime next_keeper_search_{};
  std::map<pid_t, SiteId> last_places_;  // of the first thread of each process
  std::optional<WatchedRank> team_;
  PlacementWatch team_placement_;
  bool team_runs_python_ = false;
  Duration before_team_{};  // for which its program had run
  Duration main_alone_{};   // since the last run, the time in which only the main thread ran
  Duration looked_{};
  RankStatus team_status_;
  SerialStart serial_start_;
  Run run_;  // that is being filled
  RankStatus status_;
  NodeTime began_;
  NodeTime alive_;
  std::optional<Standstill> standstill_;
  std::vector<Position> groups_;  // of PyTorch's ranks
  SiteId waits_in_ = kNoSite;
  NodeTime steady_since_;  // it has neither entered nor left a wait
  Duration last_count_{};
  NodeTime counts_from_{};
  Duration cpu_sampled_{};
  Duration computing_{};
  Duration not_seen_{};
  std::uint64_t rounds_ = 0;
};

}  // namespace waitline
