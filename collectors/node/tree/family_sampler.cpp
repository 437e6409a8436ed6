#include "collectors/node/tree/family_sampler.hpp"

#include "os/system.hpp"

namespace waitline {
namespace {

/// Many threads are looked at less often, so that it takes no more than a fiftieth of a core.
constexpr int kPeriodOverCost = 50;
/// Where compiled programs leave no core free, each look delays one of them.
constexpr int kSlowerOnFullCores = 3;
constexpr Duration kLongestPeriod = 250ms;
constexpr int kLooksPerSurvey = 8;
/// After a longer gap, nobody knows what went on.
constexpr Duration kLongestRound = 1s;

/// More than this would show as waiting long after it has ended.
constexpr Duration kMostUnbooked = 2s;

/// A launcher that only waits must not cost what its ranks do.
constexpr Duration kDormantAfter = 200ms;
constexpr Duration kDormantPeriod = 120ms;

Duration own_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration{time.tv_nsec};
}

bool is_at_work(const ThreadSight& thread) {
  if (thread.is_sampled_elsewhere || thread.of->is_launcher || thread.state == ThreadSight::State::kAwaitsGil)
    return false;
  if (thread.runs() || thread.awaits_gpu) return !thread.in_mpi_or_openmp;
  return !thread.in_mpi_or_openmp && (thread.has_task() || thread.meaning.has_users_code) &&
         !thread.meaning.lacks_task && !thread.awaits(StackMeaning::Wait::kWorkers);
}

bool is_in_io(const ThreadSight& thread) {
  return thread.state == ThreadSight::State::kInIo && thread.meaning.awaits == StackMeaning::Wait::kNothing;
}

/// What of their mean time is no computing.
void add_states(std::vector<OwnLoss>& losses, std::span<const ThreadSight* const> threads, Duration length) {
  for (const ThreadSight* thread : threads) {
    if (thread->awaits_gpu) continue;
    const Duration each = length / threads.size();
    if (thread->runs()) merge(losses, {Metric::kOffCpu, scaled(each, 1 - thread->cpu_share.value_or(1))});
    if (thread->sleeps()) merge(losses, {Metric::kBlocked, each});
    if (is_in_io(*thread)) merge(losses, {Metric::kBlockedInIo, each});
  }
}

/// Where all sleep, those that wait for something outside the job hold up the rest. Then come those that may wait for
/// each other, and last those that wait for their children.
int rank_as_leader(const ThreadSight& thread) {
  if (thread.of->is_launcher) return 0;
  if (thread.runs_kernels) return 0;
  if (thread.runs() || thread.awaits_gpu) return thread.in_mpi_or_openmp ? 4 : 5;
  return thread.awaits(StackMeaning::Wait::kCommand) ? 1 : thread.awaits(StackMeaning::Wait::kWorkers) ? 2 : 3;
}

}  // namespace

Duration Round::running_time(const ThreadSight& thread) const {
  return thread.runs() ? scaled(length, thread.cpu_share.value_or(usual_cpu_share)) : 0ns;
}

FamilySampler::FamilySampler(pid_t process, Subject subject, SiteNamer& namer, GpuLog& gpu, Duration least_period)
    : family(process, namer.modules),
      subject_(subject),
      namer_(namer),
      gpu_(gpu),
      allowance_(process),
      least_period_(least_period),
      looked_(node_now()),
      last_busy_(looked_) {
  family.rename = [this](CodePlace& frame) {
    if (frame.file == kPickledFile && !main_file_.empty() && frame.function.find("<locals>") == std::string::npos)
      frame.file = main_file_;
  };
  family.is_command = subject == Subject::kCommand;
  family.survey(looked_);
}

void FamilySampler::restart(NodeTime now) {
  looked_ = now;
  next_survey_ = {};
  holdups_ = {};
  unbooked_waits_.clear();
}

void FamilySampler::measure_cost(Duration began) {
  // Reading a library's symbols is slow, but happens once.
  cost_ += std::min(own_cpu_time() - began, 10 * cost_ + 1ms) / 16;
}

void FamilySampler::look(NodeTime now) {
  const Duration began = own_cpu_time();
  const Duration period = std::clamp(kPeriodOverCost * cost_ * (fills_cores_ ? kSlowerOnFullCores : 1), least_period_,
                                     std::max(least_period_, kLongestPeriod));
  // The collector wakes about every 10 ms.
  next_look_ = now + (is_dormant_ ? std::max(period, kDormantPeriod) : period) - 2ms;
  cost_ -= cost_ / 16;
  if (now >= next_survey_) {
    next_survey_ = now + kLooksPerSurvey * (is_dormant_ ? kDormantPeriod / 2 : period);
    family.survey(now);
  }
  if (now >= next_allowance_) {
    next_allowance_ = now + 5s;
    cpus_ = allowed_cpus(family.root());
    if (const double cores = allowance_.limits(0).cores; cores > 0) cores_ = cores;
  }
  faults.begin_look();
  family.look(now);
  faults.end_look();
  length_ = std::clamp<Duration>(now - std::exchange(looked_, now), 1ns, kLongestRound);
  slept_ = is_dormant_ ? std::max(length_ - period, 0ns) : 0ns;
  measure_cost(began);
}

