#include "agg/partition/planner.hpp"

#include <metis.h>

#include <array>
#include <map>
#include <numeric>

namespace waitline {
namespace {

/// METIS takes integer weights, whose sum must fit 31 bits.
constexpr double kTotalWeight = 1e8;
/// Below this size, METIS's direct k-way method cuts poorly, and several tries cost nothing.
constexpr idx_t kSmallGraph = 1024;
constexpr idx_t kMediumGraph = 8192;

/// Aggregator 0 also merges everyone's results. Among this many, that weighs enough to give it a smaller part.
constexpr idx_t kManyParts = 8;

/// The others take at most 2.5 % more for it.
std::vector<real_t> shares_of(idx_t parts) {
  const double others = parts - 1;
  const double relief = std::min(0.025 * others, 0.9);
  std::vector<real_t> shares(static_cast<std::size_t>(parts), static_cast<real_t>((1 + relief / others) / parts));
  shares.front() = static_cast<real_t>((1 - relief) / parts);
  return shares;
}

idx_t to_weight(double share) { return 1 + static_cast<idx_t>(share * kTotalWeight); }

/// A rank that is heavier than a part fills one alone, and the other ranks share the rest. Told such a rank's true
/// load, METIS gives up on the balance.
double load_of_a_part(const InteractionGraph& graph, idx_t parts) {
  std::vector<double> loads(graph.ranks());
  for (std::uint32_t rank = 0; rank < graph.ranks(); ++rank) loads[rank] = graph.load(rank);
  std::ranges::partial_sort(loads, loads.begin() + parts, std::greater{});
  double rest = std::reduce(loads.begin(), loads.end());
  for (auto heaviest = loads.begin(); parts > 1 && *heaviest * parts > rest; --parts) rest -= *heaviest++;
  return rest / parts;
}

/// METIS cannot split a part that one heavy rank dominates. This moves that rank's companions to the lightest parts.
void relieve_heavy_parts(const std::vector<idx_t>& loads, idx_t parts, std::vector<idx_t>& part_of) {
  constexpr double kTolerated = 1.1;
  std::vector<double> sums(static_cast<std::size_t>(parts));
  for (std::size_t rank = 0; rank < loads.size(); ++rank) sums[part_of[rank]] += loads[rank];
  const double mean = std::reduce(sums.begin(), sums.end()) / parts;
  std::vector<bool> heavy;
  for (const double sum : sums) heavy.push_back(sum > kTolerated * mean);
  for (std::size_t rank = 0; rank < loads.size(); ++rank) {
    double& own = sums[part_of[rank]];
    if (!heavy[part_of[rank]] || own <= mean) continue;
    const auto lightest = std::ranges::min_element(sums);
    if (*lightest + loads[rank] > kTolerated * mean || loads[rank] > mean / 2) continue;
    own -= loads[rank];
    *lightest += loads[rank];
    part_of[rank] = static_cast<idx_t>(lightest - sums.begin());
  }
}

/// Empty if METIS fails.
std::vector<idx_t> cut(const InteractionGraph& graph, idx_t parts) {
  auto vertices = static_cast<idx_t>(graph.ranks());
  std::vector<idx_t> first(graph.ranks() + 1);
  graph.for_each_edge([&](std::uint32_t one, std::uint32_t other, double) {
    ++first[one + 1];
    ++first[other + 1];
  });
  std::partial_sum(first.begin(), first.end(), first.begin());
  std::vector<idx_t> neighbours(static_cast<std::size_t>(first.back()) + 1);
  std::vector<idx_t> weights(neighbours.size());
  std::vector<idx_t> next = first;
  graph.for_each_edge([&](std::uint32_t one, std::uint32_t other, double share) {
    for (const auto& [from, to] : {std::pair(one, other), std::pair(other, one)}) {
      const auto place = static_cast<std::size_t>(next[from]++);
      neighbours[place] = static_cast<idx_t>(to);
      weights[place] = to_weight(share);
    }
  });
  std::vector<idx_t> loads(graph.ranks());
  const double full = load_of_a_part(graph, parts);
  for (std::uint32_t rank = 0; rank < graph.ranks(); ++rank) loads[rank] = to_weight(std::min(graph.load(rank), full));

  const bool small = vertices < kSmallGraph;
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_SEED] = 1;
  options[METIS_OPTION_NCUTS] = small ? 8 : vertices <= kMediumGraph ? 2 : 1;
  options[METIS_OPTION_UFACTOR] = small ? 20 : 30;  // thousandths, and in the recursive method for each level
  idx_t constraints = 1;
  idx_t cut_weight = 0;
  std::vector<idx_t> part_of(graph.ranks());
  const int result = (small ? METIS_PartGraphRecursive : METIS_PartGraphKway)(
      &vertices, &constraints, first.data(), neighbours.data(), loads.data(), nullptr, weights.data(), &parts,
      parts < kManyParts ? nullptr : shares_of(parts).data(), nullptr, options.data(), &cut_weight, part_of.data());
  if (result != METIS_OK) return {};
  relieve_heavy_parts(loads, parts, part_of);
  return part_of;
}

/// Gives each part to the aggregator that has most of it already, largest overlap first.
Owners relabel(const std::vector<idx_t>& part_of, std::uint32_t aggregators, const Owners& current) {
  std::map<std::pair<idx_t, AggregatorRank>, std::uint32_t> overlaps;
  for (std::size_t rank = 0; rank < current.size(); ++rank) ++overlaps[{part_of[rank], current[rank]}];
  std::vector<std::pair<std::pair<idx_t, AggregatorRank>, std::uint32_t>> sorted(overlaps.begin(), overlaps.end());
  std::ranges::stable_sort(sorted, std::greater{}, [](const auto& overlap) { return overlap.second; });
  std::map<idx_t, AggregatorRank> labels;
  std::vector<bool> taken(aggregators);
  if (aggregators >= kManyParts) taken[raw(labels[0] = kFirstAggregator)] = true;
  for (const auto& [pair, count] : sorted) {
    if (!taken[raw(pair.second)] && labels.insert(pair).second) taken[raw(pair.second)] = true;
  }
  Owners owners;
  for (const idx_t part : part_of) {
    if (!labels.contains(part)) {
      const auto free = std::find(taken.begin(), taken.end(), false);
      *free = true;
      labels[part] = AggregatorRank{static_cast<std::uint32_t>(free - taken.begin())};
    }
    owners.push_back(labels[part]);
  }
  return owners;
}

}  // namespace

Owners propose_owners(const InteractionGraph& graph, std::uint32_t aggregators, const Owners& current) {
  if (aggregators < 2 || graph.ranks() <= aggregators) return current;
  const std::vector<idx_t> part_of = cut(graph, static_cast<idx_t>(aggregators));
  return part_of.empty() ? current : relabel(part_of, aggregators, current);
}

std::uint32_t count_moved(const Owners& before, const Owners& after) {
  return std::inner_product(before.begin(), before.end(), after.begin(), 0U, std::plus{}, std::not_equal_to{});
}

}  // namespace waitline
