#include "collectors/node/tree/watched_task.hpp"

#include "collectors/node/sampling/cpu_books.hpp"
#include "core/report.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// A launcher's parent inherits the CPU time of all its ranks when it has ended, and a survey sees that within this
/// time.
constexpr Duration kUntilInherited = 600ms;

constexpr Duration kBetweenKeeperSearches = 80ms;
/// A command that fails so soon after one of its processes was killed has failed because of that.
constexpr Duration kDeathEndsCommandWithin = 10s;
constexpr std::size_t kMostLastPlaces = 4096;

}  // namespace

WatchedTask::WatchedTask(WorldRank rank, pid_t process, FamilySampler::Subject subject, SiteNamer& namer,
                         Duration period)
    : namer_(namer),
      sampler_(process, subject, namer, gpu_, period),
      meter_(process),
      memory_(namer),
      run_{rank},
      began_(node_now()),
      alive_(began_),
      steady_since_(began_),
      last_count_(sampler_.family.cpu_time()) {
  sampler_.family.depth_of = [this](pid_t thread) {
    const bool is_teams = team_ && team_->samples(thread) && !(team_runs_python_ && thread == team_->process());
    return is_teams ? ThreadWatch::Depth::kState : ThreadWatch::Depth::kUsual;
  };
}

void WatchedTask::add_team(ring::Reader ring, pid_t process, Tenure tenure) {
  if (team_) return;
  team_.emplace(std::move(ring), process, namer_, tenure, RankSampler::Reach::kOwnThreads);
  team_runs_python_ = std::ranges::any_of(mapped_files(process), is_interpreter_file, &MappedFile::name) &&
                      family().runs_python(process);
  team_status_ = {};
  before_team_ = team_runs_python_ ? 0ns : node_now() - family().begin_of(process).value_or(node_now());
  team_->gpu().has_peers = gpu_.has_peers;
}

void WatchedTask::note_doings(const Round& round) {
  for (const ThreadSight* thread : round.threads) {
    // What has started it may have turned into it by an exec.
    if (thread->id == family().root() && std::exchange(doings.program, thread->of->program) != thread->of->program)
      doings.has_launcher = false;
    doings.has_launcher = doings.has_launcher || thread->of->is_launcher;
    doings.has_mpi = doings.has_mpi || thread->of->has_mpi;
    if (thread->of->has_mpi && !thread->in_mpi_or_openmp) doings.before_mpi += round.running_time(*thread);
    if (!thread->of->sampling_problem.empty()) sampling_problem = thread->of->sampling_problem;
  }
  const ThreadSight* main = round.main;
  if (main == nullptr || main->of->has_mpi || main->of->is_launcher || (family().has_foreigners() && !main->runs()))
    return;
  // It may wait for a launcher whose tasks have not begun.
  if (doings.has_launcher && main->awaits(StackMeaning::Wait::kCommand)) return;
  doings.own += round.length;
  if (main->python.empty()) return;
  doings.in_python += round.length;
  if (doings.script.empty()) doings.script = main->of->program;
}

void WatchedTask::close_books(const Round& round) {
  const Duration counted = family().cpu_time() - std::exchange(last_count_, family().cpu_time());
  if (family().has_foreigners() ||
      std::ranges::any_of(round.threads, [](const ThreadSight* one) { return one->of->is_launcher; }))
    counts_from_ = round.time + kUntilInherited;
  if (round.time < counts_from_) return;
  cpu_counted += counted;
  for (const ThreadSight* thread : round.threads) cpu_sampled_ += round.running_time(*thread);
  computing_ += round.length;
  for (const Sample& sample : round.leading) computing_ -= sample.has(Sample::kAwaitsGpu) ? sample.time : 0ns;
  for (const OwnLoss& loss : round.losses) computing_ -= loss.metric != Metric::kBlockedInIo ? loss.time : 0ns;
  cpu_missing = missing_beyond_chance(cpu_counted, cpu_sampled_, (round.time - began_) / ++rounds_);
  const Duration due = scaled(computing_, ratio(cpu_missing, cpu_counted));
  if (due > not_seen_) merge(run_.own_losses, {Metric::kNotSeen, due - std::exchange(not_seen_, due)});
}

