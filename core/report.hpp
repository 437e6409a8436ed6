// The results of the analysis, as every exporter sees them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/finding.hpp"
#include "core/gauge.hpp"
#include "core/job_info.hpp"
#include "core/kernel.hpp"
#include "core/metric.hpp"
#include "core/overview.hpp"
#include "core/profile.hpp"
#include "core/site.hpp"

namespace waitline {

/// 0 where there is no whole.
constexpr double ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

constexpr double ratio(TimeSum part, TimeSum whole) { return whole > 0ns ? seconds(part) / seconds(whole) : 0; }

enum class JobState : std::uint8_t { kRunning, kFinished, kAborted, kLost };

constexpr std::string_view name_of(JobState state) {
  return std::to_array<std::string_view>({"running", "finished", "aborted", "lost"}).at(raw(state));
}

struct Traffic {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;

  bool operator==(const Traffic&) const = default;

  Traffic& operator+=(const Traffic& other) {
    messages += other.messages;
    bytes += other.bytes;
    return *this;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(messages, bytes);
  }
};

/// Every way in which a job's data can be lost.
struct Losses {
  std::uint64_t dropped = 0;     // events that found their ring full, or were corrupt
  std::uint64_t unmatched = 0;   // message halves whose partner never came
  std::uint64_t incomplete = 0;  // entries into a collective of which some member's entry never came

  std::uint64_t skipped = 0;  // events that went with a collector or aggregator, before a checkpoint held them

  bool operator==(const Losses&) const = default;

  Losses& operator+=(const Losses& other) {
    dropped += other.dropped;
    unmatched += other.unmatched;
    incomplete += other.incomplete;
    skipped += other.skipped;
    return *this;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(dropped, unmatched, incomplete, skipped);
  }
};

struct SiteTotals {
  std::uint64_t calls = 0;
  TimeSum time{};
  Traffic sent;
  std::uint64_t sent_to = 0;  // a bit for each of the RankGroups
  MetricTimes metrics;

  bool operator==(const SiteTotals&) const = default;

  SiteTotals& operator+=(const SiteTotals& other) {
    calls += other.calls;
    time += other.time;
    sent += other.sent;
    sent_to |= other.sent_to;
    metrics += other.metrics;
    return *this;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(calls, time, sent, sent_to, metrics);
  }
};

struct SiteReport {
  Site site;
  SiteTotals totals;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(site, totals);
  }
};

struct RankReport {
  bool seen = false;
  Duration span{};  // from the return of Init to the entry of Finalize, or to now
  Duration useful{};
  MetricTimes metrics;
  std::uint32_t threads = 1;
  std::uint64_t read = 0;
  std::uint64_t written = 0;
  Duration open_waiting{};  // in a call that has not returned, and so in no metric
  std::uint64_t peak_memory = 0;
  Duration open_in_finalize{};

  /// It lies after its span. A rank that has run out of work still holds its core.
  [[nodiscard]] TimeSum waiting_at_end() const { return metrics[Metric::kFinalizeWait] + open_in_finalize; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(seen, span, useful, metrics, threads, read, written, open_waiting, peak_memory, open_in_finalize);
  }
};

struct Efficiency {
  double load_balance = 0;
  double communication = 0;

  [[nodiscard]] double parallel() const { return load_balance * communication; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(load_balance, communication);
  }
};

struct NodeReport {
  std::string name;
  std::vector<WorldRank> ranks;
  std::optional<Duration> clock_uncertainty;  // unknown in an archive
  Duration silent_for{};                      // zero while its collector reports
  std::string sampling_problem;
  NodeMemory memory;
  std::uint32_t allocated_cores = 0;  // none outside Slurm

  template <class Archive>
  void serialize(Archive& archive) {
    archive(name, ranks, clock_uncertainty, silent_for, sampling_problem, memory, allocated_cores);
  }
};

struct PartitionReport {
  std::uint32_t aggregators = 1;
  std::uint32_t epoch = 0;
  Owners owners;
  double cross_share = 0;  // of the last second's messages
  double balance = 1;      // the busiest aggregator's events over the mean, in the last second
  std::uint64_t moved_ranks = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(aggregators, epoch, owners, cross_share, balance, moved_ranks);
  }
};

/// The last finished run that was like this one.
struct EarlierRun {
  std::string id;
  std::int64_t started_at = 0;  // seconds since 1970
  Duration elapsed{};
  std::optional<double> efficiency;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(id, started_at, elapsed, efficiency);
  }
};

