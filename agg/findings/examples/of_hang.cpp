#include "agg/findings/examples/examples.hpp"

namespace waitline {

Example example_of_hang(const Hang& hang, Duration end, Duration length) {
  Example example{std::max(end - length, 0ns), end};
  std::vector<WorldRank> ranks;
  for (const std::vector<WorldRank>* some : {&hang.waits.causing, &hang.waits.waiting}) {
    for (const WorldRank rank : std::span(*some).first(std::min(some->size(), kExampleRows / 2))) {
      if (std::ranges::count(ranks, rank) == 0) ranks.push_back(rank);
    }
  }
  std::ranges::sort(ranks);
  for (std::uint32_t row = 0; row < ranks.size(); ++row) {
    const auto call = std::ranges::find_if(
        hang.stuck, [&](const StuckCall& stuck) { return std::ranges::binary_search(stuck.ranks, ranks[row]); });
    const bool waits = call != hang.stuck.end();
    example.rows.push_back({ranks[row],
                            0,
                            {{example.start, end, waits ? Example::Doing::kWait : Example::Doing::kCause,
                              waits ? call->call : hang.waits.cause.place.function}}});
    // Ranks in one call share a list, which says whom each waits for only if that leaves no choice.
    for (std::uint32_t other = 0; waits && other < ranks.size(); ++other) {
      const auto own = static_cast<std::size_t>(std::ranges::count(call->waits_for, ranks[row]));
      if (other == row || !std::ranges::binary_search(call->waits_for, ranks[other]) ||
          (call->ranks.size() > 1 && call->waits_for.size() - own > 1))
        continue;
      const Duration at = end - (end - example.start) * (row + 1) / 40;
      example.arrows.push_back({other, at, row, at});
    }
  }
  return example;
}

}  // namespace waitline
