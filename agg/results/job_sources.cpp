#include "agg/results/job_sources.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace waitline {
namespace {

/// Three missed announcements.
constexpr Duration kSilentAfter = 3s;
constexpr std::size_t kSilentNodesNamed = 3;

}  // namespace

std::vector<WorldRank> JobSources::take_over(const Announcement& announcement) {
  std::vector<WorldRank> ranks;
  std::erase_if(sources_, [&](const auto& entry) {
    const NodeReport& node = entry.second.node;
    if (node.name != announcement.node ||
        std::ranges::find_first_of(node.ranks, announcement.ranks) == node.ranks.end())
      return false;
    ranks = node.ranks;
    return true;
  });
  return ranks;
}

void JobSources::resume(JobTime now) {
  for (auto& [id, source] : sources_) source.heard = now;
}

bool JobSources::hear(const Announcement& announcement, JobTime now) {
  if (sources_.size() == kMaxSourcesPerJob && !sources_.contains(announcement.source)) return false;
  const std::vector<WorldRank> earlier =
      sources_.contains(announcement.source) ? sources_.at(announcement.source).node.ranks : take_over(announcement);
  Source& source = sources_[announcement.source];
  unkept_close_ = unkept_close_ || (announcement.closed && !source.closed);
  if (!source.closed || !announcement.closed) source.heard = now;
  source.closed = announcement.closed;
  source.node.name = announcement.node;
  source.node.ranks.clear();
  std::ranges::set_union(earlier, announcement.ranks, std::back_inserter(source.node.ranks));
  source.node.clock_uncertainty = announcement.clock_uncertainty;
  source.node.sampling_problem = announcement.sampling_problem;
  source.post = announcement.post;
  source.members = announcement.members;
  source.course = announcement.course;
  source.cost = announcement.cost;
  // Where a note's figures have changed, it takes the place of the earlier one.
  for (const Note& note : std::exchange(source.notes, announcement.notes)) {
    if (std::ranges::count(announcement.notes, note) == 0) notes_.erase(note);
  }
  for (const Note& note : announcement.notes) {
    if (notes_.size() < kMaxNotes) notes_.insert(note);
  }
  return true;
}

void JobSources::close_superseded(const RollCall& roll_call) {
  for (auto& [id, source] : sources_) {
    if (!source.closed && roll_call.answered_since(source.node.name, source.post, source.heard) > kSilentAfter)
      source.closed = unkept_close_ = true;
  }
}

bool JobSources::all_closed() const {
  return std::ranges::all_of(sources_, [](const auto& entry) { return entry.second.closed; });
}

Duration JobSources::silence(JobTime now) const {
  const bool closed = all_closed();
  Duration shortest = Duration::max();
  for (const auto& [id, source] : sources_) {
    if (closed || !source.closed) shortest = std::min(shortest, now - source.heard);
  }
  return shortest;
}

Duration JobSources::clock_error() const {
  std::array<Duration, 2> largest{};
  for (const auto& [id, source] : sources_) {
    largest[1] = std::max(largest[1], source.node.clock_uncertainty.value_or(0ns));
    if (largest[1] > largest[0]) std::swap(largest[0], largest[1]);
  }
  return sources_.size() > 1 ? largest[0] + largest[1] : 0ns;
}

double JobSources::cost() const {
  double highest = 0;
  for (const auto& [id, source] : sources_) highest = source.closed ? highest : std::max(highest, source.cost);
  return highest;
}

const JobSources::Source* JobSources::source_of(WorldRank rank) const {
  for (const auto& [id, source] : sources_) {
    if (std::ranges::binary_search(source.node.ranks, rank)) return &source;
  }
  return nullptr;
}

std::string JobSources::sampling_problem(WorldRank rank) const {
  const Source* source = source_of(rank);
  return source != nullptr ? source->node.sampling_problem : "";
}

std::string JobSources::node_of(WorldRank rank) const {
  const Source* source = source_of(rank);
  return source != nullptr && sources_.size() > 1 ? source->node.name : "";
}

NodeMemory JobSources::memory_at(WorldRank rank) const {
  const Source* source = source_of(rank);
  return source != nullptr ? source->course.memory : NodeMemory{};
}

Course JobSources::course() const {
  Course all;
  double soonest = std::numeric_limits<double>::infinity();
  for (const auto& [id, source] : sources_) {
    const Course& own = source.course;
    if (own.steps.count() >= all.steps.count()) all.steps = own.steps;
    const std::uint64_t used = std::max(all.memory.used, own.memory.used);
    // A job may end before its memory is first read.
    if (own.memory.peak > all.memory.peak || (all.memory.peak == 0 && own.allocation.cores > 0))
      std::tie(all.memory, all.allocation) = std::pair(own.memory, own.allocation);
    all.memory.used = used;
    all.peak_cores = std::max(all.peak_cores, own.peak_cores);
    all.gpus += own.gpus;
    if (own.death && (!all.death || own.death->precedes(*all.death))) all.death = own.death;
    if (!own.growth) continue;
    const double left = static_cast<double>(own.memory.room()) / own.growth->node_rate;
    if (left < soonest) std::tie(soonest, all.growth) = std::pair(left, own.growth);
  }
  return all;
}

void JobSources::describe(JobReport& report, JobTime now, bool ended) const {
  report.notes.insert(report.notes.end(), notes_.begin(), notes_.end());
  report.course = course();
  std::size_t silent = 0;
  for (const auto& [id, source] : sources_) {
    if (source.node.name.empty()) continue;
    report.members.insert(report.members.end(), source.members.begin(), source.members.end());
    report.course.files.insert(report.course.files.end(), source.course.files.begin(), source.course.files.end());
    NodeReport& node = report.nodes.emplace_back(source.node);
    node.memory = source.course.memory;
    node.allocated_cores = source.course.allocation.cores;
    if (source.closed || (!ended && now - source.heard < kSilentAfter)) continue;
    node.silent_for = now - source.heard;
    if (++silent > kSilentNodesNamed) continue;
    report.notes.push_back({NoteKind::kSilentCollector, node.ranks, 0, node.silent_for, node.name});
  }
  if (silent > kSilentNodesNamed)
    report.notes.push_back({.kind = NoteKind::kMoreSilentCollectors, .count = silent - kSilentNodesNamed});

  keep_weightiest(report.members);
  keep_costliest(report.course.files);
  std::ranges::sort(report.nodes, {}, &NodeReport::ranks);
}

}  // namespace waitline
