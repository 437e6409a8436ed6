#include "collectors/node/python/python_sampler.hpp"

#include "os/system.hpp"

namespace waitline {
namespace {

/// Many threads are looked at less often, so that it takes no more than a fiftieth of a core.
constexpr int kPeriodOverCost = 50;
constexpr Duration kLongestPeriod = 250ms;
constexpr int kLooksPerSurvey = 8;
/// After a longer gap, nobody knows what went on.
constexpr Duration kLongestRound = 1s;

constexpr std::size_t kMostMerged = 2048;

Duration own_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration{time.tv_nsec};
}

Duration part_of(Duration time, double share) { return from_seconds(seconds(time) * share); }

bool is_at_work(const ThreadSight& thread) {
  if (thread.in_mpi_or_openmp || thread.state == ThreadSight::State::kAwaitsGil) return false;
  if (thread.runs()) return !thread.python.empty() || thread.native;
  return (thread.has_task() || thread.meaning.has_users_code) && !thread.meaning.lacks_task &&
         !thread.awaits(StackMeaning::Wait::kWorkers);
}

/// What of their mean time is no computing.
void add_states(std::vector<OwnLoss>& losses, std::span<const ThreadSight* const> threads, Duration length) {
  for (const ThreadSight* thread : threads) {
    const Duration each = length / threads.size();
    if (thread->runs()) merge(losses, {Metric::kOffCpu, part_of(each, 1 - thread->cpu_share)});
    if (thread->sleeps()) merge(losses, {Metric::kBlocked, each});
    if (thread->state == ThreadSight::State::kInIo && thread->meaning.awaits == StackMeaning::Wait::kNothing)
      merge(losses, {Metric::kBlockedInIo, each});
  }
}

}  // namespace

void merge(std::vector<Sample>& samples, const Sample& sample) {
  Sample placed = sample;
  if (samples.size() >= kMostMerged) {
    placed.place = kNoSite;
    placed.worker = 0;
  }
  const auto same =
      std::ranges::find_if(samples, [&](const Sample& one) { return one.is_like(sample) || one.is_like(placed); });
  if (same != samples.end()) {
    same->time += sample.time;
  } else {
    samples.push_back(placed);
  }
}

void merge(std::vector<OwnLoss>& losses, const OwnLoss& loss) {
  const SiteId site = losses.size() < kMostMerged ? loss.site : kNoSite;
  const auto same =
      std::ranges::find_if(losses, [&](const OwnLoss& one) { return one.metric == loss.metric && one.site == site; });
  if (same != losses.end()) {
    same->time += loss.time;
  } else if (loss.time > 0ns) {
    losses.push_back({loss.metric, loss.time, site});
  }
}

PythonSampler::PythonSampler(pid_t process, Subject subject, SiteNamer& namer, Duration least_period)
    : family(namer.modules),
      subject_(subject),
      namer_(namer),
      allowance_(process),
      least_period_(least_period),
      looked_(node_now()),
      surveyed_(looked_) {
  family.rename = [this](CodePlace& frame) {
    if (frame.file == kPickledFile && !main_file_.empty() && frame.function.find("<locals>") == std::string::npos)
      frame.file = main_file_;
  };
  family.add_root(process);
  family.survey(looked_);
}

void PythonSampler::restart(NodeTime now) {
  looked_ = surveyed_ = now;
  next_survey_ = {};
  pools_.forget();
  pending_.since = {};
}

void PythonSampler::measure_cost(Duration began) {
  // Reading a library's symbols is slow, but happens once.
  cost_ += std::min(own_cpu_time() - began, 10 * cost_ + 1ms) / 16;
}

void PythonSampler::look(NodeTime now) {
  const Duration began = own_cpu_time();
  const Duration period = std::clamp(kPeriodOverCost * cost_, least_period_, std::max(least_period_, kLongestPeriod));
  // The collector wakes about every 10 ms.
  next_look_ = now + period - 2ms;
  cost_ -= cost_ / 16;
  if (now >= next_survey_) {
    next_survey_ = now + kLooksPerSurvey * period;
    unseen_ = std::min(now - std::exchange(surveyed_, now), kLongestRound);
    family.survey(now);
  }
  if (now >= next_allowance_) {
    next_allowance_ = now + 5s;
    if (const double cores = allowance_.limits(0).cores; cores > 0) cores_ = cores;
  }
  family.look(now);
  length_ = std::clamp<Duration>(now - std::exchange(looked_, now), 1ns, kLongestRound);
  measure_cost(began);
}

Sample PythonSampler::sample_of(const ThreadSight& thread, Duration length, const std::string& command) {
  std::vector<CodePlace> stack;
  if (thread.native || !command.empty())
    stack.push_back(command.empty() ? thread.native.value_or(CodePlace{}) : CodePlace{"$ " + command});
  stack.insert(stack.end(), thread.python.begin(), thread.python.end());
  const bool in_io = thread.state == ThreadSight::State::kInIo && thread.meaning.awaits == StackMeaning::Wait::kNothing;
  return {.place = namer_.name_python(stack),
          .time = thread.runs() ? std::max(part_of(length, thread.cpu_share), std::min(thread.ran_unseen, unseen_))
                                : length,
          .blocked = !thread.runs(),
          .traits =
              static_cast<std::uint8_t>((in_io ? Sample::kInIo : 0) | (thread.below_openmp ? Sample::kInParallel : 0))};
}

