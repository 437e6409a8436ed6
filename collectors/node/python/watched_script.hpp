// A Python job without MPI on this node: the scripts of one command as a single rank, or some ranks of torchrun.
#pragma once

#include <list>

#include "collectors/node/python/python_sampler.hpp"
#include "collectors/node/source.hpp"

namespace waitline {

class WatchedScript final : public Source {
 public:
  WatchedScript(Feed& feed, const TickMaps& clocks, UserFiles files) : Source(feed, clocks), namer_(files) {}

  /// Without a rank, it is a further script. A rank's own children have its number, and are sampled with it.
  void add(pid_t process, std::optional<WorldRank> rank);
  [[nodiscard]] bool samples(pid_t process) const override;
  [[nodiscard]] bool samples_as_worker(pid_t process) const override;
  /// It has become another job. If that leaves nothing, this one ends.
  void give_up(pid_t process);
  /// Until one of these two, a script that ends may be followed by another.
  void release() override { released_ = true; }
  void end(bool has_succeeded);
  void note_success(pid_t process) override;
  [[nodiscard]] bool is_over_for(WorldRank rank) const override { return known_ranks_.contains(rank) && !running(); }
  [[nodiscard]] bool is_open() const { return !released_; }

  bool drain(NodeTime now) override;
  [[nodiscard]] bool is_due(NodeTime now) const override;
  [[nodiscard]] bool running() const override;
  [[nodiscard]] std::size_t rings() const override { return ranks_.size(); }

 private:
  struct Rank {
    Rank(WorldRank number, pid_t id, PythonSampler::Subject subject, SiteNamer& namer);

    pid_t process;
    PythonSampler sampler;
    Run run;  // that is being filled
    RankStatus status;
    NodeTime began;
    NodeTime alive;
    SiteId waits_in = kNoSite;
    bool has_succeeded = false;
    bool was_gone = false;  // at its last run
    NodeTime steady_since;  // it has neither entered nor left a wait
  };

  static void take(Rank& rank, const PythonRound& round);
  Run close_run(Rank& rank, NodeTime now);

  SiteNamer namer_;
  std::list<Rank> ranks_;
  std::set<WorldRank> known_ranks_;
  bool is_of_torchrun_ = false;
  bool released_ = false;
  bool has_failed_ = false;
};

}  // namespace waitline
