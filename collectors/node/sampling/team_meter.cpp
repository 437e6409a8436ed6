#include "collectors/node/sampling/team_meter.hpp"

#include "core/openmp_names.hpp"

namespace waitline {
namespace {

constexpr auto kConstructNames =
    std::to_array<const char*>({"omp parallel", "omp barrier", "omp critical", kOmpOrdered, "omp_set_lock"});
/// Programs open a wide region just to count or pin their threads. A size counts once it has been used for this long,
/// or for half the time of so many regions.
constexpr Duration kRealWork = 100ms;
constexpr std::uint32_t kRegionsThatTell = 10;
/// The beginning and the end of a region each raise it twice.
constexpr std::uint32_t kVersionsPerRegion = 4;

/// The ring may hold any number, and no thread loses more than all its time.
Duration time_of(double ticks, double rate, Duration most) {
  return Duration{static_cast<std::int64_t>(std::clamp(ticks * rate, 0.0, nanoseconds(most)))};
}

}  // namespace

TeamMeter::TeamMeter(const ring::Team& team, SiteNamer& namer, AddressSpace& space, bool joins_late)
    : team_(team), namer_(namer), space_(space), awaits_start_(joins_late) {}

void TeamMeter::begin_here(const Moment& moment) {
  before_ = regions_until(moment).value_or(Regions{team_.in_regions.load(), team_.in_regions_by_threads.load()});
  for (std::uint32_t index = 0; index < ring::kMaxConstructs && threads() > 1; ++index) {
    const ring::Construct& construct = team_.constructs.at(index);
    if (construct.count.load() > 0)
      known_[index] = {kNoSite, construct.count.load(), construct.waited.load(), construct.behind_locks.load()};
  }
}

std::optional<TeamMeter::Regions> TeamMeter::regions_until(const Moment& moment) const {
  for (int attempt = 0; attempt < 64; ++attempt) {
    const std::uint32_t version = team_.version.load();
    Regions regions{team_.in_regions.load(), team_.in_regions_by_threads.load()};
    const Ticks since = team_.open_since.load();
    const std::uint64_t in_mpi = moment.ticks_in_mpi - std::min(moment.ticks_in_mpi, team_.in_mpi_before_open.load());
    if (version % 2 != 0 || version != team_.version.load()) continue;
    const std::uint64_t open = since == Ticks{} ? 0 : raw(moment.now) - std::min(raw(moment.now), raw(since) + in_mpi);
    return Regions{regions.ticks + open, regions.by_threads + open * latest_team()};
  }
  return std::nullopt;
}

void TeamMeter::update_size(const Moment& moment, bool has_ended) {
  const std::optional<Regions> regions = team_.threads.load() > 0 ? regions_until(moment) : std::nullopt;
  if (!regions) return;
  const auto all = static_cast<double>(regions->ticks);
  const bool has_enough = has_ended || team_.version.load() >= kRegionsThatTell * kVersionsPerRegion;
  const double least = std::min(nanoseconds(kRealWork) / moment.nanoseconds_a_tick, has_enough ? all / 2 : HUGE_VAL);
  const double open = std::max(all - static_cast<double>(team_.in_regions.load()), 0.0);
  double in_larger = 0;
  for (std::uint32_t size = ring::kMaxTeam; size > size_; --size) {
    in_larger += static_cast<double>(team_.in_regions_by_size.at(size).load()) + (size == latest_team() ? open : 0);
    if (in_larger > least) size_ = size;
  }
}

void TeamMeter::add_to(Run& run, const Moment& moment) {
  const double rate = moment.nanoseconds_a_tick;
  if (rate > 0) update_size(moment, run.status->finalized || run.status->ended);
  const std::uint32_t size = run.status->threads = size_;
  if (rate == 0) return;
  if (std::exchange(awaits_start_, false)) {
    useful_before_ = run.status->useful();
    return begin_here(moment);
  }
  const std::optional<Regions> regions = regions_until(moment);
  // What looked serial until now may have been the new library's regions.
  if (const std::uint8_t late = team_.late_libraries.load(); regions && std::exchange(late_libraries_, late) != late) {
    useful_before_ = run.status->useful();
    before_ = *regions;
    earlier_idle_ += std::exchange(idle_, 0ns);
  }
  if (size == 1) return;
  add_waits(run, rate);
  if (!regions || (gaps() & (ring::kHasOtherTeams | ring::kHasSeveralRuntimes)) != 0) return;
  const Duration useful = std::max(run.status->useful() - useful_before_, 0ns);
  const Duration serial = useful - time_of(static_cast<double>(regions->ticks - before_.ticks), rate, useful);
  const Duration in_teams =
      time_of(static_cast<double>(regions->by_threads - before_.by_threads), rate, size * (useful - serial));
  if (const Duration idle = size * useful - serial - in_teams; idle > idle_)
    run.own_losses.push_back({Metric::kOmpIdle, idle - std::exchange(idle_, idle)});
}

void TeamMeter::add_waits(Run& run, double rate) {
  const Duration most = threads() * run.status->span();
  Duration in_doacross = in_doacross_;
  for (std::uint32_t index = 0; index < ring::kMaxConstructs; ++index) {
    const ring::Construct& construct = team_.constructs.at(index);
    const std::uint64_t waited = construct.waited.load();
    if (waited == 0 || waited <= known_[index].waited) continue;
    Known& known = known_[index];
    const ring::ConstructKind kind = std::min(construct.kind.load(), ring::kLastConstructKind);
    const bool is_lock = kind > ring::ConstructKind::kBarrier;
    if (known.site == kNoSite)
      known.site =
          namer_.name_construct(construct.follows_dynamic_loop.load() ? kOmpDynamicLoop : kConstructNames.at(raw(kind)),
                                space_.find(construct.address.load(), JobTime::max()));
    if (is_lock) note_section(index);
    const auto more = [](std::uint64_t& before, std::uint64_t sum) { return sum - std::exchange(before, sum); };
    const Duration time = time_of(static_cast<double>(more(known.waited, waited)), rate, std::max(most - waited_, 0ns));
    Duration behind_locks =
        time_of(static_cast<double>(more(known.behind_locks, construct.behind_locks.load())), rate, time);
    if (!is_lock) {
      // A thread that has waited for earlier iterations comes that much later to its barrier.
      const Duration behind_iterations = std::min(time - behind_locks, in_doacross);
      behind_locks += behind_iterations;
      in_doacross -= behind_iterations;
      in_doacross_ = 0ns;
    }
    run.own_losses.push_back({is_lock ? Metric::kWaitOmpLock : Metric::kWaitOmpBarrier, time, known.site,
                              more(known.count, construct.count.load()), behind_locks});
    waited_ += time;
  }
}

void TeamMeter::note_section(std::uint32_t index) {
  const ring::Construct& construct = team_.constructs.at(index);
  const std::optional<CodeAddress> taken = space_.find(construct.address.load(), JobTime::max());
  if (!taken) return;
  const Symbols& symbols = taken->module->symbols();
  const std::uint64_t function = symbols.function_start(taken->address);
  // A release that ends its function is a jump, and returns to another one.
  const std::optional<CodeAddress> released = space_.find(construct.release.load(), JobTime::max());
  const bool has_end = released && released->module == taken->module && released->address > taken->address &&
                       symbols.function_start(released->address) == function;
  sections_[index] = {taken->module, function, taken->address, has_end ? released->address : UINT64_MAX};
}

void TeamMeter::add_doacross_wait(Run& run, const CodeAddress& caller, Duration time) {
  if (size_ == 1) return;
  run.own_losses.push_back({Metric::kWaitOmpLock, time, namer_.name_construct(kOmpOrderedDepend, caller)});
  waited_ += time;
  in_doacross_ += time;
  const std::uint64_t function = caller.module->symbols().function_start(caller.address);
  if (doacross_loops_.size() < ring::kMaxConstructs &&
      std::ranges::count(doacross_loops_, function, &Section::function) == 0)
    doacross_loops_.push_back({caller.module, function, function, UINT64_MAX});
}

bool TeamMeter::holds_lock(std::span<const CodeAddress> stack) const {
  const auto is_within = [&](const Section& section) {
    return std::ranges::any_of(stack, [&](const CodeAddress& frame) {
      return frame.module == section.module && frame.address > section.from && frame.address <= section.to &&
             section.module->symbols().function_start(frame.address) == section.function;
    });
  };
  return std::ranges::any_of(doacross_loops_, is_within) ||
         std::ranges::any_of(sections_, [&](const auto& entry) { return is_within(entry.second); });
}

}  // namespace waitline
