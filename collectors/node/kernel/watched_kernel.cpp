#include "collectors/node/kernel/watched_kernel.hpp"

#include <algorithm>
#include <span>

#include "core/report.hpp"
#include "core/text.hpp"
#include "os/proc_files.hpp"
#include "os/process_tree.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenReadings = 250ms;
constexpr Duration kBetweenIdleReadings = 1s;
constexpr Duration kBetweenAllowances = 5s;
constexpr std::uint64_t kRecordsAtOnce = 4096;
constexpr std::size_t kNameBytes = 256;

using Kind = ring::KernelRecord::Kind;

/// The ring is untrusted, and sums must not overflow.
std::uint64_t bounded(std::uint64_t count) { return std::min(count, std::uint64_t{1} << 56U); }

}  // namespace

WatchedKernel::WatchedKernel(Feed& feed, const TickMaps& clocks, GpuMonitor& gpus, ring::Reader ring, UserFiles files)
    : Source(feed, clocks, gpus),
      ring_(std::move(ring)),
      process_(files.process),
      meter_(files.process),
      off_cpu_(files.process, files.process),
      allowance_(files.process),
      sampler_(ring_, files),
      memory_kills_(allowance_.memory_kills()),
      latest_kills_(memory_kills_) {
  feed_.add_rank(WorldRank{0});
  gpus_.add(files.process, node_now());
}

Duration WatchedKernel::since_start(Ticks ticks) const {
  return Duration{bounded(raw(ticks) - std::min(raw(ticks), raw(ring_.identity().init_enter)))};
}

void WatchedKernel::claim_if_child(JobKey job, pid_t rank) {
  if (std::ranges::count(family_of(process_.id()), rank) > 0) cells_.add_job(job);
}

void WatchedKernel::take(const ring::KernelRecord& record, NodeTime now) {
  if (record.kind != Kind::kText) {
    record_ = record;
    text_.clear();
  } else if (text_.size() < ring::kMaxKernelTextBytes) {
    text_ += record.text();
  }
  if ((record.flags & kLastOfCall) == 0) return;
  take_whole_record(now);
  record_ = {};
}

void WatchedKernel::take_whole_record(NodeTime now) {
  switch (record_.kind) {
    case Kind::kHello:
      slurm_limit_ = bounded(record_.memory_limit);
      next_allowance_ = {};
      return;
    case Kind::kCellBegin:
    case Kind::kCellEnd:
      return take_cell_edge(now);
    case Kind::kRegionBegin:
      return cells_.begin_region(printable(text_, kNameBytes), since_start(record_.time));
    case Kind::kRegionEnd:
      return cells_.end_region(since_start(record_.time));
    case Kind::kAwait:
      return sampler_.await_at(text_);
    default:
      return;
  }
}

void WatchedKernel::finish_look() {
  sampler_.finish(cells_, state_);
  if (cells_.running()) cells_.note_memory(meter_.memory_now(), own_line_in(state_.stack));
}

void WatchedKernel::look_at_crash(NodeTime now) {
  const std::int32_t signal = ring_.header().abort_code.load();
  if (signal <= 0 || signal >= NSIG) return;
  if (!crashed_) {
    crashed_ = now;
    state_.signal = signal;
    state_.stack = sampler_.stack_of(ring_.header().threads[0].thread_id.load(), now);
  }
  // Some runtimes catch such signals, and go on. A core dump takes time too.
  if (state_.signal != 0 && now > *crashed_ + 1s && !process_.has_ended() &&
      number_after(read_short("/proc/" + std::to_string(process_.id()) + "/status"), "\nCoreDumping:") == 0 &&
      meter_.kernel_lives)
    state_.signal = 0;
}

void WatchedKernel::take_cell_edge(NodeTime now) {
  if (!std::exchange(measured_this_turn_, true)) meter_.measure(now);
  const auto& [own, execution_count, outcome] = record_.cell;
  const Duration at = since_start(record_.time);
  const Usage usage =
      Usage{Duration{bounded(own.cpu_nanoseconds)}, bounded(own.read), bounded(own.written)} + meter_.workers;
  const std::uint64_t peak = bounded(own.peak_memory);
  if (record_.kind == Kind::kCellBegin) {
    cells_.begin(++ring_.memo().cells, execution_count, printable_lines(text_, kMaxSourceBytes), at, usage);
    cells_.note_memory(meter_.memory, {});
    sampler_.begin_cell(now);
  } else {
    // The system's own high-water mark catches a peak between two readings, if it is the highest so far.
    cells_.end(std::clamp(outcome, CellState::kFinished, CellState::kInterrupted), at, usage,
               std::max(meter_.memory, peak > own_peak_ ? peak : 0));
  }
  own_peak_ = peak;
  state_.stack.clear();
  state_.command.clear();
  sampler_.pool = {};
  sampler_.standstill.reset();
  changed_ = true;
}

