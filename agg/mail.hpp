// What aggregators tell each other. In each round of a step, every one sends one Mail to every one, itself included.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "agg/blame/window_mail.hpp"
#include "agg/collectives.hpp"
#include "agg/rank_state.hpp"

namespace waitline {

/// Aggregator 0's orders, which all carry out in the same step.
struct Orders {
  std::vector<Plan> plans;  // each opens a job, or changes its plan
  std::vector<JobKey> finished;
  std::vector<WindowOrder> windows;
  bool count_interactions = false;
  bool idle = false;  // no job runs, so the next step may wait
  bool stop = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(plans, finished, windows, count_interactions, idle, stop);
  }
};

struct MovedRank {
  std::unique_ptr<RankState> state;

  template <class Archive>
  void save(Archive& archive) const {
    archive(state->rank(), *state);
  }

  template <class Archive>
  void load(Archive& archive) {
    WorldRank rank{};
    archive(rank);
    state = std::make_unique<RankState>(rank);
    archive(*state);
  }
};

struct JobMail {
  std::vector<Copy> copies;  // only in a replay: live, the collectors send them
  std::vector<Site> sites;
  std::vector<Contribution> parts;
  std::vector<Contribution> wholes;
  std::vector<MovedRank> moved_ranks;
  std::vector<CollectiveEntry> moved_entries;
  std::optional<Ledger> ledger;
  std::optional<WindowMail> window;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(copies, sites, parts, wholes, moved_ranks, moved_entries, ledger, window);
  }
};

struct Mail {
  std::optional<Orders> orders;
  std::map<JobKey, JobMail> jobs;
  RefusedFrames refused;
  std::string aside;  // for share(), between steps

  template <class Archive>
  void serialize(Archive& archive) {
    archive(orders, jobs, refused, aside);
  }
};

/// One Mail for, or from, each aggregator.
using Post = std::vector<Mail>;

/// An aggregator's place among the others.
struct Seat {
  AggregatorRank rank{};
  std::uint32_t count = 1;
};

}  // namespace waitline
