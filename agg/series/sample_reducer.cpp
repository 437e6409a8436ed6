#include "agg/series/sample_reducer.hpp"

namespace waitline {
namespace {

/// Aggregator 0 takes about this many stacks of a job in each interval at little cost.
constexpr std::size_t kStacksPerJob = 16'384;
/// A thread keeps so many in any job. Detectors add up several intervals and ranks, so that still shows a cause.
constexpr std::size_t kStacksPerThread = 4;
/// A little more than the longest window takes, so it matters only while windows stall.
constexpr int kMostStepsHeld = 16;

std::uint64_t hash_of(const Sample& sample) {
  const std::uint64_t rest = std::uint64_t{sample.worker} << 32U | std::uint64_t{raw(sample.cause_of)} << 24U |
                             std::uint64_t{sample.traits} << 16U | std::uint64_t{sample.thread} << 8U |
                             (sample.blocked ? 1U : 0U);
  return combine(combine(raw(sample.origin), raw(sample.place)), rest);
}

/// The heavy stacks stay exact. Of the others, a systematic sample is drawn in proportion to their time. So no stack
/// gains or loses on average, and each thread, state and origin keeps its time to within one draw.
void thin_out(std::vector<Sample>& samples, std::size_t most, std::uint64_t seed) {
  if (samples.size() <= most) return;
  Duration all{};
  for (const Sample& sample : samples) all += sample.time;
  const auto is_heavy = [&](const Sample& sample) { return sample.time > all / static_cast<std::int64_t>(most); };
  const auto light_part = std::ranges::stable_partition(samples, is_heavy);
  std::vector<Sample> light(light_part.begin(), light_part.end());
  samples.erase(light_part.begin(), light_part.end());
  std::ranges::stable_sort(light, {}, [](const Sample& sample) {
    return std::tuple(sample.thread, sample.blocked, sample.traits, sample.cause_of, sample.origin);
  });

  Duration left{};
  for (const Sample& sample : light) left += sample.time;
  const auto draws = static_cast<std::int64_t>(most - std::min(most - 1, samples.size()));
  const Duration each = left / draws + 1ns;
  Duration next{static_cast<std::int64_t>(mix(seed) % static_cast<std::uint64_t>(each.count()))};
  next = std::min(next, left - 1ns);
  Duration passed{};
  for (Sample sample : light) {
    passed += std::exchange(sample.time, 0ns);
    for (; next < passed; next += each) sample.time += each;
    left -= sample.time;
    if (sample.time > 0ns) samples.push_back(sample);
  }
  if (!samples.empty()) samples.back().time += left;
}

}  // namespace

SampleReducer::SampleReducer(std::uint32_t ranks)
    : grid_(ranks), stacks_per_rank_(kStacksPerJob / std::max(ranks, 1U)) {}

bool SampleReducer::is_overdue() const { return steps_ >= kMostStepsHeld; }

void SampleReducer::take_from(std::vector<Observation>& observations) {
  ++steps_;
  for (Observation& observation : observations) {
    if (observation.samples.empty()) continue;
    const std::uint64_t key =
        combine(mix(raw(observation.rank)), static_cast<std::uint64_t>(grid_.of(observation.observed)));
    if (places_[key] == 0) {
      held_.push_back({observation.rank});
      places_[key] = static_cast<std::uint32_t>(held_.size());
    }
    Observation& sum = held_[places_[key] - 1];
    sum.observed = observation.observed;
    sum.threads = observation.threads;
    for (Sample sample : std::exchange(observation.samples, {})) {
      sample.time = std::clamp<Duration>(sample.time, 0ns, kLongestSample);
      if (std::uint32_t& place = places_[combine(key, hash_of(sample))]; place == 0 || place > sum.samples.size()) {
        sum.samples.push_back(sample);
        place = static_cast<std::uint32_t>(sum.samples.size());
      } else {
        sum.samples[place - 1].time += sample.time;
      }
    }
  }
  std::erase_if(observations, [](const Observation& observation) {
    return !observation.activity && observation.kernel.empty() && observation.own_losses.empty() &&
           observation.gauges.empty() && observation.holdups.empty();
  });
}

void SampleReducer::give_to(std::vector<Observation>& observations) {
  for (Observation& sum : std::exchange(held_, {})) {
    thin_out(sum.samples, std::max(stacks_per_rank_, kStacksPerThread * sum.threads),
             combine(raw(sum.rank), static_cast<std::uint64_t>(sum.observed.time_since_epoch().count())));
    observations.push_back(std::move(sum));
  }
  places_ = {};
  steps_ = 0;
}

}  // namespace waitline
