#include "collectors/node/sampling/rank_sampler.hpp"

#include "os/system.hpp"

namespace waitline {
namespace {

/// 100 Hz up to 256 ranks. Beyond, aggregator 0 would get too many. It is odd so as not to keep step with a program.
Duration sampling_period(std::uint32_t ranks) { return 10'007us * std::clamp(ranks / 256, 1U, 20U); }

}  // namespace

RankSampler::RankSampler(pid_t process, pid_t thread, std::uint32_t ranks, SiteNamer& namer, AddressSpace& space)
    : namer_(namer), space_(space), off_cpu_(process, thread) {
  try {
    on_cpu_.emplace(thread, sampling_period(ranks));
  } catch (const std::runtime_error& error) {
    problem_ = error.what();
  }
}

void RankSampler::add_sample(Run& run, const StackCopy& stack, JobTime taken, Duration time, bool blocked) {
  const Sample sample{origin(), namer_.name_sample(unwind(stack, space_, taken)), time, blocked};
  Sample* last = run.samples.empty() ? nullptr : &run.samples.back();
  if (last != nullptr && last->origin == sample.origin && last->place == sample.place && last->blocked == blocked) {
    last->time += time;
  } else {
    run.samples.push_back(sample);
  }
}

void RankSampler::add_to(Run& run, Tail tail, const TickMap& monotonic) {
  const auto next_time = [&] {
    const std::optional<NodeTime> time = on_cpu_ ? on_cpu_->next_time() : std::nullopt;
    return time ? monotonic.to_job_time(static_cast<Ticks>(time->time_since_epoch().count())) : JobTime::max();
  };
  JobTime next = next_time();
  const auto pass = [&](JobTime outside_until, JobTime inside_until) {
    for (; next < outside_until; next = next_time()) add_sample(run, on_cpu_->take(), next, on_cpu_->period(), false);
    for (; next < inside_until; next = next_time()) on_cpu_->skip();
  };
  for (const Event& event : run.events) {
    if (event.thread != 0 || !event.has(kLastOfCall) || event.kind == EventKind::kGap) continue;
    if (next < event.exit) pass(event.enter, event.exit);
    whereabouts_.pass(event);
  }
  pass(std::min(tail.until, tail.in_mpi_since), tail.until);

  off_cpu_.measure(node_now());
  run.status->queued = off_cpu_.queued();
  run.status->blocked = off_cpu_.blocked();
  if (tail.in_mpi_since != JobTime::max()) return;
  if (const auto sleep = off_cpu_.take_sleep()) add_sample(run, sleep->stack, JobTime::max(), sleep->time, true);
}

}  // namespace waitline
