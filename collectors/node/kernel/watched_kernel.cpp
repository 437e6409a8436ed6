#include "collectors/node/kernel/watched_kernel.hpp"

#include <algorithm>

#include "collectors/node/kernel/gpu_meter.hpp"
#include "core/report.hpp"
#include "core/text.hpp"
#include "os/proc_files.hpp"
#include "os/process_tree.hpp"
#include "wire/codec/codec.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenReadings = 250ms;
constexpr Duration kBetweenIdleReadings = 1s;
constexpr Duration kBetweenAllowances = 5s;
constexpr std::uint64_t kRecordsAtOnce = 4096;
constexpr std::size_t kNameBytes = 256;

std::string_view take_field(std::string_view& fields) {
  const std::string_view field = fields.substr(0, fields.find('\0'));
  fields.remove_prefix(std::min(field.size() + 1, fields.size()));
  return field;
}

std::string take_text(std::string_view& fields) { return printable(take_field(fields), kNameBytes); }

std::uint64_t take_count(std::string_view& fields) {
  return static_cast<std::uint64_t>(
      std::clamp<std::int64_t>(number_after(take_field(fields), ""), 0, std::int64_t{1} << 56));
}

}  // namespace

WatchedKernel::WatchedKernel(Uplink& uplink, Feed& feed, const TickMaps& clocks, ring::Reader ring, pid_t process)
    : Source(feed, clocks),
      uplink_(uplink),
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
  constexpr std::uint64_t kLongest = std::uint64_t{1} << 56U;
  return Duration{std::min(raw(ticks) - std::min(raw(ticks), raw(ring_.identity().init_enter)), kLongest)};
}

void WatchedKernel::claim_if_child(JobKey job, pid_t rank) {
  if (std::ranges::count(family_of(process_.id()), rank) > 0) cells_.add_job(job);
}

void WatchedKernel::take_stack(std::string_view fields) {
  const Duration time = std::min<Duration>(Duration{take_count(fields)}, 1h);
  state_.stack.clear();
  while (!fields.empty() && state_.stack.size() < kMaxPythonDepth) {
    state_.stack.push_back({take_text(fields), take_text(fields), static_cast<std::uint32_t>(take_count(fields)),
                            static_cast<std::uint32_t>(take_count(fields))});
  }
  cells_.add_sample(state_.stack, time);
}

void WatchedKernel::take(ring::Note note, Duration at, NodeTime now) {
  std::string_view fields = note_;
  if (note == ring::Note::kStack) return take_stack(fields);
  if (note == ring::Note::kRegionBegin) return cells_.begin_region(take_text(fields), at);
  if (note == ring::Note::kRegionEnd) return cells_.end_region(at);
  if (note == ring::Note::kHello) {
    slurm_limit_ = take_count(fields);
    next_allowance_ = {};
    if (!fields.empty()) feed_.add_note(take_text(fields));
    return;
  }
  if (!std::exchange(measured_this_turn_, true)) meter_.measure(now);
  const Duration cpu{take_count(fields)};
  const std::uint64_t peak = take_count(fields);
  const Usage usage = Usage{cpu, take_count(fields), take_count(fields)} + meter_.workers;
  if (note == ring::Note::kCellBegin) {
    const auto execution_count = static_cast<std::uint32_t>(take_count(fields));
    cells_.begin(++ring_.memo().cells, execution_count, take_text(fields), at, usage);
  } else {
    // The system's own high-water mark catches a peak between two readings, if it is the highest so far.
    const CellState state =
        std::clamp(static_cast<CellState>(take_count(fields)), CellState::kFinished, CellState::kInterrupted);
    cells_.end(state, at, usage, std::max(meter_.memory, peak > own_peak_ ? peak : 0));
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

void WatchedKernel::send_status(const TickMap& clock) {
  const JobTime began = clock.to_job_time(ring_.identity().init_enter);
  const JobTime now = std::max(began, clock.to_job_time(read_ticks(TickSource::kMonotonic)));
  const RankStatus status{now, began, began, now, 0ns, ring_.header().dropped.load(), !running(), !running()};
  if (feed_.outbox().backlog() == 0 || !running()) feed_.add({.runs = {{.status = status}}});
  feed_.set_complete(!running());
}

bool WatchedKernel::drain(NodeTime now) {
  measured_this_turn_ = false;
  ring_.read(kRecordsAtOnce, [&](const ring::Record& record) {
    if (note_.size() < ring::kMaxNoteBytes) note_ += ring::text_of(record);
    if (!record.has(kLastOfCall)) return;
    if (record.kind != EventKind::kGap && raw(record.site) <= raw(ring::Note::kStack))
      take(static_cast<ring::Note>(record.site), since_start(record.enter), now);
    note_.clear();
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
  if (std::exchange(changed_, false)) {
    state_.region = cells_.region();
    // Until the aggregator knows the job, it cannot keep what is said of it.
    changed_ = feed_.outbox().stamp() == PlanStamp{} ||
               !uplink_.tell(encode(KernelUpdate{feed_.job().key, state_, cells_.news(state_.reading.at)}));
    if (was_running && (!changed_ || !running())) send_status(clocks_.at(raw(TickSource::kMonotonic)));
  }
  return ring_.backlog() > 0;
}

}  // namespace waitline
