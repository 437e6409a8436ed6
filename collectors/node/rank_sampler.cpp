#include "collectors/node/rank_sampler.hpp"

#include "collectors/node/sampling/stack_reading.hpp"
#include "os/proc_files.hpp"
#include "os/process_tree.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenSurveys = 500ms;
/// The collector's turns find too few sleeps to tell ten functions apart. So a rank that has slept outside MPI is
/// looked at this often, on average, for a while.
constexpr Duration kBetweenSleepLooks = 20ms;
constexpr Duration kFollowSleepsFor = 1s;
constexpr std::size_t kMostLooks = 1024;

JobTime job_time_of(NodeTime time, const TickMap& monotonic) {
  return monotonic.to_job_time(static_cast<Ticks>(time.time_since_epoch().count()));
}

JobTime next_time(const std::unique_ptr<CpuSampler>& sampler, const TickMap& monotonic) {
  const std::optional<NodeTime> time = sampler ? sampler->next_time() : std::nullopt;
  return time ? job_time_of(*time, monotonic) : JobTime::max();
}

/// A sample's own interrupt ends a tight run of polls. The gap that it leaves is no work outside MPI.
JobTime entry_after(const Event* before, JobTime enter) {
  constexpr Duration kLongestInterrupt = 200us;
  const bool was_interrupted = before != nullptr && before->is_empty_poll() &&
                               enter < before->exit + std::min(kLongestInterrupt, (before->exit - before->enter) / 2);
  return was_interrupted ? before->exit : enter;
}

}  // namespace

RankSampler::RankSampler(pid_t process, pid_t thread, SiteNamer& namer, AddressSpace& space, TeamMeter& team,
                         Reach reach)
    : process_(process),
      namer_(namer),
      space_(space),
      team_(team),
      reach_(reach),
      threads_(process, thread, space),
      io_counters_(open(("/proc/" + std::to_string(process) + "/io").c_str(), O_RDONLY | O_CLOEXEC)),
      children_(open(("/proc/" + std::to_string(process) + "/task/" + std::to_string(thread) + "/children").c_str(),
                     O_RDONLY | O_CLOEXEC)) {
  if (reach == Reach::kFamily && thread == process && space.has_file(is_interpreter_file)) {
    try {
      unstarted_python_ = Interpreter::find(process, mapped_files(process), namer.modules);
    } catch (const std::runtime_error&) {
      unstarted_python_.reset();  // the sampler says why
    }
    sample_python_once_started();
  }
  if (!shows_python()) threads_.start_sampling(threads_.main, 1);
}

void RankSampler::sample_family() {
  if (family_ || reach_ != Reach::kFamily) return;
  family_.emplace(process_, FamilySampler::Subject::kMpiRank, namer_, gpu, sampling_period(1));
  family_->family.depth_of = [this](pid_t thread) {
    const bool is_sampled_here = thread == main_id() ? !runs_python_ : threads_.others.contains(thread);
    return is_sampled_here ? ThreadWatch::Depth::kState : ThreadWatch::Depth::kUsual;
  };
}

void RankSampler::sample_python_once_started() {
  if (unstarted_python_ && unstarted_python_->threads().empty()) return;
  unstarted_python_.reset();
  runs_python_ = true;
  sample_family();
}

bool RankSampler::shows_python() const {
  if (!runs_python_ || !family_.value().family.has_python(process_)) return false;
  const CodePlace* above = namer_.python_above(whereabouts_.landmark);
  return above == nullptr || !above->function.empty();
}

void RankSampler::finish_look() {
  std::optional<Round> round = family_ ? family_->finish() : std::nullopt;
  if (!round || looks_.size() >= kMostLooks) return;
  Look& look =
      looks_.emplace_back(Look{round->time, std::move(round->leading), std::move(round->others), round->gpu_wait});
  if (const ThreadSight* main = round->main;
      main != nullptr && main->native && look.leading.size() == 1 && !look.leading.front().has(Sample::kStandIn))
    std::tie(look.native, look.python) = std::pair(main->stack.value().frames, main->python);
}

bool RankSampler::needs_frequent_looks() const {
  return (family_ && !family_->is_dormant()) || follows_sleeps(node_now()) ||
         std::ranges::any_of(far_stacks_, [](const auto& entry) { return entry.second.needs_frequent_looks(); });
}

