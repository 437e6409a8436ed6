// What the findings get from the excerpts: their savings and their examples.
#include "agg/findings/examples/examples.hpp"
#include "agg/findings/findings.hpp"

namespace waitline {

const Playback& Findings::playback_of(Period period, const Pass& pass, Playbacks& made) const {
  const Excerpt& excerpt = excerpts_.at(period);
  const JobTime end = std::min(excerpt.cut, ExcerptRule::last_moment(period));
  return made.try_emplace(period, excerpt, pass.is_last ? end : std::min(end, pass.now), ranks_).first->second;
}

void Findings::cut_examples(const Pass& pass, const SiteTable& sites, Playbacks& playbacks) {
  for (Tracked& one : tracker_.tracked) {
    Finding& finding = one.finding;
    if (finding.hang() != nullptr || finding.spells.empty() || one.recent == 0 || finding.lost < one.next_example)
      continue;
    const JobTime from = pass.job_start + finding.spells.back().from;
    const JobTime to = pass.job_start + finding.spells.back().to;
    const ExampleSource source{
        finding, one.mend, profiles_, sites, pass.grid, pass.job_start, std::max(from, Grid::start(oldest_)), to};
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
    one.next_example = example ? 3 * finding.lost : finding.lost + finding.lost / 4;
    if (example) finding.example = std::move(example);
  }
}

void Findings::estimate_savings(const Pass& pass, const SiteTable& sites, bool is_latest, Playbacks& playbacks) {
  const Period latest = ExcerptRule::period_of(pass.now);
  for (auto next = excerpts_.lower_bound(latest - 1); next != excerpts_.upper_bound(latest); ++next) {
    const auto& [period, excerpt] = *next;
    const JobTime from = std::max(ExcerptRule::start(period), pass.job_start);
    const JobTime end = std::min(excerpt.cut, ExcerptRule::last_moment(period));
    const bool is_final = end <= pass.now || pass.is_last;
    const JobTime until = pass.is_last ? end : std::min(end, pass.now);
    for (Tracked& one : tracker_.tracked) {
      const bool is_played = one.mend.way != Mend::kUnknown && one.mend.way != Mend::kByShare;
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
      const Gain gain = estimate(one.mend, playback_of(period, pass, playbacks), sites);
      one.savings.add(period, {gain, lost * gain.covered, until - from, is_final});
    }
  }
  for (Tracked& one : tracker_.tracked) {
    if (one.mend.way == Mend::kByShare) {
      const Duration saved = from_seconds(one.mend.saved_share * seconds(one.finding.lost));
      one.finding.saving = {saved, from_seconds(one.mend.removed_factor * seconds(saved))};
    } else if (const std::optional<Saving> saving = one.savings.saving(one.finding.lost)) {
      one.finding.saving = saving;
    }
  }
}

}  // namespace waitline