void WatchedKernel::take_reading(NodeTime now) {
  meter_.measure(now);
  off_cpu_.measure(now);
  if (now >= next_allowance_) {
    limits_ = allowance_.limits(slurm_limit_);
    state_.memory_limit_source = limits_.memory_source;
    next_allowance_ = now + kBetweenAllowances;
  }
  const Duration at = since_start(read_ticks(TickSource::kMonotonic));
  const Duration passed = at - std::exchange(read_at_, at).value_or(at);
  const auto rate = [&](Duration part) { return std::max(0.0, ratio(part, passed)); };
  const Usage usage = meter_.own + meter_.workers;
  const Usage more = usage.since(std::exchange(state_.usage, usage));
  gauges_ = {
      {GaugeKind::kCores, rate(more.cpu)},
      {GaugeKind::kWorkerCores, rate(meter_.workers.cpu - std::exchange(worker_cpu_, meter_.workers.cpu))},
      {GaugeKind::kAsleep, std::min(1.0, rate(off_cpu_.blocked() - std::exchange(blocked_, off_cpu_.blocked())))},
      {GaugeKind::kIoRate, rate(1s) * static_cast<double>(more.read + more.written)},
      {GaugeKind::kMemory, static_cast<double>(meter_.memory)},
      {GaugeKind::kCoreLimit, limits_.cores},
      {GaugeKind::kMemoryLimit, static_cast<double>(limits_.memory)},
      {GaugeKind::kPoolWorkers, static_cast<double>(sampler_.pool.workers)},
      {GaugeKind::kBusyWorkers, static_cast<double>(sampler_.pool.busy)}};
  if (gpus_.is_due(now)) look_at_gpus(now);
  state_.workers = static_cast<std::uint32_t>(std::max<std::size_t>(meter_.family.size(), 1) - 1);
  cells_.note_memory(meter_.memory, own_line_in(state_.stack));
  cells_.update(at, usage, meter_.memory);
}

void WatchedKernel::look_at_gpus(NodeTime now) {
  const auto includes = [&](pid_t process) { return std::ranges::count(meter_.family, process) > 0; };
  gpus_.look(std::array{GpuWatch::Rank{includes, &sampler_.gpu}}, now);
  Course course{.gpus = gpus_.gpus()};
  // A notebook is idle most of the time, and that is no finding.
  course.gpus.steady_for = 0ns;
  if (course.gpus.held() > 0) feed_.set_course(course);
}

void WatchedKernel::find_fate() {
  const bool has_left = ring_.header().finalize_enter.load(std::memory_order_acquire) != Ticks{};
  if (!has_left && !process_.has_ended()) return;
  if (ring_.backlog() > 0) return;
  // Slurm's own watch over memory leaves no count.
  const bool out_of_memory =
      allowance_.memory_kills() > memory_kills_ || (slurm_limit_ > 0 && meter_.memory > slurm_limit_);
  state_.fate = has_left             ? KernelFate::kLeft
                : state_.signal != 0 ? KernelFate::kCrashed
                : out_of_memory      ? KernelFate::kOutOfMemory
                                     : KernelFate::kKilled;
  cells_.end(has_left ? CellState::kFinished : CellState::kKilled, since_start(read_ticks(TickSource::kMonotonic)),
             state_.usage, 0);
  changed_ = true;
}

void WatchedKernel::send_update(const TickMap& clock) {
  const JobTime began = clock.to_job_time(ring_.identity().init_enter);
  const JobTime now = std::max(began, clock.to_job_time(read_ticks(TickSource::kMonotonic)));
  const RankStatus status{now, began, began, now, 0ns, ring_.header().dropped.load(), !running(), !running()};
  state_.region = cells_.region();
  Chunk chunk = sampler_.take(status);
  chunk.runs.front().kernel = {{state_, cells_.news(read_at_.value_or(0ns))}};
  std::vector<Gauge>& gauges = chunk.runs.front().gauges;
  if (gauges.empty() && !gauges_.empty() && gpus_.gpus().memory == 0) gauges = gpus_.gauges_without_use();
  std::ranges::copy(std::exchange(gauges_, {}), std::back_inserter(gauges));
  if (const std::optional<Standstill>& stuck = sampler_.standstill)
    chunk.runs.front().activity = stuck->as_activity(now - (node_now() - stuck->since));
  feed_.add(std::move(chunk));
  for (const Note& note : sampler_.family().notes()) feed_.add_note(note);
  feed_.set_complete(!running());
}

bool WatchedKernel::drain(NodeTime now) {
  measured_this_turn_ = false;
  // A look belongs to the cell that ran when it began.
  if (state_.signal == 0 && (ring_.backlog() > 0 || sampler_.is_due(now))) finish_look();
  ring_.read<ring::KernelRecord>(kRecordsAtOnce, [&](const ring::KernelRecord& record) { take(record, now); });
  look_at_crash(now);
  if (state_.signal == 0 && cells_.running() && sampler_.is_due(now)) sampler_.look(node_now());

  const bool was_running = running();
  if (was_running) find_fate();
  if (changed_) next_turn_ = std::min(next_turn_, now + kBetweenReadings);
  if (now >= next_turn_) {
    next_turn_ = now + (cells_.running() ? kBetweenReadings : kBetweenIdleReadings);
    changed_ = true;
    if (running()) {
      const std::int64_t kills = allowance_.memory_kills();
      take_reading(now);
      // A kill that the kernel has survived for a whole turn was another process's.
      if (meter_.kernel_lives) memory_kills_ = std::exchange(latest_kills_, kills);
    }
  }
  // While the link is down or slow, a later update will say it all.
  if (was_running && changed_ && (feed_.outbox().backlog() == 0 || !running())) {
    changed_ = false;
    send_update(clocks_.at(raw(TickSource::kMonotonic)));
  }

  return ring_.backlog() > 0;
}

}  // namespace waitline
