// The collectors that feed one job, and whether more is to come from them.
#pragma once

#include <map>
#include <set>
#include <string>

#include "agg/results/roll_call.hpp"
#include "core/report.hpp"

namespace waitline {

class JobSources {
 public:
  /// Returns false for a new source beyond the limit.
  bool hear(const Announcement& announcement, JobTime now);

  /// A collector that answers, but says nothing of the job, has not found it: nothing more will come from there.
  void close_superseded(const RollCall& roll_call);

  [[nodiscard]] bool knows(SourceId source) const { return sources_.contains(source); }
  [[nodiscard]] bool all_closed() const;
  /// The time since any source that is still open, or else any at all, was last heard.
  [[nodiscard]] Duration silence(JobTime now) const;
  /// By how much a wait between two nodes can be off.
  [[nodiscard]] Duration clock_error() const;
  /// That of reading all calls, on the node where it is highest.
  [[nodiscard]] double cost() const;
  [[nodiscard]] std::string sampling_problem(WorldRank rank) const;
  /// Of the whole job, but without its files.
  [[nodiscard]] Course course() const;
  /// Empty if the job has only one.
  [[nodiscard]] std::string node_of(WorldRank rank) const;
  /// That of the rank's node.
  [[nodiscard]] NodeMemory memory_at(WorldRank rank) const;
  void describe(JobReport& report, JobTime now, bool ended) const;

  /// Whether a source has closed since the last note_kept().
  [[nodiscard]] bool has_unkept_close() const { return unkept_close_; }
  void note_kept() { unkept_close_ = false; }
  /// The time for which the aggregators were down is no silence of the collectors'.
  void resume(JobTime now);

 private:
  friend struct StateMap;

  struct Source {
    NodeReport node;
    JobTime heard{};
    bool closed = false;
    std::uint64_t post = 0;
    std::vector<Note> notes;
    std::vector<Member> members;
    Course course;
    double cost = 0;
  };

  [[nodiscard]] const Source* source_of(WorldRank rank) const;
  /// A collector that restarts is a new source, with some or all of the ranks of the old one.
  std::vector<WorldRank> take_over(const Announcement& announcement);

  std::map<SourceId, Source> sources_;
  std::set<Note> notes_;
  bool unkept_close_ = false;
};

}  // namespace waitline
