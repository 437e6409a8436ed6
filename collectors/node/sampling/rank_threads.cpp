#include "collectors/node/sampling/rank_threads.hpp"

#include "collectors/node/sampling/time_split.hpp"
#include "os/proc_files.hpp"
#include "os/process_tree.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// A thread outside the team is sampled once it has run for so long.
constexpr Duration kBusyThread = 30ms;
constexpr std::size_t kMostThreads = 512;

}  // namespace

void RankThreads::start_sampling(Thread& thread, std::uint32_t threads) {
  if (!problem_.empty() || thread.on_cpu) return;
  try {
    thread.on_cpu = CpuSampler::start(thread.off_cpu.thread(), sampling_period(threads), space_);
  } catch (const CpuSampler::ThreadHasEnded&) {
    return;
  } catch (const std::runtime_error& error) {
    problem_ = error.what();
  }
}

std::vector<pid_t> RankThreads::team_ids() const {
  std::vector<pid_t> ids{main_id()};
  for (const auto& [id, thread] : others) {
    if (thread.index != Sample::kOtherThread) ids.push_back(id);
  }
  return ids;
}

std::map<pid_t, ThreadLibrary> RankThreads::library_threads(NodeTime now) const {
  constexpr Duration kLately = 1s;
  std::map<pid_t, ThreadLibrary> found;
  for (const auto& [id, thread] : others) {
    if (thread.index == Sample::kOtherThread && thread.library != ThreadLibrary::kNone &&
        now < thread.last_sampled + kLately)
      found.emplace(id, thread.library);
  }
  return found;
}

void RankThreads::follow(const TeamMeter& team) {
  for (std::uint32_t index = 1; index < team.threads(); ++index) {
    // The ring could name any thread on the node. One of another process has no counters here.
    const pid_t id = team.thread_id(index);
    if (id <= 0 || id == main_id() || (!others.contains(id) && others.size() >= kMostThreads)) continue;
    if (!others.contains(id)) {
      OffCpu counters(process_, id);
      if (!counters.is_alive()) continue;
      others.emplace(id, Thread{std::move(counters)});
    }
    others.at(id).index = static_cast<std::uint8_t>(index);
    start_sampling(others.at(id), team.threads());
  }
}

bool RankThreads::find_busy(const std::function<bool(pid_t)>& is_sampled_elsewhere) {
  // Listing the threads is dear. None of the others can be busy while the process has hardly run without them.
  const Duration unsampled = process_cpu_time(process_) - main.off_cpu.ran();
  if (of_unknown_threads_ && others.empty() && unsampled < unsampled_ + kBusyThread) return false;
  unsampled_ = unsampled;
  std::erase_if(others, [&](const auto& entry) {
    const Thread& thread = entry.second;
    if (thread.off_cpu.is_alive()) return false;
    of_ended_threads_ += thread.off_cpu.ran();
    queued_in_ended_threads_ += thread.index != Sample::kOtherThread ? thread.off_cpu.queued() : 0ns;
    return true;
  });
  Duration of_unknown = process_cpu_time(process_) - of_ended_threads_;
  for (const pid_t id : threads_of(process_)) {
    const Duration ran{number_after(read_short("/proc/" + std::to_string(id) + "/schedstat"), "")};
    of_unknown -= ran;
    if (samples(id) || others.size() >= kMostThreads || ran < kBusyThread || is_sampled_elsewhere(id)) continue;
    Thread& thread = others.emplace(id, Thread{OffCpu(process_, id), Sample::kOtherThread}).first->second;
    start_sampling(thread, static_cast<std::uint32_t>(others.size()));
  }
  if (!of_unknown_threads_) of_unknown_threads_ = of_unknown;
  return of_unknown > *of_unknown_threads_ + kBusyThread;
}

void RankThreads::include_kernel() {
  const auto include = [&](pid_t id, Thread& thread) {
    const ProcessStat stat = ProcessStat::of_thread(process_, id).value_or(ProcessStat{});
    if (stat.in_kernel - std::exchange(thread.in_kernel, stat.in_kernel) > TimeSplit::kGapsThatTell / 2)
      CpuSampler::include_kernel(thread.on_cpu, id, space_);
  };
  include(main_id(), main);
  for (auto& [id, thread] : others) include(id, thread);
}

}  // namespace waitline