SiteId FamilySampler::place_of(const ThreadSight& thread, const std::string& command) {
  std::vector<CodePlace> stack;
  if (thread.native || !command.empty())
    stack.push_back(command.empty() ? thread.native.value_or(CodePlace{}) : CodePlace{kCommandMark + command});
  stack.insert(stack.end(), thread.python.begin(), thread.python.end());
  // A rank's own threads have its program's name already.
  const bool is_named = subject_ == Subject::kMpiRank && thread.process == family.root() && thread.stack;
  return !thread.python.empty() ? namer_.name_python(stack)
         : is_named             ? namer_.name_sample(thread.stack->frames, thread.stack->is_whole, false)
                                : namer_.name_in_program(thread.stack, thread.of->program, !thread.runs());
}

SiteId FamilySampler::place_of(const ThreadSight& thread) { return place_of(thread, ""); }

SiteId FamilySampler::site_of(std::span<const CodePlace> frames, const std::string& call) {
  return namer_.name_python(frames, call);
}

bool FamilySampler::holds_pipe(pid_t process, std::uint64_t pipe) { return family.holds_pipe(process, pipe, looked_); }

std::string FamilySampler::neighbours() {
  return neighbours_.busiest(
      cpus_, namer_.modules.user(),
      [&](pid_t process) { return family.includes(process) || (siblings.include && siblings.include(process)); },
      looked_);
}

Sample FamilySampler::sample_of(const ThreadSight& thread, Round& round, const std::string& command) {
  Sample sample{.place = place_of(thread, command),
                .time = thread.runs() && !thread.awaits_gpu ? round.running_time(thread) : round.length,
                .blocked = !thread.runs(),
                .traits = static_cast<std::uint8_t>((is_in_io(thread) ? Sample::kInIo : 0) |
                                                    (thread.below_openmp ? Sample::kInParallel : 0) |
                                                    (thread.awaits_gpu ? Sample::kAwaitsGpu : 0))};
  // The leading samples are made last.
  if (thread.awaits_gpu) round.gpu_wait = call_of(thread);
  // A process that is ending shows no stack any more.
  if (thread.id == thread.process && (thread.stack || !thread.python.empty()))
    round.places[thread.process] = sample.place;
  if (thread.file_call && thread.blockage.pipe == 0) {
    // A worker's sample also stands in for the thread that waits for it.
    const bool is_logged = !logged_.insert(thread.id).second;
    Sample logged = sample;
    if (is_logged) logged.time = 0ns;
    sample.traits |= files.add(thread.process, *thread.file_call, logged, round.time);
  }
  return sample;
}

SiteId FamilySampler::call_of(const ThreadSight& thread) {
  if (thread.python.empty())
    return thread.awaits_gpu && thread.stack ? namer_.name_call(thread.stack->frames, thread.gpu_call.value().name)
                                             : place_of(thread);
  const std::size_t inner = thread.meaning.has_users_code ? thread.meaning.library_frames : 0;
  return namer_.name_python(std::span(thread.python).subspan(inner),
                            thread.meaning.call.empty() ? "wait" : thread.meaning.call);
}

std::vector<const ThreadSight*> FamilySampler::add_leading(Round& round, const ThreadSight& main) {
  using Wait = StackMeaning::Wait;
  if (main.awaits(Wait::kPeers) && subject_ == Subject::kTorchRank) {
    round.peers_wait = call_of(main);
    const auto serving = std::ranges::find_if(
        round.threads, [&](const ThreadSight* one) { return one->serves_group_now && one->process == main.process; });
    round.losses.push_back(
        {.metric = Metric::kWaitDistributed,
         .time = round.length,
         .site = round.peers_wait,
         .group = serving != round.threads.end() ? (*serving)->torch_group.value_or(TorchGroup{}).id : 0});
    return {};
  }
  std::vector<const ThreadSight*> awaited;
  for (const ThreadSight* one : round.helpers) {
    const bool may_be_awaited =
        main.awaits(Wait::kWorkers) || (main.awaits(Wait::kCommand) && one->process != main.process);
    if (may_be_awaited && (one->has_task() || one->meaning.has_users_code || one->awaits_gpu)) awaited.push_back(one);
  }
  for (const ThreadSight* one : awaited) {
    Sample& sample = round.leading.emplace_back(sample_of(*one, round));
    sample.time /= static_cast<std::int64_t>(awaited.size());
    sample.traits |= Sample::kStandIn;
  }
  if (main.awaits(Wait::kCommand)) round.command = family.command_below(main.process);
  if (!awaited.empty()) return awaited;
  // The time of a job that it has started is that job's.
  const bool awaits_job = subject_ == Subject::kCommand && main.sleeps() && family.has_foreigners();
  if (!main.in_mpi_or_openmp && !main.python.empty() && !awaits_job)
    round.leading.push_back(sample_of(main, round, round.command));
  if (main.awaits(Wait::kCommand))
    std::ranges::copy_if(round.helpers, std::back_inserter(awaited),
                         [&](const ThreadSight* one) { return one->runs() && one->process != main.process; });
  return awaited.empty() ? std::vector{&main} : awaited;
}

