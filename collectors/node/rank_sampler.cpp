#include "collectors/node/rank_sampler.hpp"

#include "collectors/node/sampling/stack_reading.hpp"
#include "os/proc_files.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenSurveys = 500ms;
/// A thread outside the team is sampled once it has run for so long.
constexpr Duration kBusyThread = 30ms;
constexpr std::size_t kMostThreads = 512;
constexpr std::size_t kMostRounds = 1024;

/// 100 Hz for up to 16 threads in a rank. More are sampled less often, since one collector unwinds all their stacks.
/// The period is odd so as not to keep step with a program.
Duration sampling_period(std::uint32_t threads) { return 10'007us * std::clamp(threads / 16, 1U, 20U); }

Duration process_cpu_time(pid_t process) {
  timespec time{};
  if (clockid_t clock{}; clock_getcpuclockid(process, &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + Duration{time.tv_nsec};
}

JobTime job_time_of(NodeTime time, const TickMap& monotonic) {
  return monotonic.to_job_time(static_cast<Ticks>(time.time_since_epoch().count()));
}

JobTime next_time(std::optional<CpuSampler>& sampler, const TickMap& monotonic) {
  const std::optional<NodeTime> time = sampler ? sampler->next_time() : std::nullopt;
  return time ? job_time_of(*time, monotonic) : JobTime::max();
}

}  // namespace

RankSampler::RankSampler(pid_t process, pid_t thread, SiteNamer& namer, AddressSpace& space, TeamMeter& team)
    : process_(process),
      main_id_(thread),
      namer_(namer),
      space_(space),
      team_(team),
      main_{OffCpu(process, thread)},
      io_counters_(open(("/proc/" + std::to_string(process) + "/io").c_str(), O_RDONLY | O_CLOEXEC)) {
  if (thread == process && space.has_file(is_interpreter_file)) {
    try {
      unstarted_python_ = Interpreter::find(process, namer.modules);
    } catch (const std::runtime_error&) {
      unstarted_python_.reset();  // the sampler says why
    }
    sample_python_once_started();
  }
  if (!shows_python()) start_sampling(thread, main_, 1);
}

void RankSampler::sample_python_once_started() {
  if (unstarted_python_ && unstarted_python_->threads().empty()) return;
  unstarted_python_.reset();
  python_.emplace(process_, PythonSampler::Subject::kMpiRank, namer_, sampling_period(1));
}

bool RankSampler::shows_python() const {
  return python_ && python_->family.is_readable(process_) && !namer_.is_native_call(whereabouts_.landmark);
}

void RankSampler::finish_look() {
  std::optional<PythonRound> round = python_ ? python_->finish() : std::nullopt;
  if (round && rounds_.size() < kMostRounds) rounds_.push_back(std::move(*round));
}

bool RankSampler::needs_frequent_looks() const {
  return python_ ||
         std::ranges::any_of(far_stacks_, [](const auto& entry) { return entry.second.needs_frequent_looks(); });
}

bool RankSampler::wants_look(NodeTime now) const {
  return (python_ && python_->is_due(now)) ||
         std::ranges::any_of(far_stacks_, [&](const auto& entry) { return entry.second.is_due(now); });
}

void RankSampler::look(NodeTime now) {
  for (auto& [id, stack] : far_stacks_) {
    if (stack.is_due(now)) stack.look(now, space_);
  }
  if (!python_ || !python_->is_due(now)) return;
  finish_look();
  python_->look(now);
}

void RankSampler::pass_python(Run& run, JobTime outside_until, JobTime inside_until, const TickMap& monotonic) {
  for (; !rounds_.empty(); rounds_.pop_front()) {
    const JobTime time = job_time_of(rounds_.front().time, monotonic);
    if (time >= inside_until) return;
    for (const Sample& sample : rounds_.front().others) merge(run.samples, sample);
    if (time >= outside_until || !shows_python()) continue;
    for (Sample sample : rounds_.front().leading) {
      sample.origin = origin();
      // To the scheduler, a thread that waits for its workers is asleep.
      sample.blocked = sample.blocked || sample.has(Sample::kStandIn);
      merge(run.samples, sample);
    }
  }
}

void RankSampler::start_sampling(pid_t id, Thread& thread, std::uint32_t threads) {
  if (!problem_.empty() || thread.on_cpu) return;
  try {
    thread.on_cpu.emplace(id, sampling_period(threads));
  } catch (const CpuSampler::ThreadHasEnded&) {
    return;
  } catch (const std::runtime_error& error) {
    problem_ = error.what();
  }
}

std::vector<pid_t> RankSampler::team_ids() const {
  std::vector<pid_t> ids{main_id_};
  for (const auto& [id, thread] : others_) {
    if (thread.index != Sample::kOtherThread) ids.push_back(id);
  }
  return ids;
}

void RankSampler::follow_team() {
  for (std::uint32_t index = 1; index < team_.threads(); ++index) {
    // The ring could name any thread on the node. One of another process has no counters here.
    const pid_t id = team_.thread_id(index);
    if (id <= 0 || id == main_id_ || (!others_.contains(id) && others_.size() >= kMostThreads)) continue;
    if (!others_.contains(id)) {
      OffCpu counters(process_, id);
      if (!counters.is_alive()) continue;
      others_.emplace(id, Thread{std::move(counters)});
    }
    others_.at(id).index = static_cast<std::uint8_t>(index);
    start_sampling(id, others_.at(id), team_.threads());
  }
}

void RankSampler::find_busy_threads() {
  // Listing the threads is dear. None of the others can be busy while the process has hardly run without them.
  const Duration unsampled = process_cpu_time(process_) - main_.off_cpu.ran();
  if (others_.empty() && unsampled < unsampled_ + kBusyThread) return;
  unsampled_ = unsampled;
  std::erase_if(others_, [&](const auto& entry) {
    const Thread& thread = entry.second;
    if (thread.off_cpu.is_alive()) return false;
    far_stacks_.erase(entry.first);
    queued_in_ended_threads_ += thread.index != Sample::kOtherThread ? thread.off_cpu.queued() : 0ns;
    return true;
  });
  for_each_entry("/proc/" + std::to_string(process_) + "/task", [&](const std::filesystem::path& folder) {
    const auto id = static_cast<pid_t>(number_after(folder.filename().string(), ""));
    if (id == main_id_ || others_.contains(id) || others_.size() >= kMostThreads) return;
    if (Duration{number_after(read_short(folder / "schedstat"), "")} < kBusyThread ||
        (python_ && python_->family.runs_python(id)))
      return;
    Thread& thread = others_.emplace(id, Thread{OffCpu(process_, id), Sample::kOtherThread}).first->second;
    start_sampling(id, thread, static_cast<std::uint32_t>(others_.size()));
  });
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
  sample.place = namer_.name_sample(frames, stack.is_whole, sample.thread == 0);
  if (sample.has(Sample::kInParallel)) {
    in_regions_.push_back({taken, sample});
  } else if (!run.samples.empty() && run.samples.back().is_like(sample)) {
    run.samples.back().time += sample.time;
  } else {
    run.samples.push_back(sample);
  }
}

void RankSampler::add_running(Run& run, Thread& thread, SiteId origin, JobTime taken) {
  CpuSampler& sampler = thread.on_cpu.value();
  const NodeTime on_node = sampler.next_time().value();
  Unwound stack = unwind(sampler.take(), space_, taken);
  if (const pid_t id = thread.off_cpu.thread(); stack.lacked_word)
    far_stacks_.try_emplace(id, id).first->second.complete(stack, on_node);
  add_sample(run, {origin, kNoSite, sampler.period(), false, thread.index}, stack, taken);
}

void RankSampler::add_sleep(Run& run, Thread& thread, JobTime now) {
  const std::optional<OffCpu::Sleep> sleep = thread.off_cpu.take_sleep();
  if (!sleep) return;
  const std::uint8_t traits = sleep->in_io ? Sample::kInIo : 0;
  add_sample(run, {origin(), kNoSite, sleep->time, true, thread.index, traits},
             unwind(sleep->stack, space_, JobTime::max()), now);
}

RankSampler::Origins RankSampler::sample_main(Run& run, Tail tail, const TickMap& monotonic) {
  std::optional<CpuSampler>& sampler = main_.on_cpu;
  JobTime next = next_time(sampler, monotonic);
  const auto pass = [&](JobTime outside_until, JobTime inside_until) {
    pass_python(run, outside_until, inside_until, monotonic);
    for (; next < outside_until && !shows_python(); next = next_time(sampler, monotonic))
      add_running(run, main_, origin(), next);
    for (; next < inside_until; next = next_time(sampler, monotonic)) sampler->skip();
  };
  Origins origins;
  for (const Event& event : run.events) {
    if (event.thread != 0 || !event.has(kLastOfCall) || event.kind == EventKind::kGap) continue;
    if (next < event.exit || !rounds_.empty()) pass(event.enter, event.exit);
    if (!others_.empty()) origins.emplace_back(event.exit, origin());
    whereabouts_.pass(event);
  }
  pass(std::min(tail.until, tail.in_mpi_since), tail.until);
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
  follow_team();
  finish_look();
  if (python_ && !shows_python() && !status.ended) start_sampling(main_id_, main_, 1);
  const Origins origins = sample_main(run, tail, monotonic);
  main_.off_cpu.measure(now);
  status.queued = main_.off_cpu.queued();
  status.stolen = main_.off_cpu.stolen();
  status.blocked = main_.off_cpu.blocked();
  if (shows_python()) {
    main_.off_cpu.forget_sleep();
  } else if (tail.in_mpi_since == JobTime::max()) {
    add_sleep(run, main_, tail.until);
  }

  TimeSplit::Counters counters{team_.lost(), queued_in_ended_threads_ + status.queued, status.blocked,
                               problem_.empty()};
  for (auto& [id, thread] : others_) {
    sample_other(run, thread, origins, monotonic);
    // Other threads mostly sleep, and that loses no time.
    if (thread.index == Sample::kOtherThread) continue;
    thread.off_cpu.measure(now);
    add_sleep(run, thread, tail.until);
    counters.queued += thread.off_cpu.queued();
    counters.blocked += thread.off_cpu.blocked();
  }
  mark_stragglers(in_regions_, team_.threads(), sampling_period(team_.threads()));
  for (const TimedSample& one : std::exchange(in_regions_, {})) merge(run.samples, one.sample);
  split_.add_to(run, counters);

  if (now >= next_survey_ || status.finalized) {
    next_survey_ = now + kBetweenSurveys;
    if (unstarted_python_) sample_python_once_started();
    find_busy_threads();
    const std::string bytes = read_short(io_counters_);
    read_ = std::max<std::uint64_t>(read_, number_after(bytes, "rchar:"));
    written_ = std::max<std::uint64_t>(written_, number_after(bytes, "wchar:"));
  }
  status.read = read_;
  status.written = written_;
}

}  // namespace waitline
