// Who a job is, and what one collector says of its share of it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/course.hpp"
#include "core/job_kind.hpp"
#include "core/member.hpp"
#include "core/note.hpp"
#include "core/plan.hpp"
#include "core/time.hpp"

namespace waitline {

/// Empty outside Slurm.
struct SlurmIds {
  std::string job;
  std::string step;        // empty under mpirun
  std::string array_task;  // as in "4711_3"
  std::uint32_t restarts = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(job, step, array_task, restarts);
  }
};

struct JobInfo {
  JobKey key{};
  std::string id;
  std::string program;
  std::string user;
  std::uint32_t ranks = 0;
  std::string name;  // the batch system's
  SlurmIds slurm;
  JobKind kind = JobKind::kMpi;

  /// Its users think of it as one program or command, not as ranks.
  [[nodiscard]] bool is_single() const { return has_only_samples(kind) && ranks == 1; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(key, id, program, user, ranks, name, slurm, kind);
  }
};

/// A collector sends this to aggregator 0 when something in it changes, and once a second as a sign of life.
struct Announcement {
  JobInfo job;
  SourceId source{};
  std::string node;
  std::vector<WorldRank> ranks;
  PlanStamp known_plan;
  std::optional<Duration> clock_uncertainty;  // unknown in an archive
  bool closed = false;                        // its ranks have ended, and all their events are acknowledged
  std::vector<Note> notes;
  std::string sampling_problem;  // why its ranks' stacks cannot be sampled, if so
  std::uint64_t post = 0;        // a collector's successor on its node has the same, and no other collector there
  std::vector<Member> members;
  Course course;
  double cost = 0;  // of reading all its calls now, as a share of its CPU time on this node
};

struct Acknowledgement {
  JobKey job{};
  PlanStamp stamp;
  std::uint64_t number = 0;  // this batch and all before it are applied
  std::uint64_t kept = 0;    // these need never be sent again: a checkpoint holds them, or none is written
};

}  // namespace waitline
