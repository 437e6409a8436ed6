#include "collectors/node/sampling/time_split.hpp"

#include "collectors/node/sampling/cpu_books.hpp"
#include "core/report.hpp"

namespace waitline {

void TimeSplit::add_to(Run& run, const Counters& counters) {
  constexpr Duration kWorthSending = 2ms;
  constexpr Duration kTakenOver = 1s;
  constexpr int kSpanPerForgivenGap = 10;
  for (const Sample& sample : run.samples) {
    if (sample.thread == Sample::kOtherThread) continue;
    (sample.blocked ? asleep_ : running_) += sample.time;
    in_io_ += sample.blocked && sample.has(Sample::kInIo) ? sample.time : 0ns;
  }
  const RankStatus& status = *run.status;
  // The aggregators shrink the means that they have in the same way.
  if (const std::uint32_t before = std::exchange(threads_, status.threads); before < threads_) {
    for (Duration& sent : sent_) sent = sent / threads_ * before;
  }
  // An earlier collector has accounted for the rest.
  if (!useful_before_) useful_before_ = status.span() > kTakenOver ? status.useful() : 0ns;
  const Duration work = std::max(status.threads * (status.useful() - *useful_before_) - counters.lost, 0ns);
  const Duration unexplained = std::max(work - running_, 0ns);
  const Duration blocked = std::min(status.threads > 1 ? asleep_ : counters.blocked, unexplained);
  const double share_queued = ratio(counters.queued, status.threads * status.span() - counters.blocked);
  const Duration guess =
      from_seconds(seconds(unexplained - blocked) * (counters.has_cpu_samples ? 1 : std::min(share_queued, 1.0)));
  const Duration missing = work - running_ - blocked - std::min(guess, counters.queued);
  const Duration forgiven = (status.span() - std::exchange(span_, status.span())) / kSpanPerForgivenGap;
  recent_gaps_ = std::max(recent_gaps_ + missing - std::exchange(missing_, missing) - forgiven, 0ns);
  const Duration not_seen = counters.has_cpu_samples && status.lag < kGapsThatTell
                                ? missing_beyond_chance(running_ + missing, running_, counters.period)
                                : 0ns;
  for (const auto& [metric, time] : {std::pair(Metric::kBlocked, blocked),
                                     {Metric::kBlockedInIo, from_seconds(seconds(blocked) * ratio(in_io_, asleep_))},
                                     {Metric::kOffCpu, std::min(guess, counters.queued)},
                                     {Metric::kNotSeen, not_seen}}) {
    const Duration more = time / status.threads - sent_.at(raw(metric));
    if (more < kWorthSending) continue;
    run.own_losses.push_back({metric, more});
    sent_.at(raw(metric)) += more;
  }
}

}  // namespace waitline