bool RankSampler::wants_look(NodeTime now) const {
  return (family_ && family_->is_due(now)) || (follows_sleeps(now) && now >= next_sleep_look_) ||
         std::ranges::any_of(far_stacks_, [&](const auto& entry) { return entry.second.is_due(now); });
}

void RankSampler::look_for_sleep(NodeTime now) {
  // The collector wakes about every 10 ms, and the looks must not keep step with a program.
  next_sleep_look_ = now + Duration{mix(now.time_since_epoch().count()) % (kBetweenSleepLooks * 3 / 2).count()};
  const Duration length = std::min(now - std::exchange(last_sleep_look_, now), kFollowSleepsFor / 2);
  const std::optional<OffCpu::Sleep> sleep =
      naps_.size() < kMostLooks ? threads_.main.off_cpu.sleep_now() : std::nullopt;
  if (!sleep) return;
  naps_.push_back({now,
                   {kNoSite, kNoSite, length, true, 0, static_cast<std::uint8_t>(sleep->in_io ? Sample::kInIo : 0)},
                   unwind(sleep->stack, space_, JobTime::max())});
}

void RankSampler::look(NodeTime now) {
  if (follows_sleeps(now) && now >= next_sleep_look_) look_for_sleep(now);
  for (auto& [id, stack] : far_stacks_) {
    if (stack.is_due(now)) stack.look(now, space_);
  }
  if (!family_ || !family_->is_due(now)) return;
  finish_look();
  family_->look(now);
}

void RankSampler::pass_looks(Run& run, JobTime outside_until, JobTime inside_until, const TickMap& monotonic) {
  for (; !naps_.empty() && job_time_of(naps_.front().time, monotonic) < inside_until; naps_.pop_front()) {
    Nap& nap = naps_.front();
    const JobTime time = job_time_of(nap.time, monotonic);
    if (time >= outside_until || shows_python()) continue;
    follows_sleeps_until_ = std::max(follows_sleeps_until_, nap.time + kFollowSleepsFor);
    nap.sample.origin = origin();
    add_sample(run, nap.sample, nap.stack, time);
  }
  for (; !looks_.empty(); looks_.pop_front()) {
    const Look& look = looks_.front();
    const JobTime time = job_time_of(look.time, monotonic);
    if (time >= inside_until) return;
    for (const Sample& sample : look.others) merge(run.samples, sample);
    if (time >= outside_until || !shows_python()) continue;
    // Within the line that has made the last MPI call, only the compiled code can tell one stretch from another.
    const CodePlace* above = namer_.python_above(whereabouts_.landmark);
    const bool is_within_call = above != nullptr && !look.python.empty() && *above == look.python.front();
    for (Sample sample : look.leading) {
      if (is_within_call) sample.place = namer_.name_below_python(look.native, look.python);
      sample.origin = origin();
      last_place_ = sample.place;
      // To the scheduler, a thread that waits for its workers is asleep.
      sample.blocked = sample.blocked || sample.has(Sample::kStandIn);
      gpu.add(sample, look.gpu_wait, time.time_since_epoch());
      merge(run.samples, sample);
    }
  }
}

void RankSampler::append_files(std::vector<FileUse>& all) const {
  files_.append_to(all);
  if (family_) family_->files.append_to(all);
}

void RankSampler::find_busy_threads() {
  // Only a look at the whole family finds threads that end too soon.
  if (threads_.find_busy([&](pid_t id) { return family_ && family_->family.runs_python(id); })) sample_family();
  std::erase_if(far_stacks_, [&](const auto& entry) { return !samples(entry.first); });
}

SiteId RankSampler::place_sample(Sample& sample, const Unwound& stack) {
  const std::optional<GpuCall> call = GpuCall::in(stack.frames, sample.blocked);
  const bool waits = call && gpu.note(*call, process_, space_);
  const std::span<const CodeAddress> frames = std::span(stack.frames).subspan(waits ? call->frames : 0);
  sample.place = namer_.name_sample(frames, stack.is_whole, sample.thread == 0);
  if (!waits) return kNoSite;
  sample.traits = (sample.traits & ~Sample::kInIo) | Sample::kAwaitsGpu;
  return namer_.name_call(frames, call->name);
}

