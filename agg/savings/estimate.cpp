#include "agg/savings/estimate.hpp"

#include <numeric>

#include "agg/savings/waited_for.hpp"

namespace waitline {
namespace {

/// So many ranks say how long a step usually takes.
constexpr std::size_t kWitnesses = 15;
/// With three or more whole rounds of a loop, the part of one has at most a third of the waiting.
constexpr double kEdgeIsPhase = 0.35;
/// A visit that is this many times as long as the mean is a phase of its own, and has the extra.
constexpr double kStandsOut = 4;

/// One rank's time in one of the mend's origins, before a call or in it.
struct Visit {
  std::uint32_t step = 0;
  std::uint32_t rank = 0;
  JobTime began{};
  float time = 0;
  bool is_call = false;
};
/// Rank by rank.
using Visits = std::vector<Visit>;

double lower_median(std::vector<double>& values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::vector<std::span<const Visit>> by_rank(const Visits& visits) {
  std::vector<std::span<const Visit>> ranks;
  for (auto first = visits.begin(); first != visits.end(); first += std::ssize(ranks.back()))
    ranks.emplace_back(first, std::ranges::upper_bound(first, visits.end(), first->rank, {}, &Visit::rank));
  return ranks;
}

class Estimator {
 public:
  Estimator(const Mend& mend, const Playback& playback)
      : mend_(mend),
        playback_(playback),
        cuts_(playback.steps().size()),
        extra_(playback.ranks()),
        takes_part_(playback.ranks()) {}

  Gain run(const SiteTable& sites) {
    if (mend_.way == Mend::kInSum) {
      keep_to_whole_rounds();
      note_when_others_wait();
    }
    for (const Visits& visits : visits_by_origin(sites))
      mend_.way == Mend::kInSum ? cut_sums(visits) : cut_steps(visits);
    std::vector<WorldRank> mended = mend_.culprits;
    for (std::uint32_t rank = 0; rank < playback_.ranks(); ++rank) {
      if (mend_.culprits.empty() && takes_part_[rank]) mended.push_back(WorldRank{rank});
    }
    if (mend_.way == Mend::kInSum) limit_to_waiting();
    std::erase_if(mended, [&](WorldRank rank) { return playback_.steps_of(raw(rank)).empty(); });
    if (mended.empty()) return {};

    // Those that are ahead have no bearing on the end, so the mended ranks' gain is the run's. Ranks that only follow
    // them can gain no more than they waited.
    const std::vector<double> gains = playback_.play(cuts_);
    double gain = 0;
    for (const WorldRank rank : mended) gain += gains[raw(rank)] / static_cast<double>(mended.size());
    for (const std::uint32_t rank : playback_.followers_of(mended)) gain = std::min(gain, playback_.waiting_of(rank));

    // Spread evenly, the extra work makes every way through the job longer by one rank's share of it.
    double extra = 0;
    for (const WorldRank rank : mended) extra += extra_[raw(rank)];

    const auto sharing = static_cast<std::size_t>(std::ranges::count(takes_part_, true));
    const bool has_others = sharing > mend_.culprits.size();
    return {gain - std::max(extra, 0.0) / static_cast<double>(has_others ? sharing : playback_.ranks()), gain,
            share_of_waiting(from_, to_)};
  }

 private:
  [[nodiscard]] bool is_culprit(std::uint32_t rank) const {
    return std::ranges::binary_search(mend_.culprits, WorldRank{rank});
  }

  [[nodiscard]] std::vector<Visits> visits_by_origin(const SiteTable& sites) const {
    std::vector<Visits> all(mend_.origins.size() + 1);
    FlatMap<std::uint32_t> places;  // by path: its origin's place in the mend, or one past them; plus 1
    const auto add = [&](SiteId path, const Visit& visit) {
      std::uint32_t& place = places[raw(path)];
      if (place == 0) place = 1 + (std::ranges::find(mend_.origins, sites.origin_of(path)) - mend_.origins.begin());
      if (place < all.size() && path != kNoSite && visit.began >= from_ && visit.began < to_)
        all[place - 1].push_back(visit);
    };
    for (std::uint32_t index = 0; const Playback::Step& step : playback_.steps()) {
      add(step.before, {index, raw(step.rank), step.began(), step.outside});
      add(step.call, {index++, raw(step.rank), step.ready, static_cast<float>(step.in_call()), true});
    }
    all.pop_back();
    return all;
  }

  /// An excerpt begins between a cause and its wait, and ends there too.
  void keep_to_whole_rounds() {
    std::vector<JobTime> meetings;
    for (const Playback::Step& step : playback_.steps_of(raw(mend_.culprits.at(0)))) {
      if (playback_.is_meeting(step)) meetings.push_back(step.ready);
    }
    if (meetings.size() <= 2) return;
    // An edge that has much of the waiting is a phase of its own, and no part of a round.
    if (share_of_waiting(JobTime::min(), meetings.front()) < kEdgeIsPhase) from_ = meetings.front();
    if (share_of_waiting(meetings.back(), JobTime::max()) < kEdgeIsPhase) to_ = meetings.back();
  }

  [[nodiscard]] double share_of_waiting(JobTime from, JobTime to) const {
    double all = 0;
    double within = 0;
    for (std::uint32_t rank = 0; rank < playback_.ranks(); ++rank) {
      all += playback_.waiting_of(rank);
      within += playback_.waiting_of(rank, from, to);
    }
    return all > 0 ? within / all : 1;
  }

  void note_when_others_wait() {
    std::vector<std::uint32_t> witnesses;
    for (std::uint32_t rank = 0; rank < playback_.ranks(); ++rank) {
      if (!is_culprit(rank)) witnesses.push_back(rank);
    }
    const std::size_t count = std::min(witnesses.size(), kWitnesses);
    for (std::size_t index = 0; index < count; ++index) witnesses[index] = witnesses[index * witnesses.size() / count];
    const WaitedFor waited_for(playback_, std::span(witnesses).first(count));
    for (std::uint32_t rank = 0; rank < playback_.ranks(); ++rank) {
      const std::vector<float> own =
          is_culprit(rank) ? waited_for.during_steps_of(rank) : std::vector<float>(playback_.steps_of(rank).size());
      others_waiting_.insert(others_waiting_.end(), own.begin(), own.end());
    }
  }

  /// Takes the time out of those visits during which others wait.
  void cut_in_all(std::span<const Visit> visits, double time, double sum) {
    const auto longest = std::ranges::max_element(visits, {}, &Visit::time);
    if (longest->time > time && longest->time * std::ssize(visits) > kStandsOut * sum) return cut(*longest, time);
    double mean = 0;
    for (const Visit& visit : visits) mean += others_waiting_[visit.step] * visit.time / sum;
    const auto room_in = [&](const Visit& visit) {
      return visit.time * (mean > 0 ? std::min(2 * others_waiting_[visit.step] / mean, 1.0) : 1);
    };
    const double room = std::transform_reduce(visits.begin(), visits.end(), 0.0, std::plus{}, room_in);
    const double rest = time > room ? (time - room) / (sum - room) : 0;
    for (const Visit& visit : visits)
      cut(visit, room_in(visit) * std::min(time / room, 1.0) + rest * (visit.time - room_in(visit)));
  }

  /// Work that the others do under another name is no extra, and they did not wait for it.
  void limit_to_waiting() {
    double longest = 0;
    for (std::uint32_t rank = 0; rank < playback_.ranks(); ++rank) {
      if (!is_culprit(rank)) longest = std::max(longest, playback_.waiting_of(rank, from_, to_));
    }
    for (const WorldRank rank : mend_.culprits) {
      if (longest == 0 || extra_[raw(rank)] <= longest) continue;
      const auto share = static_cast<float>(longest / std::exchange(extra_[raw(rank)], longest));
      for (const Playback::Step& step : playback_.steps_of(raw(rank))) {
        Playback::Cut& cut = cuts_[&step - playback_.steps().data()];
        cut = {share * cut.before, share * cut.call};
      }
    }
  }

  void cut(const Visit& visit, double time) {
    (visit.is_call ? cuts_[visit.step].call : cuts_[visit.step].before) = static_cast<float>(time);
  }

  void cut_sums(const Visits& visits) {
    const auto sum_of = [](std::span<const Visit> own) {
      return std::transform_reduce(own.begin(), own.end(), 0.0, std::plus{},
                                   [](const Visit& visit) { return visit.time; });
    };
    const std::vector<std::span<const Visit>> ranks = by_rank(visits);
    std::vector<double> others;
    for (const std::span<const Visit> own : ranks) {
      takes_part_[own.front().rank] = true;
      if (!is_culprit(own.front().rank)) others.push_back(sum_of(own));
    }
    const double usual = lower_median(others);
    for (const std::span<const Visit> own : ranks) {
      const double sum = is_culprit(own.front().rank) ? sum_of(own) : 0;
      if (sum <= usual) continue;
      extra_[own.front().rank] += sum - usual;
      cut_in_all(own, sum - usual, sum);
    }
  }

  void cut_steps(const Visits& visits) {
    const std::vector<std::span<const Visit>> ranks = by_rank(visits);
    const std::size_t witnesses = std::min(ranks.size(), kWitnesses);
    std::vector<double> times(witnesses);
    for (const std::span<const Visit> own : ranks) {
      takes_part_[own.front().rank] = true;
      std::array<std::size_t, kWitnesses> nearest{};
      for (const Visit& visit : own) {
        for (std::size_t witness = 0; witness < witnesses; ++witness) {
          const std::span<const Visit> theirs = ranks[witness * ranks.size() / witnesses];
          std::size_t& at = nearest.at(witness);
          while (at + 1 < theirs.size() && theirs[at + 1].began - visit.began <= visit.began - theirs[at].began) ++at;
          times[witness] = theirs[at].time;
        }
        // A step that is quicker than usual has room for the extra of others.
        const double extra = visit.time - lower_median(times);
        extra_[visit.rank] += extra;
        cut(visit, std::max(extra, 0.0));
      }
    }
  }

  const Mend& mend_;
  const Playback& playback_;
  JobTime from_ = JobTime::min();
  JobTime to_ = JobTime::max();
  std::vector<Playback::Cut> cuts_;
  std::vector<float> others_waiting_;  // by step
  std::vector<double> extra_;          // by rank
  std::vector<bool> takes_part_;
};

/// The beginning of a period may be too short to show how the ranks hold each other up.
bool has_whole_rounds(const Mend& mend, const Playback& playback) {
  const auto is_meeting = [&](const Playback::Step& step) { return playback.is_meeting(step); };
  return !playback.is_cut() ||
         std::ranges::count_if(playback.steps_of(mend.culprits.empty() ? 0 : raw(mend.culprits.front())), is_meeting) >
             2;
}

Gain gain_by_progress(const Mend& mend, const Playback& playback) {
  const std::vector<double> gains = playback.play(std::vector<Playback::Cut>(playback.steps().size()), mend.culprits);
  double gain = 0;
  for (const WorldRank rank : mend.culprits) gain += gains[raw(rank)] / static_cast<double>(mend.culprits.size());
  return {gain, gain};
}

}  // namespace

Gain estimate(const Mend& mend, const Playback& playback, const SiteTable& sites) {
  if (!has_whole_rounds(mend, playback)) return {.covered = 0};
  return mend.way == Mend::kProgress ? gain_by_progress(mend, playback) : Estimator(mend, playback).run(sites);
}

}  // namespace waitline