void WatchedTask::note_torch_groups(const Round& round) {
  groups_.clear();
  for (const ThreadSight* thread : round.threads) {
    if (!thread->torch_group) continue;
    const TorchGroup& group = *thread->torch_group;
    if (std::ranges::count(groups_, group.id, &Position::comm) == 0) groups_.push_back({group.id});
    const bool is_own = sampler_.subject() == FamilySampler::Subject::kTorchRank && WorldRank{group.rank} == run_.rank;
    if (group.is_world() && group.size > 1 && !is_own) torch_ranks[thread->process] = group;
  }
}

void WatchedTask::follow_memory(const Round& round) {
  // The memory of a job that it has started is that job's.
  if (round.main == nullptr || (family().has_foreigners() && sampler_.subject() != FamilySampler::Subject::kTorchRank))
    return;
  if (memory_.is_due(round.time)) {
    meter_.measure(round.time);
    const ProcessMemory of_main = ProcessMemory::of(round.main->process);
    // The meter has only the family's share of the libraries that other programs use too.
    const std::uint64_t own = std::max(meter_.memory, of_main.own + of_main.shared) - of_main.shared;
    memory_.add({own, of_main.shared, of_main.peak}, round.time);
  }
  if (round.time < next_keeper_search_) return;
  next_keeper_search_ = round.time + kBetweenKeeperSearches;
  memory_.seek_keeper(round.main->process, round.main->id, round.main->of->python ? &sampler_ : nullptr, round.time);
}

void WatchedTask::append_files(std::vector<FileUse>& all) const {
  sampler_.files.append_to(all);
  if (team_) team_->append_files(all);
}

std::pair<Death, std::optional<int>> WatchedTask::death(std::optional<int> root_status, NodeTime now) const {
  const std::optional<Family::Casualty>& other = sampler_.family.casualty();
  const bool follows_other = other && root_status.value_or(0) != 0 && now < other->at + kDeathEndsCommandWithin;
  const auto place = last_places_.find(follows_other ? other->process : sampler_.family.root());
  return {{.rank = rank(),
           .place = place != last_places_.end() ? place->second : kNoSite,
           .program = follows_other ? other->program : ""},
          follows_other ? other->wait_status : root_status};
}

void WatchedTask::take(const Round& round) {
  note_doings(round);
  close_books(round);
  roster_.add(round);
  follow_memory(round);
  if (last_places_.size() > kMostLastPlaces) last_places_.clear();
  for (const auto& [process, place] : round.places) last_places_[process] = place;
  looked_ += round.length;
  if (std::ranges::all_of(round.threads, [&](const ThreadSight* one) {
        return one == round.main ? one->runs() : !one->runs() || one->is_sampled_elsewhere;
      }))
    main_alone_ += round.length;
  for (const Sample& sample : round.others) merge(run_.samples, sample);
  for (const Holdup& holdup : round.holdups) merge(run_.holdups, holdup);
  standstill_ = round.standstill;
  note_torch_groups(round);
  // A compiled program's own sampler knows its team's states better.
  const bool is_led_by_team = team_ && !team_runs_python_;
  for (Sample sample : round.leading) {
    if (is_led_by_team) sample.thread = Sample::kOtherThread;
    if (!is_led_by_team) gpu_.add(sample, round.gpu_wait, round.time.time_since_epoch());
    if (!is_led_by_team || !sample.blocked) merge(run_.samples, sample);
  }
  if (is_led_by_team) return;
  status_.blocked += round.blocked;
  for (OwnLoss loss : round.losses) {
    if (loss.metric == Metric::kWaitDistributed) status_.in_distributed += loss.time;
    if (loss.metric == Metric::kOffCpu) status_.queued += loss.time;
    // These count for each thread of a team.
    if (info(loss.metric).group == MetricGroup::kThreads) loss.time *= status_.threads;
    merge(run_.own_losses, loss);
  }
  if (round.main == nullptr) return;
  if (!round.main->of->python) serial_start_.add(round.leading, round.main->process);
  if (std::exchange(waits_in_, round.peers_wait) != round.peers_wait ||
      (round.peers_wait != kNoSite && round.main->has_run))
    steady_since_ = round.time;
}

void WatchedTask::look(NodeTime now, bool is_last) {
  if (const std::optional<Round> round = sampler_.finish()) take(*round);
  if (team_) team_->look(now);
  if (is_last && team_) team_->release();
  if (is_last || !family().has_living_root()) return;
  sampler_.look(now);
  alive_ = now;
}

