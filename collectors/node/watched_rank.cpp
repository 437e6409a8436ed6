#include "collectors/node/watched_rank.hpp"

namespace waitline {

WatchedRank::WatchedRank(ring::Reader ring, pid_t process) : ring_(std::move(ring)), process_(process) {}

std::optional<std::string> WatchedRank::note() const {
  const bool corrupt = ring_.corrupt() || corrupt_records_ > 0;
  if (!corrupt && !ring_.header().aborted.load()) return std::nullopt;
  const std::string rank = "Rank " + std::to_string(raw(identity().rank));
  if (corrupt) return rank + " has overwritten its ring, so some of its events are lost.";
  return rank + " called MPI_Abort with code " + std::to_string(ring_.header().abort_code.load()) + ".";
}

SiteId WatchedRank::site_of(ring::PathIndex index, SiteNamer& namer) {
  if (raw(index) < sites_.size() && sites_[raw(index)] != kNoSite) [[likely]]
    return sites_[raw(index)];
  const std::optional<ring::Path> path = ring_.path(index);
  if (!path) return kNoSite;
  sites_.resize(std::max<std::size_t>(sites_.size(), raw(index) + 1));
  return sites_[raw(index)] = namer.name(ring_, *path);
}

Event WatchedRank::convert(const ring::Record& record, const TickMap& clock, SiteNamer& namer) {
  constexpr Event kGap{.kind = EventKind::kGap, .flags = kLastOfCall};
  if (record.kind == EventKind::kGap) return kGap;
  const SiteId site = site_of(record.site, namer);
  if (site == kNoSite || !is_valid(record, identity().ranks)) [[unlikely]] {
    ++corrupt_records_;
    return kGap;
  }
  const JobTime enter = clock.to_job_time(record.enter);
  const JobTime exit = std::max(enter, clock.to_job_time(record.exit));
  Event event{enter, exit, site, record.kind, record.role, record.flags, record.thread};
  if (record.has_message()) {
    const MessagePart<Ticks>& message = record.message;
    const bool marks_own_entry = message.mark == record.enter || message.mark == Ticks{};
    event.message = {marks_own_entry ? enter : clock.to_job_time(message.mark), message.sum, message.bytes,
                     message.envelope, message.request};
  } else if (record.kind == EventKind::kCollective) {
    event.collective = record.collective;
    event.collective.lead = event.collective.trail = 0ns;
  }
  return event;
}

void WatchedRank::update_status(const TickMap& clock, bool alive) {
  const Ticks now = read_ticks(identity().tick_source);
  if (alive) last_seen_alive_ = now;
  const std::optional<ring::ThreadView> main = ring_.thread(0);
  const Ticks finalize_enter = ring_.header().finalize_enter.load(std::memory_order_acquire);
  status_.observed = std::max(status_.observed + 1ns, clock.to_job_time(now));
  status_.dropped = ring_.header().dropped.load(std::memory_order_relaxed) + corrupt_records_;
  status_.finalized = finalize_enter != Ticks{};
  status_.ended = !alive && !has_backlog();
  if (status_.from == JobTime{}) {
    status_.began = clock.to_job_time(identity().init_enter);
    status_.from = status_.until = std::max(status_.began, clock.to_job_time(identity().init_exit));
  }
  if (!main) return;

  const Ticks until = status_.finalized ? finalize_enter : std::max(last_seen_alive_, main->since);
  const bool in_call = main->activity == ring::Activity::kInCall && main->since < until;
  const auto ticks_in_mpi = static_cast<double>(main->ticks_in_mpi + (in_call ? raw(until) - raw(main->since) : 0));
  const auto all_ticks = static_cast<double>(std::max<std::uint64_t>(1, raw(until) - raw(identity().init_exit)));
  status_.until = std::max(status_.from, clock.to_job_time(until));
  status_.in_mpi =
      std::min(status_.span(), from_seconds(seconds(status_.span()) * std::min(1.0, ticks_in_mpi / all_ticks)));
}

Run WatchedRank::drain(std::uint64_t most, const TickMap& clock, SiteNamer& namer) {
  const bool alive = !process_has_ended();  // first, so that an ended process's last records are seen
  Run run{identity().rank, ring_.position()};
  run.events.reserve(std::min(most, ring_.backlog()));
  ring_.read(most, [&](const ring::Record& record) { run.events.push_back(convert(record, clock, namer)); });
  update_status(clock, alive);
  run.status = status_;
  return run;
}

}  // namespace waitline