void FamilySampler::add_holdups(Round& round) {
  const Sights of_program = sights_where(round.threads, [](const ThreadSight& one) { return !one.runs_kernels; });
  Moment moment(round.time, round.length, cores_, of_program, *round.main, *this);
  moment.of_siblings = siblings.demand;
  demand_ = moment.demand();
  Books books = holdups_.judge(moment);
  for (const Holdup& holdup : books.holdups) {
    const Metric metric = metric_of(holdup.kind);
    if (info(metric).group == MetricGroup::kThreads && holdup.circumstances.hint != Hint::kNoWorkers)
      merge(unbooked_waits_, {metric, holdup.lost, holdup.site});
  }
  // A moment has room for no more than its length, so what was held back takes the place of the next ones' states.
  std::vector<OwnLoss> waits;
  Duration left = round.peers_wait == kNoSite ? round.length : 0ns;
  for (OwnLoss& wait : unbooked_waits_) {
    const Duration time = std::min(wait.time, left);
    merge(waits, {wait.metric, time, wait.site});
    left -= time;
    wait.time = std::min(wait.time - time, kMostUnbooked);
  }
  std::erase_if(unbooked_waits_, [](const OwnLoss& wait) { return wait.time <= 0ns; });
  for (OwnLoss& loss : waits.empty() ? std::span<OwnLoss>() : round.losses)
    loss.time = scaled(loss.time, seconds(left) / seconds(round.length));
  round.losses.insert(round.losses.end(), waits.begin(), waits.end());
  round.others.insert(round.others.end(), books.causes.begin(), books.causes.end());
  round.holdups = std::move(books.holdups);
  round.standstill = holdups_.standstill();
  if (const Pool* pool = holdups_.pools().latest(round.time)) {
    round.pool_workers = pool->width;
    round.busy_workers = static_cast<std::uint32_t>(pool->busy.size());
  }
}

const ThreadSight* FamilySampler::choose_main(std::span<const ThreadSight* const> threads) const {
  const ThreadSight* python = nullptr;
  for (const ThreadSight* one : threads) {
    if (one->id != one->process || !one->of->python || one->of->is_launcher) continue;
    if (one->id == family.root() && (!one->python.empty() || subject_ != Subject::kCommand)) return one;
    if (!one->python.empty() && (python == nullptr || one->of->begun < python->of->begun)) python = one;
  }
  if (subject_ == Subject::kKernel || subject_ == Subject::kMpiRank || threads.empty()) return nullptr;
  const ThreadSight* leader = *std::ranges::max_element(
      threads, {}, [](const ThreadSight* one) { return std::pair(rank_as_leader(*one), one->ran); });
  // A script that sleeps beside a program that computes is only its helper.
  const bool is_helper = python != nullptr && python->sleeps() &&
                         python->meaning.awaits == StackMeaning::Wait::kNothing && leader->runs() &&
                         !leader->of->python;
  return python != nullptr && !is_helper ? python : leader;
}

void FamilySampler::find_gpu_waits(std::vector<const ThreadSight*>& threads) {
  awaiting_gpu_.clear();
  const auto mark = [&](const ThreadSight*& thread, const GpuCall& call) -> ThreadSight& {
    ThreadSight& copy = awaiting_gpu_.emplace_back(*thread);
    std::tie(copy.gpu_call, copy.awaits_gpu, copy.meaning.call) = std::tuple(call, true, call.name);
    if (!copy.python.empty()) copy.native = CodePlace{call.name};
    thread = &copy;
    return copy;
  };
  for (const ThreadSight*& thread : threads) {
    if (thread->runs_kernels && !thread->is_sampled_elsewhere) gpu_.note_kernel_thread(thread->process, thread->id);
    if (thread->awaits_gpu || !thread->gpu_call || !gpu_.note(*thread->gpu_call, thread->process, thread->of->space()))
      continue;
    const GpuCall call = *thread->gpu_call;
    // The time in the driver is that of the line which has called it.
    std::vector<CodeAddress>& frames = mark(thread, call).stack.value().frames;
    frames.erase(frames.begin(), frames.begin() + static_cast<std::ptrdiff_t>(std::min(call.frames, frames.size())));
    // A thread of PyTorch's runs the backward pass, while the one that has asked for it sleeps.
    const auto asker = std::ranges::find(threads, thread->process, &ThreadSight::id);
    if (thread->name.starts_with("pt_autograd") && asker != threads.end() && (*asker)->sleeps() &&
        !(*asker)->awaits_gpu && !(*asker)->python.empty())
      mark(*asker, call);
  }
}

