#include "agg/findings/rank_profiles.hpp"

namespace waitline {
namespace {

constexpr std::uint32_t kMaxStacksPerRank = 4096;
constexpr Duration kFadedSample = 500us;
/// So many ranks stand for a longer list.
constexpr std::size_t kRanksCompared = 64;

/// A function is a candidate if it holds this much of the largest excess. Of the candidates, those come first that the
/// other ranks run least; and of those, the innermost.
constexpr double kMostOfExcess = 0.6;
constexpr double kAsSpecific = 0.12;
constexpr double kHeaderLevels = 8;

bool is_header(std::string_view file) {
  return file.ends_with(".h") || file.ends_with(".hpp") || file.ends_with(".hh");
}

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

struct RankProfiles::Candidate {
  std::string_view name;
  SiteId line;
  double usual;  // the other ranks' time in it
  double excess;
  double specificity;
  double height;
};

double RankProfiles::time_in(const Functions& functions, std::string_view name) {
  const auto found = functions.find(name);
  return found == functions.end() ? 0 : found->second.anywhere;
}

void RankProfiles::add(const Sighting& sighting) {
  FlatMap<Sample>& samples = ranks_[raw(sighting.rank)].samples;
  for (const Sample& sample : sighting.samples) {
    if (!is_followed(location_of(sighting.rank, sample.thread))) continue;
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
    const auto follow = [&](double Times::* part, Duration total) {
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
      if (sample.time < kFadedSample) faded.push_back(key);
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

std::optional<RankProfiles::Candidate> RankProfiles::choose(const Functions& functions, const Functions& baseline,
                                                            const SiteTable& sites) {
  std::vector<Candidate> candidates;
  for (const auto& [name, function] : functions) {
    const double usual = time_in(baseline, name);
    const double more = function.anywhere - usual;
    if (more <= 0 || function.in_origins <= 0) continue;
    const SiteId line = function.lines.heaviest();
    // A helper in a header says less than the function that uses it, unless that is main.
    const bool says_little = is_header(sites.place_of(line).file) || name == "main";
    candidates.push_back({name, line, usual, std::min(more, function.in_origins), more / function.anywhere,
                          function.levels_above_leaf / function.in_origins + (says_little ? kHeaderLevels : 0)});
  }
  if (candidates.empty()) return std::nullopt;
  const double least_excess = kMostOfExcess * std::ranges::max(candidates, {}, &Candidate::excess).excess;
  std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.excess < least_excess; });
  const double least_specificity = std::ranges::max(candidates, {}, &Candidate::specificity).specificity - kAsSpecific;
  std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.specificity < least_specificity; });
  return std::ranges::min(candidates, {}, &Candidate::height);
}

RankProfiles::Difference RankProfiles::compare(std::span<const WorldRank> culprits, std::span<const WorldRank> others,
                                               const std::set<SiteId>& origins, const SiteTable& sites) const {
  const auto choose_among = [&](bool blocked, std::span<const WorldRank> baseline) {
    return choose(mean_functions(culprits, blocked, origins, sites), mean_functions(baseline, blocked, {}, sites),
                  sites);
  };
  const Times own = mean_times(culprits);
  const Times usual = mean_times(others);
  const double more_running = own.running - usual.running;
  const double more_blocked = own.blocked - usual.blocked;
  const double more_outside = own.outside - usual.outside;
  std::optional<Candidate> chosen = choose_among(false, others);
  const bool stands_out = chosen && chosen->specificity > 0.6 && chosen->excess > 0.1 * own.running;
  // Where every rank is late at times, there is no one to compare with.
  const bool works_more =
      !others.empty() && (stands_out || (more_running > 0.2 * own.running && more_running > 0.25 * more_outside));

  Difference difference{.lacks_cpu = own.queued > 0.15 * own.all, .culprits = {culprits.begin(), culprits.end()}};
  if (more_blocked > 0 && more_blocked > 0.5 * more_outside && more_blocked > more_running) {
    difference.reason = Reason::kBlocked;
    chosen = choose_among(true, others);
  } else if (!works_more && difference.lacks_cpu) {
    difference.reason = Reason::kOffCpu;
    others = {};
    chosen = choose_among(false, others);
  }
  if (!chosen) return difference;
  difference.place = sites.place_of(chosen->line);
  difference.called_from = sites.place_of(sites.find(chosen->line)->parent).function;

  // A rank that was merely late at the same call has no part in this cause.
  if (others.empty() || culprits.size() > kRanksCompared) return difference;
  Weights<WorldRank> excesses;
  for (const WorldRank& rank : culprits) {
    const Functions functions = mean_functions({&rank, 1}, difference.reason == Reason::kBlocked, {}, sites);
    excesses.add(rank, time_in(functions, chosen->name) - chosen->usual);
  }
  if (!excesses.empty()) difference.culprits = excesses.above(0.2);
  return difference;
}

SiteId RankProfiles::busiest_origin(WorldRank rank) const {
  Weights<SiteId> origins;
  ranks_[raw(rank)].samples.for_each(
      [&](std::uint64_t, const Sample& sample) { origins.add(sample.origin, seconds(sample.time)); });
  return origins.heaviest();
}

}  // namespace waitline
