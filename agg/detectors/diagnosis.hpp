// From evidence to causes. Detectors keep no state, so the same evidence always gives the same answer.
#pragma once

#include <functional>

#include "agg/evidence/evidence.hpp"
#include "agg/evidence/open_calls.hpp"
#include "agg/savings/mend.hpp"
#include "agg/series/job_profile.hpp"
#include "agg/series/notebook_log.hpp"

namespace waitline {

struct Diagnosis {
  Reason reason = Reason::kMoreWork;
  Bottleneck waits;
  bool is_sampled = false;            // else its reason is a guess, and its parts are call paths
  std::vector<std::uint32_t> losses;  // indices into the evidence's. No other diagnosis has them
  double time = 0;
  Mend mend;
};

/// The causes of lost time, the costliest first.
std::vector<Diagnosis> diagnose(const Evidence& evidence);

/// Where all ranks stand at one moment.
struct HangEvidence {
  const OpenCalls& calls;
  const Statuses& statuses;
  const RankProfiles& profiles;
  const SiteTable& sites;
  JobTime now{};
  JobTime job_start{};
  Duration stall_after{};
  bool has_calls = true;     // or else only samples show the waits
  bool lost_events = false;  // then a half that was sent may be unknown
};

/// The hang that holds now, if there is one. It has no number yet.
std::optional<Finding> diagnose(const HangEvidence& evidence);

/// What is known of one rank's use of the machine.
struct GaugeEvidence {
  WorldRank rank = kNoRank;  // none in a job of one rank
  JobTime now{};
  const RankGauges& gauges;
  const NotebookLog* notebook = nullptr;  // null unless the rank runs cells
};

/// The findings that hold for that rank now. They have no numbers yet.
std::vector<Finding> diagnose(const GaugeEvidence& evidence);

/// What the collectors have told of the whole run so far.
struct CourseEvidence {
  /// A finding's facts about a rank and its node's memory.
  [[nodiscard]] ResourceUse use_of(WorldRank rank, SiteId site) const {
    const CodePlace place = sites.users_place_of(site);
    return {.amount = static_cast<double>(memory_at(rank).used),
            .available = static_cast<double>(memory_at(rank).limit),
            .place = {place.function, place.file, 0, place.line},
            .rank = has_ranks ? rank : kNoRank,
            .is_of_job = true,
            .node = node_of(rank)};
  }

  const Course& course;
  const Statuses& statuses;
  const SiteTable& sites;
  const JobProfile& profile;
  JobTime now{};
  bool has_ranks = true;
  std::function<std::string(WorldRank)> node_of;
  std::function<NodeMemory(WorldRank)> memory_at;
};

/// The findings that hold now. They have no numbers yet.
std::vector<Finding> diagnose(const CourseEvidence& evidence, JobTime job_start);

}  // namespace waitline