void WatchedTask::take_team(Run& run, const TickMaps& clocks) {
  WatchedRank& team = team_.value();
  team_placement_.look(std::array{&team}, namer_, node_now());
  const Run part = team.drain(1, clocks);
  const RankStatus before = std::exchange(team_status_, part.status.value());
  for (const Sample& sample : part.samples) {
    if (!team_runs_python_ || sample.thread != 0) merge(run.samples, sample);
  }
  for (const Holdup& holdup : team_runs_python_ ? std::vector<Holdup>() : part.holdups) merge(run.holdups, holdup);
  for (OwnLoss loss : part.own_losses) {
    // A team is not idle for lack of regions while the script waits, or while its other threads and workers run.
    if (team_runs_python_ && loss.metric == Metric::kOmpIdle)
      loss.time = scaled(loss.time, ratio(main_alone_, looked_));
    if (!team_runs_python_ || info(loss.metric).group == MetricGroup::kThreads) run.own_losses.push_back(loss);
  }
  // The team's own count begins only with the program's first parallel region.
  if (team_status_.threads > status_.threads) {
    run.own_losses.push_back({Metric::kOmpIdle, (team_status_.threads - status_.threads) * before_team_});
    status_.threads = team_status_.threads;
  }
  // Its holdups say when other processes take its CPUs.
  status_.placement = team_status_.placement.is_crowded() ? team_status_.placement : Placement{};
  if (!team_runs_python_) {
    status_.queued += team_status_.queued - before.queued;
    status_.blocked += std::max(team_status_.blocked - before.blocked, 0ns);
    status_.in_distributed += std::max(team_status_.in_distributed - before.in_distributed, 0ns);
    run.gauges = part.gauges;
    serial_start_.add(part.samples, team.process());
    serial_start_.book(run, team.process(), team_status_.threads);
    notes.merge(team.gpu().notes());
  }
  for (const NoteKind gap : team.team_gaps()) notes.insert({gap});
  if (!team.sampling_problem().empty()) sampling_problem = team.sampling_problem();
  if (team.done()) team_.reset();
}

Run WatchedTask::close_run(NodeTime now, const TickMaps& clocks) {
  const auto job_time = [&](NodeTime time) {
    return clocks.at(raw(TickSource::kMonotonic)).to_job_time(static_cast<Ticks>(time.time_since_epoch().count()));
  };
  const bool lives = family().has_living_root();
  if (lives) alive_ = now;
  Run run = std::exchange(run_, {run_.rank});
  // What was held back while another job ran goes in parts, since frames bound every time.
  for (OwnLoss& loss : run.own_losses) {
    if (loss.time > kLongestSample)
      run_.own_losses.push_back({loss.metric, std::exchange(loss.time, kLongestSample) - kLongestSample});
  }
  sampler_.files.book(run, status_.threads, now);
  if (team_) take_team(run, clocks);
  status_.peak_memory = memory_.latest().peak;
  main_alone_ = looked_ = 0ns;
  if (status_.began == JobTime{}) status_.began = status_.from = job_time(began_);
  status_.observed = std::max(status_.observed + 1ns, job_time(now));
  status_.until = std::max({status_.from, status_.until, job_time(alive_)});
  status_.in_distributed = std::min(status_.in_distributed, status_.span());
  const std::string bytes = read_short("/proc/" + std::to_string(family().root()) + "/io");
  status_.read = std::max<std::uint64_t>(
      {status_.read, team_status_.read, static_cast<std::uint64_t>(number_after(bytes, "rchar:"))});
  status_.written = std::max<std::uint64_t>(
      {status_.written, team_status_.written, static_cast<std::uint64_t>(number_after(bytes, "wchar:"))});
  notes.insert(family().notes().begin(), family().notes().end());
  run.status = status_;
  run.status->ended = !lives;
  gpu_.book(run, now);
  notes.merge(gpu_.notes());
  if (!lives) return run;
  if (sampler_.subject() == FamilySampler::Subject::kTorchRank) {
    run.activity = {.since = job_time(steady_since_), .positions = groups_};
    if (waits_in_ != kNoSite) run.activity->calls.push_back({.site = waits_in_, .since = run.activity->since});
  } else if (standstill_) {
    run.activity = standstill_->as_activity(job_time(standstill_->since));
  }
  return run;
}

}  // namespace waitline
