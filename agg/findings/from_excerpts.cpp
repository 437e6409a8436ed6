// What the findings get from the excerpts: their savings and their examples.
#include "agg/findings/examples/examples.hpp"
#include "agg/findings/findings.hpp"

namespace waitline {
namespace {

/// As if every other rank waited for all of the culprits' extra time, and nothing else held the job up.
Gain rough_gain(const Tracked& one, std::uint32_t ranks) {
  const double culprits = static_cast<double>(std::max<std::size_t>(one.mend.culprits.size(), 1));
  const double if_removed =
      nanoseconds(one.finding.lost) / (one.mend.way == Mend::kProgress ? ranks : std::max(ranks - culprits, 1.0));
  return {one.mend.way == Mend::kProgress ? if_removed : if_removed * (1 - culprits / ranks), if_removed};
}

/// A run is no shorter than the work of any rank that stays as it is. An excerpt may end before that rank holds it up.
Duration least_slack(const Tracked& one, const Statuses& statuses) {
  const Mend& mend = one.mend;
  Duration longest{};
  Duration busiest{};
  for (std::uint32_t rank = 0; rank < statuses.size(); ++rank) {
    if (!statuses[rank]) return Duration::max();
    longest = std::max(longest, statuses[rank]->span());
    const bool is_mended = std::ranges::binary_search(mend.culprits, WorldRank{rank}) ||
                           std::ranges::binary_search(one.finding.waits().causing, WorldRank{rank});
    if (!is_mended || mend.way == Mend::kEachStep) busiest = std::max(busiest, statuses[rank]->useful());
  }
  return mend.way == Mend::kProgress ? longest : longest - busiest;
}

/// A library's threads partly do the work of those that they keep from the CPU, and partly spin while they wait for
/// them.
constexpr double kDoubtBesideLibraryThreads = 2;

double doubt_of(const Tracked& one) {
  return one.finding.waits().placement.library != ThreadLibrary::kNone ? kDoubtBesideLibraryThreads : 1;
}

Saving saving_of(const Tracked& one, const Statuses& statuses, std::uint32_t ranks) {
  const Finding& finding = one.finding;
  if (one.mend.way == Mend::kAsBooked) {
    Gain gain = one.settled_gain;
    gain += one.recent_gain;
    const auto of_run = [&](double booked) { return Duration{std::llround(one.mend.saved_share * booked)}; };
    return {of_run(gain.if_spread), of_run(gain.if_removed), doubt_of(one)};
  }
  if (one.mend.way == Mend::kByShare) {
    const Duration saved = from_seconds(one.mend.saved_share * seconds(finding.lost));
    return {saved, scaled(saved, one.mend.removed_factor), doubt_of(one)};
  }
  Duration held{};
  for (const Spell& spell : finding.spells) held += spell.to - spell.from;
  Saving saving = one.savings.saving(finding.lost, held, rough_gain(one, ranks));
  // Where the ranks take turns, spreading leaves each one's work as it is.
  const Duration beyond = std::max(
      (one.mend.way == Mend::kEachStep ? saving.if_spread : saving.if_removed) - least_slack(one, statuses), 0ns);
  return {std::max(saving.if_spread - beyond, 0ns), saving.if_removed - beyond, saving.doubt};
}

}  // namespace

const Playback& Findings::playback_of(Period period, const Pass& pass, Playbacks& made) {
  Excerpt& excerpt = excerpts_.at(period);
  const JobTime end = std::min(excerpt.cut, ExcerptRule::last_moment(period));
  if (end > pass.now && !pass.is_last) return made.try_emplace(period, excerpt, pass.now, ranks_).first->second;
  if (!whole_playbacks_.contains(period))
    whole_playbacks_.try_emplace(period, std::exchange(excerpt, {.cut = excerpt.cut}), end, ranks_);
  return whole_playbacks_.at(period);
}

void Findings::cut_examples(const Pass& pass, const SiteTable& sites, Playbacks& playbacks) {
  for (Tracked& one : tracker_.tracked) {
    Finding& finding = one.finding;
    if (finding.hang() != nullptr || finding.spells.empty() || one.recent == 0 || finding.lost < one.next_example)
      continue;
    const JobTime from = pass.job_start + finding.spells.back().from;
    const JobTime to = pass.job_start + finding.spells.back().to;
    const ExampleSource source{finding,
                               one.mend,
                               profiles_,
                               sites,
                               pass.grid,
                               pass.job_start,
                               std::max(from, Grid::start(oldest_)),
                               to,
                               recent_.holdups.between(oldest_, kLastInterval)};
    // Excerpts have only MPI's calls.
    const Metric wait = finding.waits().wait;
    const bool has_calls = info(finding.reason).example != ReasonInfo::kSampleShares && info(wait).is_lost_time() &&
                           wait != Metric::kWaitDistributed;
    std::optional<Example> example = has_calls ? std::nullopt : example_of_samples(source);
    const Period latest = ExcerptRule::period_of(pass.now);
    for (const Period period : {latest - 1, latest}) {
      if (!example && excerpts_.contains(period) && ExcerptRule::last_moment(period) > from)
        example = example_of_calls(source, playback_of(period, pass, playbacks));
    }
    // So a long job cuts only a few.
    one.next_example = (example ? 3 : 1.25) * finding.lost;
    if (example) finding.example = std::move(example);
  }
}

void Findings::estimate_savings(const Pass& pass, const Situation& situation, bool is_latest, Playbacks& playbacks) {
  const Period latest = ExcerptRule::period_of(pass.now);
  for (auto next = excerpts_.lower_bound(latest - 1); next != excerpts_.upper_bound(latest); ++next) {
    const auto& [period, excerpt] = *next;
    const JobTime from = std::max(ExcerptRule::start(period), pass.job_start);
    const JobTime end = std::min(excerpt.cut, ExcerptRule::last_moment(period));
    const bool is_final = end <= pass.now || pass.is_last;
    const JobTime until = pass.is_last ? end : std::min(end, pass.now);
    for (Tracked& one : tracker_.tracked) {
      const bool is_played =
          one.mend.way != Mend::kUnknown && one.mend.way != Mend::kByShare && one.mend.way != Mend::kAsBooked;
      if (!is_played || one.recent == 0 || !(is_final || is_latest) ||
          !one.savings.wants(period, until - from, is_final))
        continue;
      double lost = 0;
      for (const Loss& loss : recent_.losses.between(pass.grid.of(from), pass.grid.of(until))) {
        const JobTime start = std::max(Grid::start(loss.interval), pass.job_start);
        const JobTime known = std::min(pass.grid.last_moment(loss.interval), pass.now);
        if (one.mend.covers(loss)) lost += loss.time * (until < known ? ratio(until - start, known - start) : 1);
      }
      // Before a cause began, there is only noise to remove.
      if (one.finding.spells.empty() || until < pass.job_start + one.finding.spells.front().from) continue;
      const Gain gain = estimate(one.mend, playback_of(period, pass, playbacks), situation.sites);
      one.savings.add(period, {gain, lost * gain.covered, until - from, is_final});
    }
  }
  for (Tracked& one : tracker_.tracked) {
    if (one.mend.way != Mend::kUnknown && (one.last_lost != one.finding.lost || one.recent > 0))
      one.finding.saving = saving_of(one, situation.statuses, ranks_);
    one.last_lost = one.finding.lost;
  }
}

}  // namespace waitline
