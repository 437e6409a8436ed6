#include "collectors/node/sampling/core_meter.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <vector>

#include "os/system.hpp"

namespace waitline {
namespace {

/// A visit takes the core from its rank for about 30 microseconds. These two keep that below a thousandth of one core's
/// time, and the meter's own cost below a hundredth of a core on any node.
constexpr Duration kBetweenRounds = 60ms;
constexpr std::size_t kMostCoresInRound = 16;

/// Independent chains fill the core's ports. One chain would measure only the clock rate, which a busy sibling thread
/// leaves alone.
[[gnu::noinline]] Duration time_yardstick() {
  using Pair = double __attribute__((vector_size(16)));
  constexpr int kRounds = 2000;
  constexpr std::size_t kChains = 12;
  static volatile double unknown_to_compiler = 0.5;
  const NodeTime began = node_now();
  const Pair half = {unknown_to_compiler, unknown_to_compiler};
  std::array<Pair, kChains> chains{};
  for (Pair& chain : chains) chain += unknown_to_compiler;
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (Pair& chain : chains) chain = chain * half + half;
  }
  [[maybe_unused]] volatile double result = 0;
  for (const Pair& chain : chains) result = chain[0] + chain[1];
  return node_now() - began;
}

std::optional<Duration> time_on(int cpu) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  if (sched_setaffinity(0, sizeof only, &only) != 0) return std::nullopt;
  // Interrupts slow the rank down too, so they count. A time slice of another thread does not.
  constexpr int kLongestInterrupted = 8;
  const Duration warming_up = time_yardstick();
  const std::array times{time_yardstick(), time_yardstick(), time_yardstick()};
  const auto [least, most] = std::ranges::minmax(times);
  if (most > kLongestInterrupted * std::min(least, warming_up)) return std::nullopt;
  return (times[0] + times[1] + times[2]) / std::ssize(times);
}

}  // namespace

std::optional<CoreMeter::Timing> CoreMeter::ask(int cpu) {
  if (cpu < 0 || cpu >= CPU_SETSIZE) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  cores_[cpu].is_wanted = true;
  return cores_[cpu].latest;
}

void CoreMeter::start_round() {
  const std::scoped_lock lock(mutex_);
  if (node_now() < next_round_ || std::ranges::none_of(cores_, [](const auto& core) { return core.second.is_wanted; }))
    return;
  next_round_ = node_now() + kBetweenRounds;
  is_round_due_ = true;
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  wake_.notify_one();
}

void CoreMeter::work(const std::stop_token& stop) {
  for (std::unique_lock lock(mutex_); wake_.wait(lock, stop, [&] { return std::exchange(is_round_due_, false); });) {
    std::vector<std::pair<NodeTime, int>> due;
    for (const auto& [cpu, core] : cores_) {
      if (core.is_wanted) due.emplace_back(core.visited, cpu);
    }
    std::sort(due.begin(), due.end());
    due.resize(std::min(due.size(), kMostCoresInRound));
    for (const auto& [visited, cpu] : due) {
      lock.unlock();
      const std::optional<Duration> took = time_on(cpu);
      lock.lock();
      const NodeTime now = node_now();
      cores_[cpu] = {false, now, took ? std::optional(Timing{*took, now}) : std::nullopt};
    }
  }
}

}  // namespace waitline
