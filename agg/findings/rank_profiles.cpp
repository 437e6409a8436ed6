#include "agg/findings/rank_profiles.hpp"

namespace waitline {
namespace {

constexpr std::uint32_t kMaxStacksPerRank = 4096;
constexpr Duration kFaded = 500us;
/// So many ranks stand for a longer list.
constexpr std::size_t kRanksCompared = 64;

/// A function is a candidate if it holds this much of the largest excess. Of the candidates, those come first that the
/// other ranks run least; and of those, the innermost.
constexpr double kMostOfExcess = 0.6;
constexpr double kAsSpecific = 0.12;

template <class Visit>
void for_some(std::span<const WorldRank> ranks, Visit visit) {
  const std::size_t count = std::min(ranks.size(), kRanksCompared);
  for (std::size_t index = 0; index < count; ++index)
    visit(ranks[index * ranks.size() / count], 1.0 / static_cast<double>(count));
}

}  // namespace

/// Its times include those of the functions that it calls.
struct RankProfiles::Function {
  double anywhere = 0;
  double in_origins = 0;
  double levels_above_leaf = 0;  // weighted by `in_origins`
  Weights<SiteId> lines;
  const Sample* counted = nullptr;
};

void RankProfiles::add(const Sighting& sighting) {
  FlatMap<Sample>& samples = ranks_[raw(sighting.rank)].samples;
  for (const Sample& sample : sighting.samples) {
    const std::uint64_t key = raw(sample.origin) * 3 + raw(sample.place) + (sample.blocked ? 1 : 0);
    Sample* sum = samples.size() < kMaxStacksPerRank ? &samples[key] : samples.find(key);
    if (sum != nullptr)
      *sum = {sample.origin, sample.place, sum->time + std::min<Duration>(sample.time, 1h), sample.blocked};
  }
}

void RankProfiles::update(const Statuses& statuses, double fading) {
  std::vector<std::uint64_t> faded;
  for (std::size_t index = 0; index < ranks_.size(); ++index) {
    const std::optional<RankStatus>& status = statuses[index];
    if (!status) continue;
    Rank& rank = ranks_[index];
    const auto follow = [&](double Times::*part, Duration total) {
      rank.recent.*part =
          (rank.recent.*part + nanoseconds(total) - std::exchange(rank.total.*part, nanoseconds(total))) * fading;
    };
    follow(&Times::all, status->span());
    follow(&Times::outside, status->useful());
    follow(&Times::queued, status->queued);
    follow(&Times::blocked, status->blocked);
    faded.clear();
    rank.samples.for_each([&](std::uint64_t key, Sample& sample) {
      sample.time = from_seconds(seconds(sample.time) * fading);
      if (sample.time < kFaded) faded.push_back(key);
    });
    for (const std::uint64_t key : faded) rank.samples.erase(key);
  }
}

RankProfiles::Times RankProfiles::mean_times(std::span<const WorldRank> ranks) const {
  Times mean;
  for_some(ranks, [&](WorldRank id, double weight) {
    const Rank& rank = ranks_[raw(id)];
    const Times& times = rank.recent;
    double sampled = 0;
    rank.samples.for_each(
        [&](std::uint64_t, const Sample& sample) { sampled += sample.blocked ? 0 : nanoseconds(sample.time); });
    // The scheduler does not know whether a thread was in MPI. Sleep is taken to be outside, since MPI spins.
    const double blocked = std::clamp(times.blocked, 0.0, std::max(times.outside, 0.0));
    const double awake = std::max(times.outside - blocked, 0.0);
    const double queued =
        sampled > 0 ? awake - sampled : awake * times.queued / std::max(times.all - times.blocked, 1.0);
    mean.all += weight * times.all;
    mean.blocked += weight * blocked;
    mean.queued += weight * times.queued;
    mean.running += weight * (awake - std::clamp(queued, 0.0, std::clamp(times.queued, 0.0, awake)));
    mean.outside += weight * (blocked + awake);
  });
  return mean;
}

RankProfiles::Functions RankProfiles::mean_functions(std::span<const WorldRank> ranks, bool blocked,
                                                     const std::set<SiteId>& origins, const SiteTable& sites) const {
  Functions functions;
  for_some(ranks, [&](WorldRank rank, double weight) {
    ranks_[raw(rank)].samples.for_each([&](std::uint64_t, const Sample& sample) {
      if (sample.blocked != blocked) return;
      const double time = weight * nanoseconds(sample.time);
      const Site* line = sites.find(sample.place);
      for (std::size_t level = 0; line != nullptr && level < kMaxSiteDepth; ++level) {
        const Site* site = sites.find(line->parent);
        if (site == nullptr) break;
        Function& function = functions[site->name];
        const SiteId line_id = std::exchange(line, site)->id;
        if (std::exchange(function.counted, &sample) == &sample) continue;  // recursion
        function.anywhere += time;
        if (!origins.contains(sample.origin)) continue;
        function.in_origins += time;
        function.levels_above_leaf += time * static_cast<double>(level);
        function.lines.add(line_id, time);
      }
    });
  });
  return functions;
}

RankProfiles::Difference RankProfiles::compare(std::span<const WorldRank> culprits, std::span<const WorldRank> others,
                                               const std::set<SiteId>& origins, const SiteTable& sites) const {
  const Times own = mean_times(culprits);
  const Times usual = mean_times(others);
  const double more_running = own.running - usual.running;
  const double more_blocked = own.blocked - usual.blocked;
  const double more_outside = own.outside - usual.outside;
  // Where every rank is late at times, there is no one to compare with.
  const bool works_more = others.empty() ? own.queued < 0.15 * own.all
                                         : more_running > 0.2 * own.running && more_running > 0.25 * more_outside;
  Difference difference;
  if (more_blocked > 0 && more_blocked > 0.5 * more_outside && more_blocked > more_running) {
    difference.reason = Reason::kBlocked;
  } else if (!works_more && own.queued > 0.15 * own.all) {
    difference.reason = Reason::kOffCpu;
    others = {};
  }

  const bool blocked = difference.reason == Reason::kBlocked;
  const Functions functions = mean_functions(culprits, blocked, origins, sites);
  const Functions baseline = mean_functions(others, blocked, {}, sites);
  struct Candidate {
    const Function* function;
    double excess;
    double specificity;
  };
  std::vector<Candidate> candidates;
  for (const auto& [name, function] : functions) {
    const auto same = baseline.find(name);
    const double more = function.anywhere - (same == baseline.end() ? 0 : same->second.anywhere);
    if (more > 0 && function.in_origins > 0)
      candidates.push_back({&function, std::min(more, function.in_origins), more / function.anywhere});
  }
  if (candidates.empty()) return difference;
  std::erase_if(candidates, [least = kMostOfExcess * std::ranges::max(candidates, {}, &Candidate::excess).excess](
                                const Candidate& candidate) { return candidate.excess < least; });
  std::erase_if(candidates,
                [least = std::ranges::max(candidates, {}, &Candidate::specificity).specificity -
                         kAsSpecific](const Candidate& candidate) { return candidate.specificity < least; });
  const Function& chosen = *std::ranges::min(candidates, {}, [](const Candidate& candidate) {
                              return candidate.function->levels_above_leaf / candidate.function->in_origins;
                            }).function;
  const SiteId line = chosen.lines.heaviest();
  difference.place = sites.place_of(line);
  difference.called_from = sites.place_of(sites.find(line)->parent).function;
  return difference;
}

SiteId RankProfiles::busiest_origin(WorldRank rank) const {
  Weights<SiteId> origins;
  ranks_[raw(rank)].samples.for_each(
      [&](std::uint64_t, const Sample& sample) { origins.add(sample.origin, seconds(sample.time)); });
  return origins.heaviest();
}

}  // namespace waitline