void RankSampler::add_sample(Run& run, Sample sample, const Unwound& stack, JobTime taken) {
  const std::vector<CodeAddress>& frames = stack.frames;
  if (sample.thread == Sample::kOtherThread) {
    const StackReading reading(frames);
    has_unwatched_team_ = has_unwatched_team_ || (!reading.in_openmp && has_openmp_frame(frames));
    if (reading.in_openmp || reading.in_mpi) return;
  } else if (team_.threads() > 1) {
    const StackReading reading(frames);
    if (reading.in_openmp) {
      if (const auto caller = caller_of_doacross_wait(frames)) team_.add_doacross_wait(run, *caller, sample.time);
      return;
    }
    if (reading.is_in_unwrapped_region) team_.note_unwatched_region();
    sample.traits |= (reading.below_openmp || sample.thread > 0 ? Sample::kInParallel : 0) |
                     (team_.holds_lock(frames) ? Sample::kHoldsLock : 0);
  }
  const SiteId gpu_wait = place_sample(sample, stack);
  if (const std::optional<FileCall> call = FileCall::in(stack))
    sample.traits |= files_.add(process_, *call, sample, node_now());
  if (sample.thread == 0) {
    last_place_ = sample.place;
    gpu.add(sample, gpu_wait, taken.time_since_epoch());
  }
  if (sample.has(Sample::kInParallel)) {
    in_regions_.push_back({taken, sample});
  } else if (!run.samples.empty() && run.samples.back().is_like(sample)) {
    run.samples.back().time += sample.time;
  } else {
    run.samples.push_back(sample);
  }
}

void RankSampler::add_running(Run& run, Thread& thread, SiteId origin, JobTime taken) {
  CpuSampler& sampler = *thread.on_cpu;
  const NodeTime on_node = sampler.next_time().value();
  Unwound stack = unwind(sampler.take(), space_, taken);
  if (const pid_t id = thread.off_cpu.thread(); stack.lacked_word)
    far_stacks_.try_emplace(id, id).first->second.complete(stack, on_node);
  thread.last_sampled = on_node;
  if (thread.index == Sample::kOtherThread && thread.library == ThreadLibrary::kNone)
    thread.library = starter_of(stack.frames);
  if (thread.index == Sample::kOtherThread && !thread.runs_kernels && runs_kernels(stack.frames)) {
    thread.runs_kernels = true;
    gpu.note_kernel_thread(process_, thread.off_cpu.thread());
  }
  add_sample(run, {origin, kNoSite, sampler.period(), false, thread.index}, stack, taken);
}

bool RankSampler::add_sleep(Run& run, Thread& thread, JobTime now) {
  const std::optional<OffCpu::Sleep> sleep = thread.off_cpu.take_sleep();
  if (!sleep) return false;
  const std::uint8_t traits = sleep->in_io ? Sample::kInIo : 0;
  add_sample(run, {origin(), kNoSite, sleep->time, true, thread.index, traits},
             unwind(sleep->stack, space_, JobTime::max()), now);
  return true;
}

void RankSampler::pass_call(Run& run, JobTime enter, JobTime exit, const TickMap& monotonic) {
  pass_looks(run, enter, exit, monotonic);
  JobTime next = next_time(threads_.main.on_cpu, monotonic);
  for (; next < enter && !shows_python(); next = next_time(threads_.main.on_cpu, monotonic))
    add_running(run, threads_.main, origin(), next);
  for (; next < exit; next = next_time(threads_.main.on_cpu, monotonic)) threads_.main.on_cpu->skip();
}

void RankSampler::pass_over(Run& run, const UnreadCalls& calls, const TickMap& monotonic) {
  is_paused_ = true;
  finish_look();
  const auto next_call = [&] {
    JobTime next = next_time(threads_.main.on_cpu, monotonic);
    if (!looks_.empty()) next = std::min(next, job_time_of(looks_.front().time, monotonic));
    if (!naps_.empty()) next = std::min(next, job_time_of(naps_.front().time, monotonic));
    return next == JobTime::max() ? std::nullopt : calls.main_call_after(next);
  };
  while (const auto call = next_call()) pass_call(run, call->first, call->second, monotonic);
}