void FamilySampler::add_without_python(Round& round) {
  const ThreadSight& main = *round.main;
  if (main.awaits_gpu) {
    round.leading.push_back(sample_of(main, round));
  } else if (main.runs()) {
    double ready = 0;
    Duration running{};
    for (const ThreadSight* one : round.threads) {
      ready += one->runs() ? 1 : 0;
      running += round.running_time(*one);
    }
    // Threads that only keep each other from the CPU lose the job nothing.
    merge(round.losses, {Metric::kOffCpu, round.length - scaled(running, 1 / std::min(ready, cores_))});
    if (is_at_work(main)) round.leading.push_back(sample_of(main, round));
  } else if (family.has_unreadable() && main.meaning.awaits != StackMeaning::Wait::kNothing) {
    merge(round.losses, {Metric::kNotSeen, round.length});
  } else if (!main.awaits(StackMeaning::Wait::kCommand) || family.has_foreigners() || main.of->is_launcher) {
    // Otherwise it waits for a child that was too brief for this look, and so has run.
    add_states(round.losses, {&round.main, 1}, round.length);
    if (!family.has_foreigners() && !main.of->is_launcher && !main.is_sampled_elsewhere)
      round.leading.push_back(sample_of(main, round));
  }
}

std::optional<Round> FamilySampler::finish() {
  if (length_ == 0ns) return std::nullopt;
  const Duration began = own_cpu_time();
  Round round{.time = looked_, .length = std::exchange(length_, 0ns), .threads = family.finish()};
  find_gpu_waits(round.threads);
  const auto ready = static_cast<double>(std::ranges::count_if(round.threads, &ThreadSight::runs));
  round.usual_cpu_share = std::min(cores_ / std::max(ready, 1.0), 1.0);
  round.main = choose_main(round.threads);
  logged_.clear();
  for (const ThreadSight* one : faults.has_met_faults() ? round.threads : Sights{}) {
    if (one->process == faults.process() && one->runs() && !one->python.empty())
      faults.add(namer_.name_python(one->python));
  }
  fills_cores_ = ready >= std::max(cores_, 2.0) && round.main != nullptr && round.main->python.empty();
  const bool is_busy = std::ranges::any_of(round.threads, [](const ThreadSight* one) {
    return one->has_run && !one->is_sampled_elsewhere && !one->of->is_launcher;
  });
  const bool may_rest =
      subject_ == Subject::kMpiRank ? round.main == nullptr : subject_ == Subject::kCommand && family.has_foreigners();
  if (is_busy || !may_rest) last_busy_ = looked_;
  // What has woken it began only at some time since the look before.
  if (std::exchange(is_dormant_, looked_ > last_busy_ + kDormantAfter) && !is_dormant_) {
    merge(round.losses, {Metric::kBlocked, slept_ / 2});
    round.length -= slept_ / 2;
  }

  for (const ThreadSight* thread : round.threads) {
    if (thread == round.main || !is_at_work(*thread)) continue;
    round.helpers.push_back(thread);
    round.others.emplace_back(sample_of(*thread, round)).thread = Sample::kOtherThread;
  }
  if (round.main == nullptr) {
    round.losses.push_back({family.has_foreigners() ? Metric::kBlocked : Metric::kNotSeen, round.length});
  } else if (round.main->python.empty() && (subject_ == Subject::kCommand || subject_ == Subject::kTorchRank)) {
    add_without_python(round);
  } else {
    if (round.main->meaning.has_users_code && round.main->python.back().function == "<module>")
      main_file_ = round.main->python.back().file;
    add_states(round.losses, add_leading(round, *round.main), round.length);
  }
  for (const OwnLoss& loss : round.losses) round.blocked += loss.metric == Metric::kBlocked ? loss.time : 0ns;
  demand_ = {ready, ready, ready * round.usual_cpu_share};
  // What waits for another job is that job's to explain, and MPI's ranks have their own analysis.
  if (round.main != nullptr && subject_ != Subject::kMpiRank &&
      (subject_ == Subject::kTorchRank || !family.has_foreigners()) && !round.main->of->is_launcher &&
      !round.main->of->has_mpi)
    add_holdups(round);
  measure_cost(began);
  return round;
}

}  // namespace waitline
