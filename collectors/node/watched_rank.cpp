#include "collectors/node/watched_rank.hpp"

#include "os/system.hpp"

namespace waitline {
namespace {

constexpr Duration kSteadyAfter = 200ms;
constexpr Duration kEndOfPolling = 20ms;
/// A few seconds.
constexpr std::uint64_t kLeaseCycles = 10'000'000'000;

/// The ring could name any thread on the node, and in a container it counts them differently.
pid_t main_thread(const ring::Reader& ring, pid_t process) {
  const pid_t thread = ring.header().threads[0].thread_id.load();
  const std::string folder = "/proc/" + std::to_string(process) + "/task/" + std::to_string(thread);
  return access(folder.c_str(), F_OK) == 0 ? thread : process;
}

std::vector<Need> needs_of(const ring::ThreadView& thread) {
  std::vector<Need> needs = thread.needs;
  if (thread.awaited_count > needs.size()) needs.push_back({Awaits::kUnknown});
  return needs;
}

}  // namespace

WatchedRank::WatchedRank(ring::Reader ring, pid_t process, SiteNamer& namer, Tenure tenure, RankSampler::Reach reach)
    : ring_(std::move(ring)),
      process_(process),
      namer_(namer),
      space_(process, namer.modules),
      team_(ring_.header().team, namer, space_,
            !ring_.header().listening.load() || tenure == Tenure::kLeased || ring_.memo().written.load() != 0),
      sampler_(process, main_thread(ring_, process), namer, space_, team_, reach),
      memory_(namer),
      tenure_(tenure),
      was_dormant_(!ring_.header().listening.load()) {
  join();
  listen();
}

void WatchedRank::join() {
  ring::Memo& memo = ring_.memo();
  const bool has_predecessor = tenure_ == Tenure::kService && memo.written.load() != 0;
  // What a collector has left behind is still wanted; what an attach has, is not.
  if (was_dormant_ || tenure_ == Tenure::kLeased) {
    joined_ = read_ticks(identity().tick_source);
    ring_.skip_backlog();
    ticks_in_mpi_before_ = ring_.header().threads[0].ticks_in_mpi.load();
    dropped_before_ = ring_.header().dropped.load();
    unknown_calls_before_ = ring_.header().calls_on_unknown_communicators.load();
    ticks_with_other_jobs_before_ = ring_.header().ticks_with_other_jobs.load();
  } else if (has_predecessor) {
    joined_ = memo.joined;
    ticks_in_mpi_before_ = memo.ticks_in_mpi_before;
    dropped_before_ = memo.dropped_before;
    was_dormant_ = memo.was_dormant != 0;
  }
  first_position_ = has_predecessor ? memo.first_position : ring_.position();
  if (first_position_ > ring_.position() || ring_.position() - first_position_ > std::uint64_t{1} << 60U)
    first_position_ = ring_.position();
  if (tenure_ != Tenure::kService) return;
  ring_.hold_back();
  memo.first_position = first_position_;
  memo.joined = joined_;
  memo.ticks_in_mpi_before = ticks_in_mpi_before_;
  memo.dropped_before = dropped_before_;
  memo.was_dormant = was_dormant_ ? 1 : 0;
  memo.written.store(1);
}

void WatchedRank::note_chunk(std::uint64_t number) {
  if (tenure_ == Tenure::kService && (held_.empty() || held_.back().end != ring_.position()))
    held_.push_back({number, ring_.position()});
}

void WatchedRank::free_chunks_before(std::uint64_t number) {
  for (; !held_.empty() && held_.front().chunk < number; held_.pop_front()) ring_.free_before(held_.front().end);
}

void WatchedRank::listen() {
  const std::uint64_t lease = identity().tick_source == TickSource::kCycleCounter ? kLeaseCycles : kLeaseCycles / 2;
  if (!released_)
    ring_.listen(tenure_ == Tenure::kLeased ? std::optional(Ticks{raw(read_ticks(identity().tick_source)) + lease})
                                            : std::nullopt);
}

void WatchedRank::time_core(CoreMeter& meter) {
  // A core's speed changes within seconds.
  constexpr Duration kOldestTiming = 1s;
  const std::optional<int> cpu = sampler_.cpu();
  const std::optional<CoreMeter::Timing> timing = cpu ? meter.ask(*cpu) : std::nullopt;
  if (!timing || timing->at <= std::max(last_timing_, node_now() - kOldestTiming)) return;
  last_timing_ = timing->at;
  status_.yardsticks += timing->took;
  ++status_.yardstick_count;
}

std::optional<Note> WatchedRank::note() const {
  if (ring_.corrupt() || corrupt_records_ > 0) return Note{NoteKind::kCorruptRing, {identity().rank}};
  if (ring_.header().aborted.load())
    return Note{NoteKind::kAborted, {identity().rank}, static_cast<std::uint32_t>(ring_.header().abort_code.load())};
  if (ring_.header().path_count.load() >= ring::kMaxPaths)
    return Note{.kind = NoteKind::kTooManyCallPaths, .count = ring::kMaxPaths};
  return joined_ == Ticks{} ? std::nullopt : std::optional(Note{NoteKind::kJoinedLate});
}

std::vector<NoteKind> WatchedRank::team_gaps() const {
  std::vector<NoteKind> notes;
  std::uint8_t gaps = team_.gaps();
  if (sampler_.has_unwatched_team() && (gaps & (ring::kHasNestedTeams | ring::kHasSeveralRuntimes)) == 0)
    gaps |= ring::kHasOtherTeams;
  for (const auto& [gap, note] : {std::pair(ring::kHasTasks, NoteKind::kOpenMpTasks),
                                  {ring::kHasNestedTeams, NoteKind::kNestedTeams},
                                  {ring::kHasOtherTeams, NoteKind::kUnwatchedThreads}}) {
    if ((gaps & gap) != 0) notes.push_back(note);
  }
  // A runtime that is only loaded hides nothing.
  if ((gaps & ring::kHasSeveralRuntimes) != 0 && (sampler_.has_unwatched_team() || team_.threads() > 1))
    notes.push_back(NoteKind::kSeveralRuntimes);
  return notes;
}

SiteId WatchedRank::site_of(ring::PathIndex index) {
  if (raw(index) < sites_.size() && sites_[raw(index)] != kNoSite) [[likely]]
    return sites_[raw(index)];
  const std::optional<ring::Path> path = ring_.path(index);
  if (!path) return kNoSite;
  sites_.resize(std::max<std::size_t>(sites_.size(), raw(index) + 1));
  return sites_[raw(index)] = namer_.name(ring_, *path, space_);
}

void WatchedRank::convert(const ring::Record& record, const TickMap& clock, Event& event) {
  const SiteId site = record.kind != EventKind::kGap ? site_of(record.site) : kNoSite;
  if ((site == kNoSite && record.kind != EventKind::kRegion) || record.exit == Ticks{} ||
      !is_valid(record, identity().ranks)) [[unlikely]] {
    if (record.kind != EventKind::kGap) ++corrupt_records_;
    event = Event::gap();
    return;
  }
  const JobTime enter = clock.to_job_time(record.enter);
  const JobTime exit = std::max(enter, clock.to_job_time(record.exit));
  event.set(enter, exit, site, record.kind, record.role, record.thread).flags = record.flags;
  if (record.has_message()) {
    const MessagePart<Ticks>& message = record.message;
    const bool marks_own_entry = message.mark == record.enter || message.mark == Ticks{};
    new (&event.message) MessagePart<JobTime>{marks_own_entry ? enter : clock.to_job_time(message.mark), message.sum,
                                              message.bytes, message.envelope, message.request};
  } else if (record.kind == EventKind::kCollective) {
    event.collective = record.collective;
    if (record.has(kNonblocking)) {
      const auto [started, comm] = record.collective.detail.as<CollectiveDetail::Started<Ticks>>();
      event.collective.detail.set(CollectiveDetail::Started<Duration>{std::max(enter - clock.to_job_time(started), 0ns),
                                                                      record.has(kHasDetails) ? comm : 0});
    } else if (!record.has(kHasDetails)) {
      event.collective.detail = {};
    }
  }
}

void WatchedRank::update_status(const TickMap& clock, Ticks now, const std::optional<ring::ThreadView>& main,
                                bool alive) {
  if (alive) last_seen_alive_ = now;
  const Ticks finalize_enter = ring_.header().finalize_enter.load(std::memory_order_acquire);
  status_.observed = std::max(status_.observed + 1ns, clock.to_job_time(now));
  status_.dropped = ring_.header().dropped.load(std::memory_order_relaxed) - dropped_before_ + corrupt_records_;
  status_.finalized = finalize_enter != Ticks{} || released_;
  status_.ended = (!alive || released_) && !has_backlog();
  const bool is_late = joined_ != Ticks{};
  const Ticks start = !is_late                       ? identity().init_exit
                      : !was_dormant_ || lacks_mpi() ? joined_
                      : awake()                      ? ring_.header().woken.load()
                                                     : now;
  if (status_.from == JobTime{}) status_.began = clock.to_job_time(is_late ? joined_ : identity().init_enter);
  if (status_.span() == 0ns) status_.from = status_.until = std::max(status_.began, clock.to_job_time(start));
  if (!main || !awake()) return;

  const Ticks until =
      std::max(start, finalize_enter != Ticks{} ? finalize_enter : std::max(last_seen_alive_, main->since));
  const bool in_call = main->state == ring::ThreadState::kInCall && main->since < until;
  const auto ticks_in_mpi = static_cast<double>(main->ticks_in_mpi - ticks_in_mpi_before_ +
                                                (in_call ? raw(until) - raw(std::max(start, main->since)) : 0));
  const auto all_ticks = static_cast<double>(std::max<std::uint64_t>(1, raw(until) - raw(start)));
  status_.until = std::max(status_.from, clock.to_job_time(until));
  status_.in_mpi =
      std::min(status_.span(), from_seconds(seconds(status_.span()) * std::min(1.0, ticks_in_mpi / all_ticks)));
  moment_ = {until, static_cast<std::uint64_t>(ticks_in_mpi) + ticks_in_mpi_before_,
             nanoseconds(status_.span()) / all_ticks};
  unknown_calls_ = ring_.header().calls_on_unknown_communicators.load() - unknown_calls_before_;
  const auto with_others =
      static_cast<double>(ring_.header().ticks_with_other_jobs.load() - ticks_with_other_jobs_before_);
  with_other_jobs_ = from_seconds(seconds(status_.span()) * std::min(1.0, with_others / all_ticks));
}

Activity WatchedRank::activity(const TickMap& clock, const ring::ThreadView& main) {
  Activity activity{.since = clock.to_job_time(main.since), .origin = sampler_.origin()};
  std::uint32_t known_threads = identity().library_threads;
  for (std::uint32_t index = 0; index < ring_.thread_count(); ++index) {
    const std::optional<ring::ThreadView> view = index == 0 ? main : ring_.thread(index);
    if (view && view->state == ring::ThreadState::kUnused) continue;
    ++known_threads;
    if (!view || view->state != ring::ThreadState::kInCall) {
      activity.others = OtherCallers::kCertain;
      continue;
    }
    activity.calls.push_back({site_of(view->path), std::min(view->role, kLastRole), static_cast<std::uint8_t>(index),
                              clock.to_job_time(view->since), needs_of(*view)});
  }
  if (activity.others == OtherCallers::kNone && identity().any_thread_may_call && sampler_.threads() > known_threads)
    activity.others = OtherCallers::kPossible;
  operations_.describe(activity);
  return activity;
}

std::optional<Activity> WatchedRank::polling(const Run& run, const TickMap& clock,
                                             const std::optional<ring::ThreadView>& main) {
  poll_spell_.follow(run);
  const bool is_in_call = main && main->state == ring::ThreadState::kInCall;
  if (main && (main->state == ring::ThreadState::kPolling || (is_in_call && main->role == Role::kPoll))) {
    const JobTime moment = clock.to_job_time(main->since);
    poll_spell_.note_poll(site_of(main->path), moment, moment, needs_of(*main));
  } else if (is_in_call) {
    poll_spell_.end();
  }
  // Of calls that were passed over, of other jobs and of work without samples, nothing is known.
  if (passed_ || with_other_jobs_ > 0ns || unknown_calls_ > 0 || !sampling_problem().empty()) poll_spell_.end();
  std::optional<Activity> activity = poll_spell_.activity();
  if (!activity) return std::nullopt;
  activity->origin = sampler_.origin();
  operations_.describe(*activity);
  return activity;
}

SiteId WatchedRank::last_place() {
  const std::optional<ring::ThreadView> main = ring_.thread(0);
  return main && main->state == ring::ThreadState::kInCall ? site_of(main->path) : sampler_.last_place();
}

void WatchedRank::pass_over(const Pause& pause, const TickMaps& clocks) {
  if (pause.until == JobTime{}) return;
  const UnreadCalls calls = UnreadCalls(ring_, clocks.at(raw(identity().tick_source)), backlog()).before(pause.until);
  if (calls.records() == 0 || calls.before(pause.from).records() > 0) return;
  if (!passed_) passed_ = Passed{ring_.position()};
  has_paused_ = true;
  if (const auto region = ring_.has_regions() ? calls.last_change_of_region() : std::nullopt) passed_->region = region;
  sampler_.pass_over(next_run_, calls, clocks.at(raw(TickSource::kMonotonic)));
  ring_.skip(calls.records());
}

void WatchedRank::begin(Run& run, bool has_calls, const Pause& pause, const TickMap& clock) {
  run.rank = identity().rank;
  run.first_position = (passed_ && !has_calls ? passed_->position : ring_.position()) - first_position_;
  if (!passed_ || !has_calls) return;
  const Passed passed = *std::exchange(passed_, std::nullopt);
  if (!passed.region || ring_.position() > passed.position + 1) run.events.push_back(Event::gap());
  if (passed.region) {
    // The rank may stay in that region for the whole stretch.
    Event& region = run.events.emplace_back();
    convert(*passed.region, clock, region);
    region.enter = region.exit = std::max(region.exit, clock.to_job_time(ring_.peek(0).enter));
  }
  operations_.pass(Event::gap());
  run.first_position -= run.events.size();
  // Aggregators that have restarted know nothing of the pause, and count its calls as lost.
  run.follows_pause = pause.until != JobTime{};
}

Run WatchedRank::drain(std::uint64_t most, const TickMaps& clocks, const Pause& pause) {
  const TickMap& clock = clocks.at(raw(identity().tick_source));
  // These come before the records, so that every call that had returned by now is among them.
  const bool alive = !process_has_ended();
  const Ticks now = read_ticks(identity().tick_source);
  const std::optional<ring::ThreadView> main = ring_.thread(0);

  if (tenure_ == Tenure::kLeased) listen();
  if (const std::uint32_t unloads = ring_.header().unloads.load(); unloads > 0)
    space_.follow_unloads(unloads, clock.to_job_time(std::min(now, ring_.header().last_unload.load())));
  pass_over(pause, clocks);
  const UnreadCalls waiting(ring_, clock, backlog());
  const bool meets_pause = pause.until != JobTime{} && waiting.before(pause.until).records() > 0;
  const std::uint64_t count = std::min(most, (meets_pause ? waiting.before(pause.from) : waiting).records());
  const bool leaves_calls = count > 0 && count < waiting.records();
  Run run = std::exchange(next_run_, {});
  begin(run, count > 0, pause, clock);
  run.events.reserve(run.events.size() + count);
  ring_.read(count, [&](const ring::Record& record) {
    Event& event = run.events.emplace_back();
    convert(record, clock, event);
    operations_.pass(event);
  });
  update_status(clock, now, main, alive);
  // Within a command, the memory is the command's to follow.
  if (const NodeTime on_node = node_now(); alive && !lacks_mpi() && !status_.finalized) {
    if (memory_.is_due(on_node)) memory_.add(ProcessMemory::of(process()), on_node);
    memory_.seek_keeper(process(), sampler_.main_id(), sampler_.python_sampler(), on_node);
  }
  status_.peak_memory = memory_.latest().peak;
  run.status = status_;

  RankSampler::Tail tail{status_.observed};
  if (leaves_calls) tail.until = std::min(tail.until, run.events.back().exit);
  if (status_.finalized || !awake()) {
    tail.in_mpi_since = awake() ? status_.until : JobTime{};
  } else if (main && main->unreported_since != Ticks{}) {
    tail.in_mpi_since = clock.to_job_time(main->unreported_since);
  } else if (main && main->state == ring::ThreadState::kInCall) {
    tail.in_mpi_since = clock.to_job_time(main->since);
  }
  // A run of polls may have ended long ago, and not have its record yet.
  tail.is_between_polls = main && main->state == ring::ThreadState::kPolling;
  if (main && tail.is_between_polls && clock.to_job_time(main->since) + kEndOfPolling < tail.until)
    tail.in_mpi_since = JobTime::max();
  run.status->lag = status_.observed - tail.until;
  team_.add_to(run, moment_);
  sampler_.add_to(run, tail, clocks.at(raw(TickSource::kMonotonic)));
  if (!lacks_mpi()) {
    serial_start_.add(run.samples, process());
    serial_start_.book(run, process(), run.status->threads);
  }
  queued_ = run.status->queued;
  std::optional<Activity> polls = polling(run, clock, main);
  if (!alive || !awake() || identity().injected || leaves_calls) return run;
  run.activity = std::move(polls);
  if (!run.activity && main && clock.to_job_time(main->since) + kSteadyAfter < status_.observed)
    run.activity = activity(clock, *main);
  return run;
}

}  // namespace waitline
