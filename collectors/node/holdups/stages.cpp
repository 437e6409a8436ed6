#include "collectors/node/holdups/stages.hpp"

#include <set>

namespace waitline {
namespace {

constexpr std::size_t kMostStages = 64;
/// A stage of short commands has no member between two of them.
constexpr Duration kStageGoneAfter = 1s;
/// Items have stopped flowing after this many of their usual gaps, but no sooner than the second bound.
constexpr int kGapsOfSilence = 3;
constexpr Duration kLeastSilence = 1s;
constexpr Duration kLongestGap = 60s;
/// The tallies say something after so much time and so many wakes. Beyond four times both, they are halved.
constexpr double kLeastSeconds = 0.8;
constexpr double kLeastWakes = 4;
constexpr double kRememberedFor = 4;

/// A stage that holds up the rest is occupied for this share of its time. Handing items on takes a little.
constexpr double kSaturated = 0.85;
/// It has run before this share of some waiter's wakes. A waiter with a time limit also wakes by itself.
constexpr double kInStep = 0.3;
/// With less than this above chance, a stage that mostly sleeps may be a timer that ticks often.
constexpr double kBeyondChance = 0.2;
constexpr double kComputes = 0.5;
/// Below this share of its time, a stage is a helper, such as a logger. Around the main thread or a pool, which are
/// meant to be the busiest, it takes the second.
constexpr double kTakesPart = 0.04;
constexpr double kTakesRealPart = 0.15;
/// With less to gain than this, the pipeline is about full.
constexpr double kWorthMending = 0.25;

/// A Python worker that runs a command is at work through that.
bool delegates(const Part& part) { return part.kind == Part::Kind::kWorker && part.thread->blockage.child != 0; }

bool is_flow(const Blockage& blockage) {
  return blockage.blocker == Blocker::kInput || blockage.blocker == Blocker::kOutput;
}

}  // namespace

void Stages::Tally::scale(double factor) {
  for (double* sum : {&present, &members, &occupied, &busy, &cpu, &interpreting, &backed_up, &runs, &wakes})
    *sum *= factor;
  for (auto& [role, count] : wakers) count *= factor;
}

void Stages::gather(const Moment& moment, std::span<const Part> parts) {
  std::set<pid_t> delegated;
  for (const Part& part : parts) {
    for (const ThreadSight* one : delegates(part) ? moment.below(part.thread->blockage.child) : Sights{})
      delegated.insert(one->process);
  }
  std::erase_if(stages_, [&](const auto& entry) { return moment.time > entry.second.seen + kStageGoneAfter; });
  for (auto& [role, stage] : stages_) {
    stage.members.clear();
    stage.working.clear();
    stage.has_run = false;
    std::erase_if(stage.tally.wakers, [&](const auto& entry) { return !stages_.contains(entry.first); });
  }
  for (const Part& part : parts) {
    const ThreadSight& thread = *part.thread;
    if (delegated.contains(thread.process) || (stages_.size() >= kMostStages && !stages_.contains(part.role))) continue;
    Stage& stage = stages_[part.role];
    stage.members.push_back(&part);
    stage.has_run = stage.has_run || thread.has_run;
    std::tie(stage.seen, stage.process, stage.parent) = std::tuple(moment.time, thread.process, thread.parent);
    if ((moment.is_at_work(thread) && !thread.meaning.lacks_task) || delegates(part)) stage.working.push_back(&thread);
  }
}

bool Stages::count_wakes(const Moment& moment) {
  bool has_moved = false;
  for (auto& [role, waiter] : stages_) {
    const auto woken =
        std::ranges::find_if(waiter.members, [](const Part* part) { return is_flow(part->thread->woken_from); });
    if (woken == waiter.members.end()) continue;
    has_moved = true;
    ++waiter.tally.wakes;
    const std::uint64_t pipe = (*woken)->thread->woken_from.pipe;
    for (const auto& [other_role, other] : stages_) {
      if (other_role != role && other.has_run && (pipe == 0 || moment.informant.holds_pipe(other.process, pipe)))
        ++waiter.tally.wakers[other_role];
    }
  }
  return has_moved;
}

void Stages::follow_flow(bool has_moved, const Moment& moment) {
  const Duration silence = moment.time - last_move_;
  if (has_moved) {
    gap_ = std::max(silence < kLongestGap ? silence : 0ns, gap_ - gap_ / 8);
    last_move_ = moment.time;
    ++moves_;
  }
  const bool has_stopped = !has_moved && silence > std::max(kGapsOfSilence * gap_, kLeastSilence);
  if (!has_stopped && (time_ < kRememberedFor * kLeastSeconds || moves_ < 2 * kRememberedFor * kLeastWakes)) return;
  const double factor = has_stopped ? 0 : 0.5;
  if (has_stopped) contested_ = 0;
  for (double* sum : {&time_, &looks_, &moves_, &cpu_, &unbooked_}) *sum *= factor;
  for (auto& [role, stage] : stages_) stage.tally.scale(factor);
}

void Stages::count(Stage& stage, const Moment& moment) {
  const double length = seconds(moment.length);
  Tally& tally = stage.tally;
  tally.present += stage.members.empty() ? 0 : length;
  tally.runs += stage.has_run ? 1 : 0;
  for (const ThreadSight* one : stage.working) {
    tally.occupied += length;
    tally.busy += length * (one->runs() ? moment.cpu_of(*one) : 1);
    tally.interpreting += one->runs() && one->interprets ? length : 0;
  }
  for (const Part* part : stage.members) {
    const ThreadSight& thread = *part->thread;
    tally.members += length;
    tally.cpu +=
        length * (delegates(*part) ? moment.cpu_of(moment.below(thread.blockage.child)) : moment.cpu_of(thread));
    const bool would_compute = thread.state == ThreadSight::State::kAwaitsGil && thread.recent_cores > kTakesPart;
    tally.occupied += would_compute || thread.is_blocked_by(Blocker::kLock) ? length : 0;
    tally.backed_up += thread.is_blocked_by(Blocker::kOutput) ? length : 0;
    if (!is_flow(thread.blockage) || (!thread.has_run && stage.wait != kNoSite)) continue;
    // A pool's idle worker has no line of the user's.
    stage.wait = thread.meaning.is_of_library ? kNoSite : moment.informant.call_of(thread);
    stage.waits_for_input = thread.is_blocked_by(Blocker::kInput);
  }
  if (!stage.working.empty() && (stage.has_run || stage.place == kNoSite)) {
    // Most of a stage's time is in its own code, and some in handing items on.
    const ThreadSight& first = *stage.working.front();
    if (first.meaning.blocker == Blocker::kNone || stage.place == kNoSite)
      stage.place = moment.informant.place_of(first);
  }
}

double Stages::share_of(double time, const Stage& stage) const {
  return stage.tally.members > 0 ? time / stage.tally.members * stage.tally.present / time_ : 0;
}

Stages::Link Stages::link_of(std::uint64_t role) const {
  Link link;
  for (const auto& [other_role, waiter] : stages_) {
    const auto caused = waiter.tally.wakers.find(role);
    if (waiter.tally.wakes >= kLeastWakes && caused != waiter.tally.wakers.end())
      link.share = std::max(link.share, caused->second / waiter.tally.wakes);
  }
  link.lift = link.share - stages_.at(role).tally.runs / looks_;
  return link;
}

/// Null unless it is the only one that is saturated.
const Stages::Stage* Stages::find_slowest(const Moment& moment) {
  std::vector<const Stage*> certain;
  std::vector<const Stage*> by_chance;
  bool is_linked = false;
  for (const auto& [role, stage] : stages_) {
    if (share_of(stage.tally.occupied, stage) < kSaturated || moment.time > stage.seen + kStageGoneAfter / 10) continue;
    const Link link = link_of(role);
    const bool computes = stage.tally.cpu > kComputes * stage.tally.busy;
    if (computes || (link.share >= kInStep && link.lift >= kBeyondChance)) {
      certain.push_back(&stage);
      is_linked = link.share >= kInStep;
    } else if (link.share >= kInStep) {
      by_chance.push_back(&stage);
    }
  }
  if (certain.size() + by_chance.size() > 1 && certain.size() != 1) contested_ += seconds(moment.length);
  if (!certain.empty()) return certain.size() == 1 && is_linked ? certain.front() : nullptr;
  return by_chance.size() == 1 ? by_chance.front() : nullptr;
}

bool Stages::is_worth_telling(const Stage& slowest) const {
  const ThreadSight& thread = *slowest.members.front()->thread;
  const bool is_pool = slowest.members.size() > 1;
  int taking_part = 0;
  bool backs_up = false;
  bool is_main = slowest.members.front()->kind == Part::Kind::kProcess;
  for (const auto& [role, stage] : stages_) {
    if (&stage == &slowest || stage.tally.wakes < kLeastWakes) continue;
    is_main = is_main && (stage.process == thread.process || stage.parent == thread.process);
    taking_part += stage.tally.busy >= (is_pool ? kTakesRealPart : kTakesPart) * time_ ? 1 : 0;
    backs_up = backs_up || stage.tally.backed_up >= kWorthMending * time_;
  }
  // A reader or a writer that keeps up with the main thread is as it should be.
  return is_main ? taking_part >= 2 : taking_part >= 1 || (backs_up && !is_pool);
}

bool Stages::book(const Stage& slowest, const Moment& moment, Books& books) {
  const Stage* next = nullptr;
  const Stage* waiter = nullptr;
  const auto busy_share = [&](const Stage* stage) {
    return stage != nullptr ? share_of(stage->tally.busy, *stage) : 0;
  };
  const auto rank_as_waiter = [](const Stage* stage) { return std::pair(stage->waits_for_input, stage->tally.busy); };
  for (const auto& [role, stage] : stages_) {
    if (&stage == &slowest || stage.tally.wakes < 1 || stage.members.empty()) continue;
    if (busy_share(&stage) > busy_share(next)) next = &stage;
    if (stage.wait != kNoSite && (waiter == nullptr || rank_as_waiter(&stage) > rank_as_waiter(waiter)))
      waiter = &stage;
  }
  const Tally& tally = slowest.tally;
  const double if_spread = moment.saved_share(busy_share(next), 1, cpu_ / time_);
  const double if_removed = moment.saved_share(busy_share(next), 1, (cpu_ - tally.cpu) / time_);
  if ((slowest.members.size() > 1 ? if_spread : if_removed) < kWorthMending) return false;

  const Part& first = *slowest.members.front();
  const auto workers = static_cast<std::uint32_t>(slowest.members.size());
  const bool holds_gil =
      first.thread->meaning.team == StackMeaning::Team::kThreads && tally.interpreting > kComputes * tally.busy;
  const bool is_command = first.kind == Part::Kind::kProcess && !first.thread->of->is_fork && waiter != nullptr &&
                          waiter->process != slowest.process && waiter->parent != slowest.process;
  // Beyond this many times as many, something that is not seen here would hold them up.
  constexpr double kMostGrowth = 16;
  const double growth = 1 / std::max(1 - if_spread, 1 / kMostGrowth);
  const Holdup holdup{
      .kind = LossKind::kSlowStage,
      .site = waiter != nullptr ? waiter->wait : kNoSite,
      .circumstances = {.hint = holds_gil                   ? Hint::kHoldsGil
                                : if_spread < kWorthMending ? Hint::kLacksCores
                                                            : Hint::kNone,
                        .workers = workers,
                        .enough =
                            growth < kMostGrowth ? static_cast<std::uint32_t>(std::ceil(workers * growth - 0.1)) : 0,
                        .command = is_command ? first.thread->of->command : ""},
      .next_stage = busy_share(next) >= kTakesPart ? next->place : kNoSite};
  if (slowest.working.empty()) return true;
  // While an earlier stage ran ahead into a queue without a bound, the later ones had time to spare too.
  const double length = seconds(moment.length);
  const double made_up = std::min(contested_, length * (1 - if_removed) / if_removed);
  contested_ -= made_up;
  const double moments = (std::exchange(unbooked_, 0) + made_up) / length;
  books.add(holdup, {moments * if_removed, moments * if_spread, moments * if_removed}, slowest.working, moment);
  return true;
}

bool Stages::judge(const Moment& moment, std::span<const Part> parts, Books& books) {
  gather(moment, parts);
  follow_flow(count_wakes(moment), moment);
  if (moves_ == 0) return false;
  ++looks_;
  time_ += seconds(moment.length);
  unbooked_ += seconds(moment.length);
  cpu_ += seconds(moment.length) * moment.wanted_cores();
  for (auto& [role, stage] : stages_) count(stage, moment);
  const Stage* slowest = time_ >= kLeastSeconds ? find_slowest(moment) : nullptr;
  if (slowest != nullptr && !slowest->members.empty() && is_worth_telling(*slowest) && book(*slowest, moment, books))
    return true;
  // Only the time that it takes to know a stage is made up for.
  unbooked_ = contested_ > 0 ? 0 : std::min(unbooked_, std::max(2 * kLeastSeconds, kLeastWakes * seconds(gap_)));
  return false;
}

}  // namespace waitline
