#include "agg/evidence/rank_profiles.hpp"

namespace waitline {
namespace {

/// These two bound the memory of a rank. The slices cover three times as long as a cause is judged.
constexpr std::size_t kMostStacks = 512;
constexpr std::size_t kMostSlices = 64;
/// Between statuses that lie further apart, samples are missing too.
constexpr Duration kLongestGap = 4s;

}  // namespace

std::vector<RankSpan> spans_of(std::span<const WorldRank> ranks, Interval first, Interval last, std::size_t most) {
  const std::size_t count = std::min(ranks.size(), most);
  std::vector<RankSpan> spans;
  for (std::size_t index = 0; index < count; ++index)
    spans.push_back({ranks[index * ranks.size() / count], first, last, 1.0 / static_cast<double>(count)});
  return spans;
}

RankProfiles::Slice& RankProfiles::slice_of(WorldRank rank, Interval interval) {
  if (slices_.size() >= kMostSlices && !slices_.contains(interval)) slices_.erase(slices_.begin());
  return slices_.try_emplace(interval, last_statuses_.size()).first->second[raw(rank)];
}

void RankProfiles::add(const Observation& observation) {
  for (const OwnLoss& loss : observation.own_losses) {
    if (loss.metric == Metric::kOffCpu && observation.threads > 1)
      slice_of(observation.rank, grid_.of(observation.observed)).team_kept_off += static_cast<float>(loss.time.count());
  }
  if (observation.samples.empty()) return;
  std::vector<Sample>& samples = slice_of(observation.rank, grid_.of(observation.observed)).samples;
  for (const Sample& sample : observation.samples) {
    if (sample.thread == Sample::kOtherThread) continue;
    const auto same = std::ranges::find_if(samples, [&](const Sample& known) { return known.is_like(sample); });
    if (same != samples.end()) {
      same->time += sample.time;
    } else if (samples.size() < kMostStacks) {
      samples.push_back(sample);
    }
  }
}

void RankProfiles::follow(const Statuses& statuses) {
  for (std::uint32_t rank = 0; rank < statuses.size(); ++rank) {
    const std::optional<RankStatus>& now = statuses[rank];
    const std::optional<RankStatus> last = std::exchange(last_statuses_[rank], now);
    if (!last || now->until <= last->until || now->until - last->until > kLongestGap) continue;
    for (JobTime from = last->until; from < now->until;) {
      const Interval interval = grid_.of(from);
      const JobTime to = std::min(now->until, grid_.last_moment(interval) + 1ns);
      const double share = ratio(to - std::exchange(from, to), now->until - last->until);
      // A collector that starts anew counts from 0 again.
      const auto part = [&](Duration time) { return static_cast<float>(share * nanoseconds(std::max(time, 0ns))); };
      Slice& slice = slice_of(WorldRank{rank}, interval);
      slice.all += part(now->span() - last->span());
      slice.outside += part(now->useful() - last->useful());
      slice.queued += part(now->queued - last->queued);
      slice.blocked += part(now->blocked - last->blocked);
      // A wait for a core counts as stolen until it has ended, so this sum may fall.
      slice.stolen += static_cast<float>(share * nanoseconds(now->stolen - last->stolen));
      if (now->yardstick_count < last->yardstick_count) continue;
      slice.yardsticks += part(now->yardsticks - last->yardsticks);
      slice.yardstick_count +=
          static_cast<float>(share * static_cast<double>(now->yardstick_count - last->yardstick_count));
    }
  }
}

RankProfiles::Times RankProfiles::times(std::span<const RankSpan> spans) const {
  Times mean;
  double yardstick_count = 0;
  for (const RankSpan& one : spans) {
    Times own;
    double sampled = 0;
    double asleep = 0;
    // After an outage, a rank's statuses arrive together and only the last is kept. Its samples then stand for them.
    const auto add_unmeasured = [&](const Slice& slice, double weight) {
      for (const Sample& sample : slice.samples) {
        const double time = sample.cause_of == LossKind::kNone ? weight * nanoseconds(sample.time) : 0;
        (sample.blocked ? asleep : sampled) += time;
        own.blocked += sample.blocked ? time : 0;
        own.outside += time;
        own.all += time;
      }
    };
    for_each_slice({&one, 1}, [&](const Slice& slice, double weight) {
      if (slice.all == 0) return add_unmeasured(slice, weight);
      own.all += weight * slice.all;
      own.outside += weight * slice.outside;
      own.queued += weight * slice.queued;
      own.blocked += weight * slice.blocked;
      own.kept_off += weight * slice.team_kept_off;
      mean.stolen += weight * slice.stolen;
      mean.yardstick += weight * slice.yardsticks;
      yardstick_count += weight * slice.yardstick_count;
      for (const Sample& sample : slice.samples)
        (sample.blocked ? asleep : sampled) +=
            sample.cause_of == LossKind::kNone ? weight * nanoseconds(sample.time) : 0;
    });
    mean.all += own.all;
    mean.queued += own.queued;
    if (const double threads = threads_of(one.rank); threads > 1) {
      mean.outside += (sampled + asleep) / threads + own.kept_off;
      mean.running += sampled / threads;
      mean.blocked += asleep / threads;
      mean.kept_off += own.kept_off;
      continue;
    }
    // The scheduler does not know whether a thread was in MPI. Sleep is taken to be outside, since MPI spins.
    const double blocked = std::min(own.blocked, own.outside);
    const double awake = own.outside - blocked;
    const double guess = sampled > 0 ? awake - sampled : awake * own.queued / std::max(own.all - own.blocked, 1.0);
    const double kept_off = std::clamp(guess, 0.0, std::min(own.queued, awake));
    mean.outside += own.outside;
    mean.running += awake - kept_off;
    mean.blocked += blocked;
    mean.kept_off += kept_off;
  }
  mean.yardstick = yardstick_count > 0 ? mean.yardstick / yardstick_count : 0;
  return mean;
}

RankProfiles::Times RankProfiles::times_of_run(std::span<const RankSpan> spans) const {
  Times mean;
  double yardstick_count = 0;
  for (const RankSpan& one : spans) {
    const RankStatus status = last_statuses_[raw(one.rank)].value_or(RankStatus{});
    mean.all += one.weight * nanoseconds(status.span());
    mean.outside += one.weight * nanoseconds(status.useful());
    mean.yardstick += one.weight * nanoseconds(status.yardsticks);
    yardstick_count += one.weight * static_cast<double>(status.yardstick_count);
  }
  mean.yardstick = yardstick_count > 0 ? mean.yardstick / yardstick_count : 0;
  return mean;
}

}  // namespace waitline
