// What aggregators tell each other. In each round of a step, every one sends one Mail to every one, itself included.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "agg/blame/window_mail.hpp"
#include "agg/matching/collectives.hpp"
#include "agg/matching/rank_state.hpp"
#include "core/health.hpp"

namespace waitline {

/// Asks for what the flight recorder has of a job.
struct RecordingOrder {
  JobKey job{};
  std::uint32_t number = 0;   // among the job's
  std::uint32_t finding = 0;  // 0 for a request

  template <class Archive>
  void serialize(Archive& archive) {
    archive(job, number, finding);
  }
};

/// Aggregator 0's orders, which all carry out in the same step.
struct Orders {
  std::vector<Plan> plans;  // each opens a job, or changes its plan
  std::vector<JobKey> finished;
  std::vector<WindowOrder> windows;
  std::vector<RecordingOrder> recordings;
  bool checkpoint = false;
  bool count_interactions = false;
  bool idle = false;  // no job runs, so the next step may wait
  bool stop = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(plans, finished, windows, recordings, checkpoint, count_interactions, idle, stop);
  }
};

struct MovedRank {
  std::unique_ptr<RankState> state;
};

/// One aggregator's share of a job, as a checkpoint gives it back.
struct SavedShard {
  std::vector<MovedRank> ranks;
  std::vector<CollectiveEntry> entries;
  Ledger ledger;
  RootCauses root_causes;
};

struct JobMail {
  std::vector<Copy> copies;  // only in a replay: live, the collectors send them
  std::vector<Site> sites;
  std::vector<Contribution> parts;
  std::vector<Contribution> wholes;
  std::vector<MovedRank> moved_ranks;
  std::vector<CollectiveEntry> moved_entries;
  std::optional<RootCauses> moved_root_causes;
  std::optional<Ledger> ledger;
  std::optional<WindowMail> window;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(copies, sites, parts, wholes, moved_ranks, moved_entries, moved_root_causes, ledger, window);
  }
};

struct Mail {
  std::optional<Orders> orders;
  std::map<JobKey, JobMail> jobs;
  RefusedFrames refused;
  ProcessUsage usage;
  std::string aside;  // for share(), between steps

  template <class Archive>
  void serialize(Archive& archive) {
    archive(orders, jobs, refused, usage, aside);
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