SiteId PythonSampler::call_of(const ThreadSight& thread) {
  const std::size_t inner = thread.meaning.has_users_code ? thread.meaning.library_frames : 0;
  return namer_.name_python(std::span(thread.python).subspan(inner),
                            thread.meaning.call.empty() ? "wait" : thread.meaning.call);
}

std::vector<const ThreadSight*> PythonSampler::add_leading(PythonRound& round, const ThreadSight& main) {
  using Wait = StackMeaning::Wait;
  if (main.awaits(Wait::kPeers) && subject_ == Subject::kTorchRank) {
    round.peers_wait = call_of(main);
    round.losses.push_back({Metric::kWaitDistributed, round.length, round.peers_wait});
    return {};
  }
  std::vector<const ThreadSight*> awaited;
  for (const ThreadSight* one : round.helpers) {
    const bool may_be_awaited =
        main.awaits(Wait::kWorkers) || (main.awaits(Wait::kCommand) && one->process != main.process);
    if (may_be_awaited && (one->has_task() || one->meaning.has_users_code)) awaited.push_back(one);
  }
  for (const ThreadSight* one : awaited) {
    Sample& sample = round.leading.emplace_back(sample_of(*one, round.length / awaited.size()));
    sample.traits |= Sample::kStandIn;
  }
  if (main.awaits(Wait::kCommand)) round.command = family.command_below(main.process);
  if (!awaited.empty()) return awaited;
  if (!main.in_mpi_or_openmp && !main.python.empty())
    round.leading.push_back(sample_of(main, round.length, round.command));
  return {&main};
}

void PythonSampler::add_pool(PythonRound& round, const PoolState& pool, std::span<const ThreadSight* const> leaders) {
  round.pool_workers = pool.workers;
  round.busy_workers = pool.busy;
  if (pool.is_fed_again || round.time > pending_.since + Pools::kLongestWait) {
    const Pending ended = std::exchange(pending_, {round.time});
    for (const OwnLoss& loss : pool.is_fed_again ? ended.if_fed : ended.otherwise) merge(round.losses, loss);
    if (pool.is_fed_again) round.others.insert(round.others.end(), ended.causes.begin(), ended.causes.end());
  }
  const Duration lost = part_of(round.length, pool.share);
  add_states(round.losses, leaders, round.length - lost);
  if (lost <= 0ns) return;
  const bool is_unfed = pool.loss == Metric::kWorkersUnfed;
  const bool main_waits = round.main->awaits(StackMeaning::Wait::kWorkers);
  merge(is_unfed ? pending_.if_fed : round.losses, {pool.loss, lost, main_waits ? call_of(*round.main) : kNoSite});
  if (is_unfed) add_states(pending_.otherwise, leaders, lost);
  for (const ThreadSight* cause : pool.causes) {
    // More threads would not help with what holds the GIL.
    const bool holds_gil = cause->runs() && cause->interprets && cause->meaning.team == StackMeaning::Team::kThreads;
    merge(is_unfed ? pending_.causes : round.others,
          {.place = sample_of(*cause, round.length).place,
           .time = round.length / pool.causes.size(),
           .traits = static_cast<std::uint8_t>(Sample::kStandIn | (holds_gil ? Sample::kHoldsLock : 0)),
           .cause_of = is_unfed                        ? LossKind::kUnfedWorkers
                       : pool.loss == Metric::kWaitGil ? LossKind::kGil
                                                       : LossKind::kStraggler,
           .worker = static_cast<std::uint32_t>(cause->id)});
  }
}

std::optional<PythonRound> PythonSampler::finish() {
  if (length_ == 0ns) return std::nullopt;
  const Duration began = own_cpu_time();
  PythonRound round{looked_, std::exchange(length_, 0ns)};
  const std::vector<const ThreadSight*> threads = family.finish();
  for (const ThreadSight* thread : threads) {
    if (round.main == nullptr && family.is_root(thread->id)) round.main = thread;
    // A rank's other sampler has the threads that run no Python.
    if (thread == round.main || !is_at_work(*thread) || (subject_ == Subject::kMpiRank && thread->python.empty()))
      continue;
    round.helpers.push_back(thread);
    round.others.emplace_back(sample_of(*thread, round.length)).thread = Sample::kOtherThread;
  }
  if (round.main != nullptr) {
    if (round.main->meaning.has_users_code && round.main->python.back().function == "<module>")
      main_file_ = round.main->python.back().file;
    const std::vector<const ThreadSight*> leaders = add_leading(round, *round.main);
    add_pool(round, subject_ == Subject::kScript ? pools_.judge(threads, *round.main, cores_, looked_) : PoolState{},
             leaders);
  } else {
    round.losses.push_back({Metric::kNotSeen, round.length});
  }
  measure_cost(began);
  return round;
}

}  // namespace waitline
