// The times in which a finding held.
#pragma once

#include "agg/tracking/thresholds.hpp"
#include "core/finding.hpp"

namespace waitline {

/// Lengthens the last spell, or adds one if it `begins` later. Of too many, the closest two become one.
inline void extend_spells(std::vector<Spell>& spells, Spell spell, bool begins) {
  if (spells.empty() || (begins && spell.from > spells.back().to)) spells.push_back(spell);
  spells.back().to = std::max(spells.back().to, spell.to);
  if (spells.size() <= kMaxSpells) return;
  auto closest = spells.begin();
  for (auto one = spells.begin(); one + 1 != spells.end(); ++one) {
    if (one[1].from - one->to < closest[1].from - closest->to) closest = one;
  }
  closest->to = closest[1].to;
  spells.erase(closest + 1);
}

}  // namespace waitline
