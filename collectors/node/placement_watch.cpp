#include "collectors/node/placement_watch.hpp"

#include <thread>

#include "collectors/node/tree/launch.hpp"
#include "os/process_tree.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenPlacements = 500ms;
/// The system's own work, and the collector's, take less of a rank's time than this.
constexpr double kKeptOffCpu = 0.2;

/// Its binding is to blame only if it has one, and if it could have used more CPUs itself.
Launcher binder_of(const WatchedRank& rank, const Placement& crowd) {
  const bool may_bind = crowd.free_cpus > 0 && allowed_cpus(parent_of(rank.process())).count() > crowd.cpus &&
                        !Launch(rank.process()).is_unbound();
  return may_bind ? rank.identity().launcher : Launcher::kNone;
}

}  // namespace

std::pair<double, double> PlacementWatch::displaced_shares(std::span<WatchedRank* const> ranks, Duration passed) {
  const std::map<pid_t, Times> before = std::exchange(times_, {});
  std::pair<double, double> shares(1, 0);
  for (const WatchedRank* rank : ranks) {
    const Times now = times_[rank->process()] = {rank->queued(), process_cpu_time(rank->process())};
    const Times last = before.contains(rank->process()) ? before.at(rank->process()) : now;
    const double queued = seconds(now.queued - last.queued) / seconds(passed);
    // What the process has used beyond its team went to its other threads, and those are no neighbours.
    const double of_team = (1 - queued) * static_cast<double>(rank->team_ids().size());
    const double share = queued - std::max(seconds(now.cpu - last.cpu) / seconds(passed) - of_team, 0.0);
    shares = {std::min(shares.first, share), std::max(shares.second, share)};
  }
  return shares;
}

void PlacementWatch::look(std::span<WatchedRank* const> ranks, SiteNamer& namer, NodeTime now) {
  if (now < looked_ + kBetweenPlacements || ranks.empty()) return;
  std::vector<std::vector<CpuSet>> allowed;
  CpuSet used;
  ThreadLibrary library = ThreadLibrary::kNone;
  for (const WatchedRank* rank : ranks) {
    std::vector<CpuSet>& own = allowed.emplace_back();
    std::ranges::transform(rank->team_ids(), std::back_inserter(own), allowed_cpus);
    used |= own.front();
    for (const auto& [thread, starter] : rank->library_threads(now)) {
      own.push_back(allowed_cpus(thread));
      library = starter;
    }
  }
  const std::vector<Placement> crowds = find_crowds(allowed, std::thread::hardware_concurrency());
  const auto [least, most] = displaced_shares(ranks, now - std::exchange(looked_, now));
  const bool is_displaced = most >= kKeptOffCpu && std::ranges::none_of(crowds, &Placement::is_crowded);
  const auto is_own = [&](pid_t process) { return std::ranges::count(ranks, process, &WatchedRank::process) > 0; };
  const CodePlace others{is_displaced ? neighbours_.busiest(used, namer.modules.user(), is_own, now) : ""};
  const bool are_all_short = is_displaced && least >= kKeptOffCpu;
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    Placement placement = crowds[index];
    if (placement.is_crowded())
      std::tie(placement.launcher, placement.library) = std::pair(binder_of(*ranks[index], placement), library);
    placement.are_all_short = are_all_short && were_all_short_;
    if (!others.function.empty()) placement.neighbours = namer.name_construct(others.function, std::nullopt);
    ranks[index]->place(placement);
  }
  were_all_short_ = are_all_short;
}

}  // namespace waitline
