#include "collectors/node/gpu/gpu_log.hpp"

#include <fmt/core.h>

#include "core/report.hpp"
#include "os/proc_files.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// The driver's mean lags behind the samples, by a small part of this.
constexpr Duration kWindow = 1s;
/// A healthy loop leaves its GPU idle for up to a fifth of the time, in its launches and copies.
constexpr double kLeastIdleShare = 0.25;
/// Until a GPU has worked for so long, the program is still starting, or has only looked at it.
constexpr Duration kBusyOnceInUse = 100ms;
/// A program that ends leaves its GPU idle too. So idle time counts only once more work has come, or after this long.
constexpr Duration kLongerThanAnExit = 5s;
constexpr std::size_t kMostSamplesInWindow = 4096;
constexpr std::size_t kMostKernelThreads = 512;
/// A communicator is mostly made at the start, so the search for one slows down.
constexpr Duration kFirstPauseInSearch = 250ms;
constexpr Duration kLongestPauseInSearch = 30s;
/// The first window may end before the first reading. Until the use is known or known to lack, no rank counts as late.
constexpr std::uint32_t kWindowsThatShowNoUse = 2;

}  // namespace

void GpuLog::restart(NodeTime now) {
  std::tie(window_, busy_, idle_) = std::tuple(Window{now}, 0ns, Books{});
  // The driver's mean still has the earlier work.
  if (reading_.use > 0) readings_from_ = now + kWindow;
}

void GpuLog::take(GpuReading reading) {
  if (reading.gauges.empty()) reading.gauges = std::move(reading_.gauges);
  reading_ = std::move(reading);
  // Where processes of one rank wait for each other under NCCL, the late one's GPU alone is idle.
  if (const std::optional<double> use = uses_nccl_ ? reading_.least_use : reading_.use;
      use && node_now() >= readings_from_) {
    window_.uses += *use;
    ++window_.readings;
    is_measured_ = true;
    if (*use > 0) last_busy_ = node_now();
  }
}

bool GpuLog::note(const GpuCall& call, pid_t process, AddressSpace& space) {
  if (const NodeTime now = node_now(); !uses_nccl_ && now >= next_search_) {
    uses_nccl_ = has_nccl_threads(process, space);
    between_searches_ = std::clamp(between_searches_ * 5 / 4, kFirstPauseInSearch, kLongestPauseInSearch);
    next_search_ = now + between_searches_;
  }
  return call.waits || reading_.is_saturated;
}

void GpuLog::note_kernel_thread(pid_t process, pid_t thread) {
  if (kernel_threads_.size() < kMostKernelThreads) kernel_threads_.try_emplace(thread, process, Duration::max());
}

void GpuLog::read_kernel_threads(NodeTime now) {
  std::optional<Duration> most;
  for (auto thread = kernel_threads_.begin(); thread != kernel_threads_.end();) {
    auto& [process, before] = thread->second;
    const std::string text = read_short(fmt::format("/proc/{}/task/{}/schedstat", process, thread->first));
    std::string_view fields = text;
    const Duration ran{take_number(fields)};
    const Duration with_work = ran + Duration{take_number(fields)};
    if (with_work >= before) most = std::max(most.value_or(0ns), with_work - before);
    before = with_work;
    thread = text.empty() ? kernel_threads_.erase(thread) : std::next(thread);
  }
  const Duration passed = now - std::exchange(kernel_threads_read_, now);
  if (most) take({.use = ratio(*most, passed), .least_use = ratio(*most, passed), .is_alone = true});
}

void GpuLog::add(Sample& sample, SiteId call, Duration at) {
  if (!sample.has(Sample::kAwaitsGpu)) {
    on_host_ += sample.time;
    if (is_measured_ && window_.host.size() < kMostSamplesInWindow)
      window_.host.push_back({at - last_wait_, sample.place, sample.time});
    return;
  }
  last_wait_ = std::max(last_wait_, at);
  waits_[call] += sample.time;
  window_.waited += sample.time;
  if (std::exchange(sample.blocked, false)) slept_ += sample.time;
}

