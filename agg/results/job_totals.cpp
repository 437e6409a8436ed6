#include "agg/results/job_totals.hpp"

#include <algorithm>

namespace waitline {
namespace {

void note_losses(JobReport& report) {
  const Losses& losses = report.losses;
  for (const auto& [kind, count] : {std::pair(NoteKind::kSkippedEvents, losses.skipped),
                                    {NoteKind::kDroppedEvents, losses.dropped - losses.skipped},
                                    {NoteKind::kUnmatchedHalves, losses.unmatched},
                                    {NoteKind::kIncompleteCollectives, losses.incomplete}}) {
    if (count > 0) report.notes.push_back({.kind = kind, .count = count});
  }
}

void chart_own_losses(const Observation& observation, bool has_widened, std::uint32_t group, History& history) {
  for (const OwnLoss& loss : observation.own_losses) {
    if (loss.metric == Metric::kAheadOfGpu || (has_widened && loss.metric == Metric::kOmpIdle)) continue;
    const bool is_on_gpu = loss.metric == Metric::kWaitGpu || loss.metric == Metric::kWaitNccl;
    const bool is_idle =
        loss.metric == Metric::kOmpIdle || loss.metric == Metric::kWorkersIdle || loss.metric == Metric::kWorkersUnfed;
    const auto part = loss.metric == Metric::kBlocked           ? &HistoryCell::blocked
                      : loss.metric == Metric::kBlockedInIo     ? &HistoryCell::in_io
                      : loss.metric == Metric::kInFileCalls     ? &HistoryCell::in_io
                      : loss.metric == Metric::kInMpiFile       ? &HistoryCell::in_mpi_file
                      : loss.metric == Metric::kOffCpu          ? &HistoryCell::off_cpu
                      : loss.metric == Metric::kWaitDistributed ? &HistoryCell::waiting
                      : loss.metric == Metric::kNotSeen         ? &HistoryCell::not_seen
                      : is_on_gpu                               ? &HistoryCell::gpu_waiting
                      : is_idle                                 ? &HistoryCell::threads_idle
                                                                : &HistoryCell::threads_waiting;
    const Duration each =
        info(loss.metric).group == MetricGroup::kThreads ? loss.time / observation.threads : loss.time;
    const JobTime from = observation.observed - std::clamp<Duration>(each, 0ns, 1h);
    history.cover(from, observation.observed);
    history.add(group, from, observation.observed, part);
    if (loss.metric == Metric::kInFileCalls) history.add(group, from, observation.observed, &HistoryCell::blocked);
    if (part == &HistoryCell::waiting) history.add(group, from, observation.observed, &HistoryCell::communicating);
  }
}

}  // namespace

bool JobTotals::follow_team_size(const Observation& observation) {
  std::optional<RankStatus>& past = statuses_.at(raw(observation.rank));
  if (!past || observation.threads <= past->threads || observation.observed <= past->from) return false;
  const double least_kept =
      ratio(std::uint64_t{std::exchange(past->threads, observation.threads)}, observation.threads);
  Duration idle{};
  for (const OwnLoss& loss : observation.own_losses)
    idle += loss.metric == Metric::kOmpIdle ? loss.time / observation.threads : 0ns;
  // A command's team is idle only from the start of its own program on.
  const double kept = std::clamp(1 - ratio(idle, past->useful()), least_kept, 1.0);
  for (const Metric metric :
       {Metric::kBlocked, Metric::kBlockedInIo, Metric::kInFileCalls, Metric::kOffCpu, Metric::kNotSeen})
    by_rank_.scale(raw(observation.rank), metric, kept);

  const RankGroups groups(static_cast<std::uint32_t>(statuses_.size()));
  const std::uint32_t group = groups.of(observation.rank);
  // The chart does not tell a group's ranks apart, so the first stands for all.
  if (raw(observation.rank) == group * groups.size()) history_.scale_means(group, kept);
  history_.cover(past->from, observation.observed);
  history_.spread(group, past->from, observation.observed, &HistoryCell::threads_idle, idle);
  return true;
}

void JobTotals::add(const Ledger& ledger) {
  const RankGroups groups(static_cast<std::uint32_t>(statuses_.size()));
  for (const Edge& edge : ledger.edges)
    matrix_[groups.of(edge.from) * groups.count() + groups.of(edge.to)] += edge.traffic;
  history_.merge(ledger.history);
  for (const Observation& observation : ledger.observations)
    chart_own_losses(observation, follow_team_size(observation), groups.of(observation.rank), history_);
  ledger.by_rank.for_each([&](std::uint64_t rank, const MetricTimes& times) { by_rank_.add(rank, times); });
  ledger.statuses.for_each([&](std::uint64_t rank, const RankStatus& status) {
    std::optional<RankStatus>& known = statuses_.at(rank);
    if (!known) ++ranks_seen_;
    // A collector that starts anew may not know the team at once.
    const std::uint32_t threads = std::max(status.threads, known ? known->threads : 1);
    if (!known || status.observed >= known->observed) known = status;
    known->threads = threads;
  });
  analysed_ += ledger.analysed;
  traffic_ += ledger.matched;
  losses_ += ledger.losses;
}

void JobTotals::chart_spans(History& history) const {
  const RankGroups groups(static_cast<std::uint32_t>(statuses_.size()));
  for (std::uint32_t rank = 0; rank < statuses_.size(); ++rank) {
    const std::optional<RankStatus>& status = statuses_[rank];
    if (!status) continue;
    history.cover(status->from, status->until);
    history.add(groups.of(WorldRank{rank}), status->from, status->until, &HistoryCell::known);
  }
}

bool JobTotals::lost_events() const {
  return losses_ != Losses{} ||
         std::ranges::any_of(statuses_, [](const auto& status) { return status && status->dropped > 0; });
}

std::optional<Efficiency> JobTotals::efficiency(std::vector<WorldRank>& left_out) const {
  const JobTime newest = newest_of(statuses_);
  double sum = 0;
  double count = 0;
  Duration most{};
  Duration elapsed{};
  for (std::uint32_t rank = 0; rank < statuses_.size(); ++rank) {
    const std::optional<RankStatus>& status = statuses_[rank];
    if (!status) continue;
    if (!status->ended && !status->finalized && status->observed < newest - kStaleStatus) {
      left_out.push_back(WorldRank{rank});
      continue;
    }
    sum += seconds(status->useful());
    ++count;
    most = std::max(most, status->useful());
    elapsed = std::max(elapsed, status->span());
  }
  if (most <= 0ns) return std::nullopt;
  return Efficiency{sum / count / seconds(most), seconds(most) / seconds(elapsed)};
}

void JobTotals::describe(JobReport& report, bool ended) const {
  report.analysed = analysed_;
  report.totals = by_rank_.sum();
  report.traffic = traffic_;
  report.losses = losses_;
  report.losses.dropped += losses_.skipped;
  report.ranks.reserve(statuses_.size());
  JobTime first = JobTime::max();
  JobTime last = JobTime::min();
  std::vector<WorldRank> unfinalized;
  std::vector<WorldRank> lost;
  for (std::uint32_t rank = 0; rank < statuses_.size(); ++rank) {
    RankReport& entry = report.ranks.emplace_back();
    by_rank_.give(rank, entry.metrics);
    const std::optional<RankStatus>& status = statuses_[rank];
    if (!status) continue;
    std::tie(entry.seen, entry.span, entry.useful) = std::tuple(true, status->span(), status->useful());
    std::tie(entry.threads, entry.read, entry.written, entry.peak_memory) =
        std::tie(status->threads, status->read, status->written, status->peak_memory);
    report.losses.dropped += status->dropped;
    first = std::min(first, status->began);
    last = std::max(last, status->until);
    if (!status->finalized) (status->ended ? unfinalized : lost).push_back(WorldRank{rank});
  }
  if (ranks_seen_ > 0) {
    report.began = first;
    report.elapsed = last - first;
  }
  std::vector<WorldRank> left_out;
  report.efficiency = efficiency(left_out);

  if (ended) report.state = unfinalized.empty() && ranks_seen_ > 0 ? JobState::kFinished : JobState::kAborted;
  if (ended && !unfinalized.empty())
    report.notes.push_back({report.job.kind == JobKind::kProgram  ? NoteKind::kNoExit
                            : report.job.kind == JobKind::kPython ? NoteKind::kPythonFailed
                                                                  : NoteKind::kNoFinalize,
                            unfinalized});
  if (ended && !lost.empty()) {
    if (unfinalized.empty()) report.state = JobState::kLost;
    report.notes.push_back({NoteKind::kLostFromSight, lost});
  }
  if (!left_out.empty()) report.notes.push_back({NoteKind::kStaleRanks, left_out});

  note_losses(report);
}

}  // namespace waitline
