#include "collectors/node/course/rank_memory.hpp"

#include "os/proc_files.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenMemoryReadings = 200ms;

}  // namespace

ProcessMemory ProcessMemory::of(pid_t process) {
  const std::string status = read_short("/proc/" + std::to_string(process) + "/status");
  const auto bytes = [&](std::string_view label) {
    return 1024 * static_cast<std::uint64_t>(number_after(status, label));
  };
  return {bytes("\nRssAnon:"), bytes("\nRssFile:") + bytes("\nRssShmem:"), bytes("\nVmHWM:")};
}

void RankMemory::add(const ProcessMemory& reading, NodeTime now) {
  next_reading_ = now + kBetweenMemoryReadings;
  // One that is ending has given its memory back, but that says nothing of its run.
  if (reading.own == 0) return;
  latest_ = {reading.own, reading.shared, std::max({latest_.peak, reading.peak, reading.own + reading.shared})};
  trend_.add(reading.own, now);
  if (!std::exchange(is_suspect_, trend_.is_suspect())) at_suspicion_ = reading.own;
}

void RankMemory::seek_keeper(pid_t process, pid_t thread, FamilySampler* python, NodeTime now) {
  if (python != nullptr) python->faults.follow(is_suspect_ ? process : 0);
  if (!is_suspect_ || python != nullptr || (search_ && search_->thread() != thread)) search_.reset();
  if (!is_suspect_) return;
  if (python == nullptr && !search_) search_.emplace(process, thread, namer_);
  if (search_) search_->poll(now);
  keeper_ = search_ ? search_->keeper() : python->faults.keeper_of(latest_.own - std::min(latest_.own, at_suspicion_));
}

std::optional<Growth> RankMemory::growth(WorldRank rank) const {
  const double rate = trend_.rate();
  return rate > 0 ? std::optional(Growth{rank, rate, rate, keeper_}) : std::nullopt;
}

}  // namespace waitline
