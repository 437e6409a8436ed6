#include "collectors/node/crowding.hpp"

#include <sched.h>

#include <algorithm>
#include <unordered_set>

namespace waitline {

CpuSet allowed_cpus(pid_t thread) {
  cpu_set_t allowed;
  CpuSet set;
  if (sched_getaffinity(thread, sizeof allowed, &allowed) != 0) return set;
  for (std::size_t cpu = 0; cpu < set.size(); ++cpu) set[cpu] = CPU_ISSET(cpu, &allowed);
  return set;
}

std::vector<Placement> find_crowds(std::span<const std::vector<CpuSet>> ranks, std::size_t cpus) {
  std::unordered_set<CpuSet> sets;
  CpuSet used;
  for (const std::vector<CpuSet>& threads : ranks) {
    sets.insert(threads.begin(), threads.end());
    for (const CpuSet& set : threads) used |= set;
  }
  std::vector<Placement> placements(ranks.size());
  std::vector<std::uint32_t> within(ranks.size());
  for (const CpuSet& set : sets) {
    Placement crowd{.cpus = static_cast<std::uint32_t>(set.count()),
                    .free_cpus = static_cast<std::uint32_t>(cpus - std::min(cpus, used.count()))};
    for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
      within[rank] =
          std::ranges::count_if(ranks[rank], [&](const CpuSet& own) { return own.any() && (own & set) == own; });
      crowd.threads += within[rank];
      crowd.ranks += within[rank] > 0 ? 1 : 0;
    }
    for (std::size_t rank = 0; rank < ranks.size() && crowd.is_crowded(); ++rank) {
      Placement& known = placements[rank];
      if (within[rank] > 0 && (!known.is_crowded() || crowd.threads * known.cpus > known.threads * crowd.cpus))
        known = crowd;
    }
  }
  return placements;
}

}  // namespace waitline
