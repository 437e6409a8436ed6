#include "collectors/node/holdups/serial_start.hpp"

#include <algorithm>

namespace waitline {
namespace {

/// Every program takes a moment to start, and that is no finding.
constexpr Duration kLeastSerialStart = 1s;
/// Most ranks never get a team, and keep this table to their end.
constexpr std::size_t kMostSerialPlaces = 512;

}  // namespace

void SerialStart::add(std::span<const Sample> samples, pid_t process) {
  if (is_over_) return;
  // More threads would not shorten a wait, and files have findings of their own.
  constexpr unsigned kNotSerialCode = Sample::kInParallel | Sample::kInIo | Sample::kStandIn | Sample::kAwaitsGpu;
  for (const Sample& sample : samples) {
    if (sample.thread != 0 || sample.blocked || (sample.traits & kNotSerialCode) != 0) continue;
    if (times_.size() >= kMostSerialPlaces) make_room(process);
    times_[{process, sample.place}] += sample.time;
  }
}

void SerialStart::make_room(pid_t process) {
  if (std::erase_if(times_, [&](const auto& entry) { return entry.first.first != process; }) > 0) return;
  // The lighter half keeps its time, but not its places.
  std::vector<std::pair<Duration, SiteId>> places;
  for (const auto& [key, time] : std::exchange(times_, {})) places.emplace_back(time, key.second);
  std::ranges::sort(places, std::greater{});
  for (std::size_t index = 0; const auto& [time, place] : places)
    times_[{process, index++ < places.size() / 2 ? place : kNoSite}] += time;
}

void SerialStart::book(Run& run, pid_t process, std::uint32_t threads) {
  if (threads <= 1 || std::exchange(is_over_, true)) return;
  std::vector<Sample> causes;
  Duration serial{};
  for (const auto& [key, time] : std::exchange(times_, {})) {
    if (key.first != process) continue;
    serial += time;
    causes.push_back(
        {.place = key.second, .time = time, .traits = Sample::kStandIn, .cause_of = LossKind::kSerialStart});
  }
  Duration idle{};
  for (const OwnLoss& loss : run.own_losses) idle += loss.metric == Metric::kOmpIdle ? loss.time : 0ns;
  // A library that is loaded late brings a team for which nobody has waited.
  serial = std::min({serial, idle / (threads - 1), kLongestSample});
  if (serial < kLeastSerialStart) return;
  const Duration lost = serial - serial / threads;
  run.holdups.push_back({.kind = LossKind::kSerialStart, .lost = lost, .if_spread = lost, .if_removed = serial});
  run.samples.insert(run.samples.end(), causes.begin(), causes.end());
}

}  // namespace waitline
