#include "collectors/node/call_cost.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "os/process_tree.hpp"

namespace waitline {
namespace {

constexpr Duration kPricedOver = 1s;
/// With fewer in that time, most of the CPU time is that of sampling.
constexpr std::uint64_t kEventsThatTell = 100'000;
/// More than this is the sampling of other jobs, for which no job should be paused.
constexpr double kHighestPrice = 500e-9;

}  // namespace

double EventPrice::at(NodeTime now) {
  if (now < since_ + kPricedOver) return price_;
  const Duration cpu = process_cpu_time(getpid());
  if (events_ >= kEventsThatTell && now < since_ + 2 * kPricedOver)
    price_ = std::min(seconds(cpu - cpu_) / static_cast<double>(events_), kHighestPrice);
  std::tie(events_, since_, cpu_) = std::tuple(0, now, cpu);
  return price_;
}

void CallCost::add(WorldRank rank, std::uint64_t events, Duration cpu) {
  const Counts counts{events, cpu};
  const Counts before = std::exchange(so_far_.try_emplace(rank, counts).first->second, counts);
  recent_.events += events - std::min(before.events, events);
  recent_.cpu += std::max(cpu - before.cpu, 0ns);
}

double CallCost::take(double price, NodeTime now) {
  const Counts recent = std::exchange(recent_, {});
  // A job holds a core even while it sleeps.
  const Duration cpu = std::max({recent.cpu, now - std::exchange(taken_, now), Duration{1ms}});
  return price * static_cast<double>(recent.events) / seconds(cpu);
}

}  // namespace waitline
