#include "collectors/node/kernel/watched_kernel.hpp"

#include <algorithm>
#include <span>

#include "collectors/node/kernel/gpu_meter.hpp"
#include "core/report.hpp"
#include "core/text.hpp"
#include "os/proc_files.hpp"
#include "os/process_tree.hpp"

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

WatchedKernel::WatchedKernel(Feed& feed, const TickMaps& clocks, ring::Reader ring, pid_t process)
    : Source(feed, clocks),

      ring_(std::move(ring)),
      process_(process),
      meter_(process),
      off_cpu_(process, process),
      allowance_(process),
      memory_kills_(allowance_.memory_kills()),
      latest_kills_(memory_kills_) {
  feed_.add_rank(WorldRank{0});
}

Duration WatchedKernel::since_start(Ticks ticks) const {
  return Duration{bounded(raw(ticks) - std::min(raw(ticks), raw(ring_.identity().init_enter)))};
}

void WatchedKernel::claim_if_child(JobKey job, pid_t rank) {
  if (std::ranges::count(family_of(process_.id()), rank) > 0) cells_.add_job(job);
}

void WatchedKernel::gather(const ring::KernelRecord& record) {
  if (record.kind != Kind::kText) {
    if (parts_.size() <= kMaxPythonDepth) parts_.push_back({record});
  } else if (!parts_.empty() && parts_.back().text.size() < ring::kMaxKernelTextBytes) {
    parts_.back().text += record.text();
  }
}

void WatchedKernel::take_parts(NodeTime now) {
  const auto& [record, text] = parts_.front();
  switch (record.kind) {
    case Kind::kHello:
      slurm_limit_ = bounded(record.memory_limit);
      next_allowance_ = {};
      if (!text.empty()) feed_.add_note({.kind = NoteKind::kNoPythonStacks, .subject = printable(text, kNameBytes)});
      return;
    case Kind::kCellBegin:
    case Kind::kCellEnd:
      return take_cell_edge(parts_.front(), now);
    case Kind::kRegionBegin:
      return cells_.begin_region(printable(text, kNameBytes), since_start(record.time));
    case Kind::kRegionEnd:
      return cells_.end_region(since_start(record.time));
    case Kind::kSample:
      return take_sample();
    default:
      return;
  }
}

void WatchedKernel::take_sample() {
  state_.stack.clear();
  for (const auto& [record, text] : std::span(parts_).subspan(1)) {
    const std::size_t split = std::min<std::size_t>(record.frame.function_bytes, text.size());
    state_.stack.push_back({printable(text.substr(0, split), kNameBytes), printable(text.substr(split), kNameBytes),
                            record.frame.cell, record.frame.line});
  }
  cells_.add_sample(state_.stack, std::min<Duration>(Duration{bounded(parts_.front().record.sampled_nanoseconds)}, 1h));
}

void WatchedKernel::take_cell_edge(const Part& part, NodeTime now) {
  if (!std::exchange(measured_this_turn_, true)) meter_.measure(now);
  const auto& [own, execution_count, outcome] = part.record.cell;
  const Duration at = since_start(part.record.time);
  const Usage usage =
      Usage{Duration{bounded(own.cpu_nanoseconds)}, bounded(own.read), bounded(own.written)} + meter_.workers;
  const std::uint64_t peak = bounded(own.peak_memory);
  if (part.record.kind == Kind::kCellBegin) {
    cells_.begin(++ring_.memo().cells, execution_count, printable(part.text, kNameBytes), at, usage);
  } else {
    // The system's own high-water mark catches a peak between two readings, if it is the highest so far.
    cells_.end(std::clamp(outcome, CellState::kFinished, CellState::kInterrupted), at, usage,
               std::max(meter_.memory, peak > own_peak_ ? peak : 0));
  }
  own_peak_ = peak;
  state_.stack.clear();
  changed_ = true;
}

void WatchedKernel::take_reading(NodeTime now) {
  meter_.measure(now);
  off_cpu_.measure(now);
  if (now >= next_allowance_) {
    allowance_.describe(state_, slurm_limit_);
    next_allowance_ = now + kBetweenAllowances;
  }
  Reading& reading = state_.reading;
  const Duration at = since_start(read_ticks(TickSource::kMonotonic));
  const Duration passed = reading.memory == 0 ? 0ns : at - reading.at;
  const auto rate = [&](Duration part) { return static_cast<float>(std::max(0.0, ratio(part, passed))); };
  const Usage usage = meter_.own + meter_.workers;
  const Usage more = usage.since(std::exchange(state_.usage, usage));
  reading = {at,
             rate(more.cpu),
             rate(meter_.workers.cpu - std::exchange(worker_cpu_, meter_.workers.cpu)),
             std::min(1.0F, rate(off_cpu_.blocked() - std::exchange(blocked_, off_cpu_.blocked()))),
             rate(1s) * static_cast<float>(more.read + more.written),
             meter_.memory};
  measure_gpus(meter_.family, state_);
  state_.workers = static_cast<std::uint32_t>(std::max<std::size_t>(meter_.family.size(), 1) - 1);
  cells_.update(at, usage, meter_.memory);
}

void WatchedKernel::find_fate() {
  const bool has_left = ring_.header().finalize_enter.load(std::memory_order_acquire) != Ticks{};
  if (!has_left && !process_.has_ended()) return;
  if (ring_.backlog() > 0) return;
  // Slurm's own watch over memory leaves no count.
  const bool out_of_memory =
      allowance_.memory_kills() > memory_kills_ || (slurm_limit_ > 0 && meter_.memory > slurm_limit_);
  state_.fate = has_left ? KernelFate::kLeft : out_of_memory ? KernelFate::kOutOfMemory : KernelFate::kKilled;
  cells_.end(has_left ? CellState::kFinished : CellState::kKilled, since_start(read_ticks(TickSource::kMonotonic)),
             state_.usage, 0);
  changed_ = true;
}

void WatchedKernel::send_update(const TickMap& clock) {
  const JobTime began = clock.to_job_time(ring_.identity().init_enter);
  const JobTime now = std::max(began, clock.to_job_time(read_ticks(TickSource::kMonotonic)));
  const RankStatus status{now, began, began, now, 0ns, ring_.header().dropped.load(), !running(), !running()};
  state_.region = cells_.region();
  feed_.add({.runs = {{.status = status, .kernel = {{state_, cells_.news(state_.reading.at)}}}}});
  feed_.set_complete(!running());
}

bool WatchedKernel::drain(NodeTime now) {
  measured_this_turn_ = false;
  ring_.read<ring::KernelRecord>(kRecordsAtOnce, [&](const ring::KernelRecord& record) {
    gather(record);
    if ((record.flags & kLastOfCall) == 0 || parts_.empty()) return;
    take_parts(now);
    parts_.clear();
  });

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
