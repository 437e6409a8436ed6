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
  // The job's ordinary threads that only keep each other from the CPU lose it nothing.
  const auto missing = [&](const Sights& some) {
    return some.empty()
               ? 0
               : std::max(1 - moment.cpu_of(some) / std::min(static_cast<double>(some.size()), moment.cores), 0.0);
  };

  Books crowded;
  if (!of_library.empty() && static_cast<double>(ready.size()) >= kCrowd * moment.cores) {
    const Placement crowd{.threads = static_cast<std::uint32_t>(ready.size()),
                          .ranks = static_cast<std::uint32_t>(own.size()),
                          .cpus = static_cast<std::uint32_t>(std::ceil(moment.cores)),
                          .library = of_library.front()->library};
    crowded.add({.kind = LossKind::kShortOfCpu, .placement = crowd}, {missing(own)}, own, moment);
  }
  beside_library_.pass(std::move(crowded), moment, books);

  const double share = missing(ready);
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