struct JobReport {
  JobInfo job;
  JobState state = JobState::kRunning;
  JobTime began{};  // live, it is the time of day
  Duration elapsed{};
  std::uint64_t analysed = 0;
  double analysed_share = 1;  // of its time; in the rest, its calls were not read
  Losses losses;
  Traffic traffic;
  MetricTimes totals;
  std::optional<Efficiency> efficiency;
  std::vector<RankReport> ranks;
  std::map<SiteId, SiteReport> sites;
  std::vector<NodeReport> nodes;
  PartitionReport partition;
  std::vector<Note> notes;
  std::vector<Finding> findings;        // the most pressing first
  std::vector<Finding> minor_findings;  // of a job that has ended with no others
  std::vector<Traffic> matrix;          // sent, by group of the sender and then of the receiver
  HistoryReport history;
  std::optional<KernelReport> kernel;
  std::map<WorldRank, RankGauges> gauges;
  std::vector<ProfileEntry> profile;  // by own time
  TimeAxis profile_axis;
  std::vector<OwnLine> own_lines;  // by time
  std::vector<Member> members;
  Course course;
  std::optional<EarlierRun> earlier;
  Series memory;                                // of the fullest node
  std::uint64_t command = 0;                    // a hash of its words, where `waitline run` has started it
  std::vector<DebugPackage> debug_packages;     // only where the report is made on the job's own node
  std::vector<SiteId> shared_stretches;         // sorted; samples say which functions they consist of
  std::map<SiteId, SiteTotals> from_stretches;  // what the call tree shows in their place

  [[nodiscard]] std::vector<WorldRank> unseen_ranks() const {
    std::vector<WorldRank> unseen;
    for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
      if (!ranks[rank].seen) unseen.push_back(WorldRank{rank});
    }
    return unseen;
  }

  /// The series of a job's first rank that has gauges, such as a kernel.
  [[nodiscard]] const Series& gauge(GaugeKind what) const {
    static const Series none;
    return gauges.empty() ? none : gauges.begin()->second[what];
  }

  [[nodiscard]] std::size_t ranks_seen() const { return ranks.size() - unseen_ranks().size(); }

  /// An archive's clock has no date, and its nodes no alignment of Waitline's.
  [[nodiscard]] bool is_of_archive() const {
    return std::ranges::none_of(nodes, [](const NodeReport& node) { return node.clock_uncertainty.has_value(); });
  }

  [[nodiscard]] bool is_complete() const { return notes.empty(); }

  /// For a job that goes on where the watching has ended.
  void show_as_running() {
    state = JobState::kRunning;
    std::erase_if(notes, [](const Note& note) {
      return note.kind == NoteKind::kNoFinalize || note.kind == NoteKind::kNoExit ||
             note.kind == NoteKind::kPythonFailed || note.kind == NoteKind::kLostFromSight;
    });
  }

  template <class Value>
  [[nodiscard]] auto over_ranks(Value RankReport::* field) const {
    std::conditional_t<std::is_same_v<Value, Duration>, TimeSum, Value> sum{};
    for (const RankReport& rank : ranks) sum += rank.*field;
    return sum;
  }

  /// Those of its allocation there, or else one for each of its ranks' threads.
  [[nodiscard]] std::uint64_t cores_on(const NodeReport& node) const {
    std::uint64_t threads = 0;
    for (const WorldRank rank : node.ranks) threads += raw(rank) < ranks.size() ? ranks[raw(rank)].threads : 1;
    return node.allocated_cores > 0 ? node.allocated_cores : threads;
  }

  /// All ranks' time from Init until the last one enters Finalize.
  [[nodiscard]] TimeSum rank_time() const {
    TimeSum sum{};
    for (const RankReport& rank : ranks) sum += rank.span + rank.waiting_at_end();
    return sum;
  }

  /// The part of that which they have waited for each other, in calls that have returned.
  [[nodiscard]] TimeSum waiting() const { return totals.waiting() + totals[Metric::kFinalizeWait]; }

  /// The name of the function that called this site, or nothing.
  [[nodiscard]] std::string_view caller_of(const Site& site) const {
    const auto parent = sites.find(site.parent);
    return parent == sites.end() ? std::string_view{} : parent->second.site.name;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(job, state, began, elapsed, analysed, analysed_share, losses, traffic, totals, efficiency, ranks, sites,
            nodes, partition, notes, findings, minor_findings, matrix, history, kernel, gauges, profile, profile_axis,
            own_lines, members, course, earlier, memory, command, debug_packages, shared_stretches, from_stretches);
  }
};

}  // namespace waitline
