#include "agg/tracking/joining.hpp"

#include "agg/detectors/equal_causes.hpp"
#include "agg/tracking/spells.hpp"

namespace waitline {
namespace {

/// The smaller finding is left with nothing, and is then withdrawn.
void absorb(Tracked& larger, Tracked& smaller, std::span<Loss> losses) {
  for (Loss& loss : losses) {
    if (loss.finding == smaller.finding.id) loss.finding = larger.finding.id;
  }
  larger.settled += std::exchange(smaller.settled, 0);
  larger.recent += std::exchange(smaller.recent, 0);
  larger.finding.lost += std::exchange(smaller.finding.lost, 0ns);
  for (const auto& [reason, time] : smaller.support) larger.support[reason] += time;
  std::ranges::set_union(smaller.mend.origins, std::exchange(larger.mend.origins, {}),
                         std::back_inserter(larger.mend.origins));
  std::vector<Spell> spells;
  std::ranges::merge(std::exchange(larger.finding.spells, {}), smaller.finding.spells, std::back_inserter(spells), {},
                     &Spell::from, &Spell::from);
  for (const Spell& spell : spells) extend_spells(larger.finding.spells, spell, true);
  if (larger.reason != smaller.reason) return;
  larger.as_culprit.add(smaller.as_culprit);
  larger.as_waiter.add(smaller.as_waiter);
}

}  // namespace

void join_equal_findings(std::span<Tracked> tracked, std::span<Loss> losses) {
  const auto may_join = [](const Tracked& one) {
    return one.counts_losses() && one.finding.hang() == nullptr && one.is_sampled && one.finding.lost > 0ns;
  };
  for (Tracked& larger : tracked) {
    for (Tracked& smaller : tracked) {
      if (&larger != &smaller && may_join(larger) && may_join(smaller) && larger.finding.lost >= smaller.finding.lost &&
          blame_one_function(larger.reason, larger.finding.waits().cause, smaller.reason,
                             smaller.finding.waits().cause))
        absorb(larger, smaller, losses);
    }
  }
}

}  // namespace waitline
