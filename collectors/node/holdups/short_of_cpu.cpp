#include "collectors/node/holdups/short_of_cpu.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenSearchesForNeighbours = 500ms;
/// The search reads every process, so a brief shortage does not set it off.
constexpr std::uint32_t kLooksBeforeSearch = 10;
/// A thread or two beyond the cores come and go in any program.
constexpr double kCrowd = 1.5;

}  // namespace

void ShortOfCpu::judge(const Moment& moment, Books& books) {
  const Sights ready = sights_where(moment.threads, &ThreadSight::runs);
  // A team that is watched has findings of its own.
  const Sights of_library = sights_where(
      ready, [](const ThreadSight& one) { return one.library != ThreadLibrary::kNone && !one.is_sampled_elsewhere; });
  const Sights own = sights_where(ready, [](const ThreadSight& one) { return one.library == ThreadLibrary::kNone; });
  const Demand all = moment.demand() + moment.of_siblings;

  Books crowded;
  if (!of_library.empty() && !own.empty() && all.threads >= kCrowd * moment.cores) {
    const Placement crowd{.threads = static_cast<std::uint32_t>(std::lround(all.threads)),
                          .ranks = static_cast<std::uint32_t>(std::lround(all.ordinary)),
                          .cpus = static_cast<std::uint32_t>(std::ceil(moment.cores)),
                          .library = of_library.front()->library};
    // A thread that has a CPU may only spin on it, for one that has none.
    const double useful = moment.cpu_of(sights_where(ready, [](const ThreadSight& one) { return !one.spins; }));
    const double due = static_cast<double>(own.size()) * std::min(moment.cores / all.ordinary, 1.0);
    crowded.add({.kind = LossKind::kShortOfCpu, .placement = crowd}, {1 - std::min(moment.cpu_of(own), useful) / due},
                own, moment);
  }
  beside_library_.pass(std::move(crowded), moment, books);

  // The job's own threads that only keep each other from the CPU lose it nothing.
  const double share = ready.empty() ? 0 : 1 - all.cpu / std::min(all.threads, moment.cores);
  if (share >= kLeastShare && moment.time >= next_search_ && ++short_looks_ > kLooksBeforeSearch) {
    neighbours_ = moment.informant.neighbours();
    next_search_ = moment.time + kBetweenSearchesForNeighbours;
  }
  if (share < kLeastShare) short_looks_ = 0;
  Books displaced;
  displaced.add({LossKind::kShortOfCpu}, {share}, own, moment);
  Books through;
  beside_others_.pass(std::move(displaced), moment, through);
  for (Holdup& holdup : through.holdups) holdup.circumstances.command = neighbours_;
  books.take(through);
}

}  // namespace waitline