RankSampler::Origins RankSampler::sample_main(Run& run, Tail tail, const TickMap& monotonic) {
  JobTime next = next_time(threads_.main.on_cpu, monotonic);
  Origins origins;
  const Event* before = nullptr;
  for (const Event& event : run.events) {
    if (event.thread != 0 || !event.has(kLastOfCall) || event.kind == EventKind::kGap) continue;
    if (next < event.exit || !looks_.empty() || !naps_.empty()) {
      pass_call(run, entry_after(before, event.enter), event.exit, monotonic);
      next = next_time(threads_.main.on_cpu, monotonic);
    }
    if (!threads_.others.empty()) origins.emplace_back(event.exit, origin());
    whereabouts_.pass(event);
    before = &event;
    is_paused_ = false;
  }
  pass_call(run, entry_after(before, std::min(tail.until, tail.in_mpi_since)), tail.until, monotonic);
  origins.emplace_back(tail.until, origin());
  return origins;
}

void RankSampler::sample_other(Run& run, Thread& thread, const Origins& origins, const TickMap& monotonic) {
  auto origin_then = origins.begin();
  for (JobTime next{}; (next = next_time(thread.on_cpu, monotonic)) < origins.back().first;) {
    while (origin_then->first <= next) ++origin_then;
    add_running(run, thread, origin_then->second, next);
  }
}

void RankSampler::add_to(Run& run, Tail tail, const TickMap& monotonic) {
  const NodeTime now = node_now();
  RankStatus& status = *run.status;
  threads_.follow(team_);
  finish_look();
  if (runs_python_ && !shows_python() && !status.ended) threads_.start_sampling(threads_.main, 1);
  const Origins origins = sample_main(run, tail, monotonic);
  threads_.main.off_cpu.measure(now);
  status.queued = threads_.main.off_cpu.queued();
  status.stolen = threads_.main.off_cpu.stolen();
  status.blocked = std::max(threads_.main.off_cpu.blocked() - gpu.slept(), 0ns);
  if (shows_python() || follows_sleeps(now)) {
    threads_.main.off_cpu.forget_sleep();
  } else if ((tail.in_mpi_since == JobTime::max() || tail.is_between_polls) &&
             add_sleep(run, threads_.main, tail.until) && team_.threads() == 1) {
    // A team's threads are compared with each other, and so must be looked at alike.
    last_sleep_look_ = now;
    follows_sleeps_until_ = now + kFollowSleepsFor;
  }

  TimeSplit::Counters counters{team_.lost(), threads_.queued_in_ended() + status.queued, status.blocked,
                               problem().empty(),
                               threads_.main.on_cpu ? threads_.main.on_cpu->period() : sampling_period(1)};
  for (auto& [id, thread] : threads_.others) {
    sample_other(run, thread, origins, monotonic);
    // Other threads mostly sleep, and that loses no time.
    if (thread.index == Sample::kOtherThread) continue;
    thread.off_cpu.measure(now);
    add_sleep(run, thread, tail.until);
    counters.queued += thread.off_cpu.queued();
    counters.blocked += thread.off_cpu.blocked();
  }
  mark_stragglers(in_regions_, team_.threads(), std::max(counters.period, sampling_period(team_.threads())));
  for (const TimedSample& one : std::exchange(in_regions_, {})) merge(run.samples, one.sample);
  split_.add_to(run, counters);
  (family_ && shows_python() ? family_->files : files_).book(run, status.threads, now);
  if (!namer_.file_calls().empty())
    files_.add_calls_of_mpi(run, [&](SiteId site) { return namer_.file_calls().contains(site); });
  gpu.book(run, now);
  if (split_.take_sign_of_gaps() && !shows_python()) threads_.include_kernel();

  if (threads_.others.empty() && !family_) find_busy_threads();
  if (now >= next_survey_ || status.finalized) {
    next_survey_ = now + kBetweenSurveys;
    if (unstarted_python_) sample_python_once_started();
    find_busy_threads();
    if (!family_ && !read_short(children_).empty()) sample_family();
    const std::string bytes = read_short(io_counters_);
    read_ = std::max<std::uint64_t>(read_, number_after(bytes, "rchar:"));
    written_ = std::max<std::uint64_t>(written_, number_after(bytes, "wchar:"));
  }
  status.read = read_;
  status.written = written_;
}

}  // namespace waitline
