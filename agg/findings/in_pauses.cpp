// What the findings lose while no calls are read.
#include "agg/findings/findings.hpp"

namespace waitline {
namespace {

/// A finding's losses in this time stand for those in a pause. It lies within any stretch.
constexpr Duration kBeforePause = 3500ms;

double queued_time_of(const std::vector<WorldRank>& ranks, const Statuses& statuses) {
  double queued = 0;
  for (const WorldRank rank : ranks) queued += nanoseconds(statuses.at(raw(rank)).value_or(RankStatus{}).queued);
  return queued;
}

double loss_in_pause(Tracked& one, Duration time, const Statuses& statuses) {
  const double lost = one.rate_in_pause * nanoseconds(time);
  if (one.finding.reason != Reason::kOffCpu) return lost;
  // On a full node, the reading itself may have kept them off the CPU. That time is measured in a pause too.
  const Bottleneck& waits = one.finding.waits();
  const auto waiters = static_cast<double>(std::max<std::size_t>(waits.waiting.size(), 1));
  const double queued =
      std::clamp(queued_time_of(waits.causing, statuses) - one.queued_until_pause, 0.0, lost / waiters);
  one.queued_until_pause += queued;
  return queued * waiters;
}

}  // namespace

void Findings::bridge(const Situation& situation, const Pass& pass) {
  const Pause& pause = situation.pause;
  const JobTime end = std::min(pass.now, pause.until);
  if (end <= std::max(pause.from, bridged_)) return;
  const Interval first = pass.grid.of(pause.from - kBeforePause);
  for (Tracked& one : tracker_.tracked) {
    if (!one.counts_losses() || (bridged_ > pause.from && pass.now > pause.from + kRecent - kBeforePause)) continue;
    double lost = 0;
    for (const Loss& loss : recent_.losses.between(first, kLastInterval)) {
      const bool is_of_calls = loss.is_mpi_wait() || loss.kind == LossKind::kTinyMessages;
      lost += is_of_calls && loss.finding == one.finding.id ? loss.time : 0;
    }
    one.rate_in_pause = lost / nanoseconds(pause.from - std::max(Grid::start(first), pass.job_start));
    if (bridged_ <= pause.from)
      one.queued_until_pause = queued_time_of(one.finding.waits().causing, situation.statuses);
  }
  for (JobTime from = std::max(bridged_, pause.from); from < end; from = bridged_) {
    const Interval interval = pass.grid.of(from);
    bridged_ = std::min(end, pass.grid.last_moment(interval) + 1ns);
    for (Tracked& one : tracker_.tracked) {
      // No detector takes a loss without a kind for evidence.
      if (one.holds_with_losses() && one.rate_in_pause > 0)
        recent_.losses.add({.interval = interval,
                            .began = interval,
                            .kind = LossKind::kNone,
                            .time = loss_in_pause(one, bridged_ - from, situation.statuses),
                            .finding = one.finding.id});
    }
  }
  recent_.losses.sort();
}

}  // namespace waitline