void GpuLog::book_waits(Run& run) {
  const std::uint32_t threads = run.status.value().threads;
  for (const auto& [call, time] : std::exchange(waits_, {})) {
    merge(run.own_losses, {awaits_peers() ? Metric::kWaitNccl : Metric::kWaitGpu, time, call});
    if (awaits_peers()) under_nccl_ += time;
    idle_team_ = std::min(idle_team_ + (threads - 1) * time, threads * kWindow);
  }
  // The rest of a team is not idle for lack of regions while its first thread waits for the GPU.
  for (OwnLoss& loss : run.own_losses) {
    const Duration part = loss.metric == Metric::kOmpIdle ? std::min(loss.time, idle_team_) : 0ns;
    loss.time -= part;
    idle_team_ -= part;
  }
}

bool GpuLog::lacks_use() const { return windows_without_use_ >= kWindowsThatShowNoUse; }

void GpuLog::book_lead(Run& run) {
  RankStatus& status = run.status.value();
  status.in_distributed = std::min(status.in_distributed + under_nccl_, status.span() - status.in_mpi);
  const Duration in_mpi = status.in_mpi - std::exchange(in_mpi_, status.in_mpi).value_or(status.in_mpi);
  merge(run.own_losses, {Metric::kAheadOfGpu,
                         scaled(on_host_, share_beside_gpu_.value_or(lacks_use() ? 0 : 1)) + std::max(in_mpi, 0ns)});
  // They stay in the profile, but are no longer the rank's own time.
  for (Sample& sample : run.samples) {
    if (sample.has(Sample::kAwaitsGpu)) sample.thread = Sample::kOtherThread;
  }
}

void GpuLog::blame_host(Window& window, Duration idle) {
  // A GPU has no work from the end of a wait until the next launch. What the host does later runs beside its kernels.
  std::ranges::stable_sort(window.host, {}, &HostTime::since_wait);
  Duration passed{};
  for (const HostTime& one : window.host) {
    const Duration from = std::max(std::exchange(passed, passed + one.time), window.explained);
    const Duration time = std::min(passed, idle) - from;
    if (time <= 0ns) continue;
    const Duration beside = std::min(time, unspent_waits_);
    unspent_waits_ -= beside;
    idle_.add({LossKind::kIdleGpu}, {1, ratio(beside, time), 1}, one.place, time);
  }
}

void GpuLog::close_window(Run& run, NodeTime now) {
  Window window = std::exchange(window_, {now});
  share_beside_gpu_.reset();
  const bool has_own_use = window.readings > 0 && reading_.is_alone;
  if (awaits_peers() && !run.status.value().ended) windows_without_use_ = has_own_use ? 0 : windows_without_use_ + 1;
  if (window.readings == 0) return;
  const Duration length = now - window.began;
  const Duration busy = scaled(length, std::min(window.uses / window.readings, 1.0));
  Duration on_host{};
  for (const HostTime& one : window.host) on_host += one.time;
  // The time without samples, as in MPI or between two cells, is not the code's, and the GPU may have been idle then.
  const Duration idle = std::clamp(on_host + window.waited - busy, 0ns, on_host);
  if (has_own_use) share_beside_gpu_ = 1 - ratio(idle, on_host);
  unspent_waits_ = std::min(unspent_waits_ + window.waited, kLongestSample);
  const bool was_in_use = std::exchange(busy_, busy_ + busy) >= kBusyOnceInUse;
  if (was_in_use && idle - window.explained >= scaled(length, kLeastIdleShare)) blame_host(window, idle);
  const bool works_on = now < last_busy_ + kWindow / 4;
  if (!works_on && idle_.lost() < kLongerThanAnExit) return;
  for (const Sample& cause : std::exchange(idle_.causes, {})) merge(run.samples, cause);
  for (const Holdup& holdup : std::exchange(idle_.holdups, {})) merge(run.holdups, holdup);
}

void GpuLog::book(Run& run, NodeTime now) {
  if (!kernel_threads_.empty() && now >= kernel_threads_read_ + kWindow / 20) read_kernel_threads(now);
  std::ranges::copy(std::exchange(reading_.gauges, {}), std::back_inserter(run.gauges));
  book_waits(run);
  if (awaits_peers()) book_lead(run);
  on_host_ = 0ns;
  // A more particular finding, as for a DataLoader, has better advice.
  for (const Holdup& holdup : run.holdups) window_.explained += holdup.lost;
  if (now >= window_.began + kWindow || run.status.value().ended) close_window(run, now);
}

std::set<Note> GpuLog::notes() const {
  std::set<Note> notes;
  if (awaits_peers()) notes.insert({NoteKind::kUnderNccl});
  if (lacks_use()) notes.insert({NoteKind::kNcclWithoutUse});
  return notes;
}

}  // namespace waitline
