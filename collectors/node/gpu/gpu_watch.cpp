#include "collectors/node/gpu/gpu_watch.hpp"

#include "collectors/node/tree/launch.hpp"
#include "os/process_tree.hpp"

namespace waitline {
namespace {

/// A shorter command does not wake the driver.
constexpr Duration kFirstLookAfter = 500ms;
/// A GPU that is so busy has work queued, so a call that takes long waits for room in that queue.
constexpr double kNeverIdle = 0.95;
/// A desktop on the same GPU takes no more than this.
constexpr double kNegligibleUse = 0.02;
constexpr std::size_t kMostStrangers = 4096;

/// It runs the kernels of its clients, and shows as a process of its own.
bool is_mps_server(pid_t process) {
  return ProcessStat::of(process).value_or(ProcessStat{}).name.starts_with("nvidia-cuda-mps");
}

std::uint32_t less(std::size_t count, std::size_t taken) {
  return static_cast<std::uint32_t>(count - std::min(count, taken));
}

}  // namespace

void GpuWatch::add(pid_t process, NodeTime now) {
  if (!Nvml::is_installed()) return;
  if (next_look_ == NodeTime::max()) std::tie(next_look_, steady_since_) = std::pair(now + kFirstLookAfter, now);
  const Launch launch(process);
  const std::optional<std::vector<std::string>> visible = launch.visible_gpus();
  if (visible) visible_.insert(visible->begin(), visible->end());
  sees_all_ = sees_all_ || !visible;
  granted_ = std::max(granted_, launch.granted_gpus());
  std::tie(allocation_, user_) = std::pair(launch.slurm_job(), user_of(process));
}

bool GpuWatch::may_be_of_allocation(pid_t process) const {
  // NVML counts processes as the host does, so within a container it names none that exists.
  if (!ProcessStat::of(process)) return true;
  if (user_of(process) != user_) return false;
  const Launch launch(process);
  return launch.lacks_environment() || launch.slurm_job() == allocation_;
}

GpuWatch::Share GpuWatch::share_of(const GpuDevice& device, std::span<const Rank> ranks) {
  Share share{&device};
  std::optional<double> own_use = 0;
  const bool has_server = std::ranges::any_of(device.processes, is_mps_server, &GpuDevice::Process::id);
  for (const GpuDevice::Process& process : device.processes) {
    if (has_server && is_mps_server(process.id)) continue;
    if (process.computes) used_by_anybody_.insert(device.id);
    const auto rank = std::ranges::find_if(ranks, [&](const Rank& one) { return one.includes(process.id); });
    if (rank != ranks.end()) {
      share.memory[rank - ranks.begin()] += process.memory;
      own_use = own_use && process.use ? std::optional(*own_use + *process.use) : std::nullopt;
    } else {
      const auto [stranger, is_new] = strangers_.try_emplace(process.id);
      if (is_new) stranger->second = may_be_of_allocation(process.id);
      if (stranger->second && process.computes) used_by_allocation_.insert(device.id);
      // Under MPS, no client has samples of its own.
      const bool is_quiet = process.use && !has_server ? *process.use <= kNegligibleUse : !process.computes;
      share.is_all_own = share.is_all_own && is_quiet;
    }
  }
  if (share.is_all_own) share.use = device.use;
  if (!share.is_all_own && own_use && !has_server) share.use = std::min(*own_use, device.use.value_or(1));
  if (!share.memory.empty()) used_.insert(device.id);
  return share;
}

GpuReading GpuWatch::reading_of(std::size_t rank, std::span<const Share> shares) {
  GpuReading reading{.is_alone = true, .is_saturated = true};
  double memory = 0;
  double limit = 0;
  double devices = 0;
  std::optional<double> use = 0;
  bool is_all_own = true;
  for (const Share& share : shares) {
    if (share.memory.contains(rank)) memory += static_cast<double>(share.memory.at(rank));
    if (!share.working.contains(rank)) continue;
    ++devices;
    limit += static_cast<double>(share.device->memory);
    use = use && share.use ? std::optional(*use + *share.use) : std::nullopt;
    reading.least_use = std::min(reading.least_use.value_or(1), share.use.value_or(1));
    reading.is_alone = reading.is_alone && share.working.size() == 1;
    reading.is_saturated = reading.is_saturated && share.device->use >= kNeverIdle;
    is_all_own = is_all_own && share.is_all_own;
  }
  if (devices == 0) return {};
  reading.gauges = {{GaugeKind::kGpuMemory, memory}, {GaugeKind::kGpuMemoryLimit, limit}};
  if (use) reading.gauges.push_back({GaugeKind::kGpuUse, *use / devices});
  if (use && is_all_own) reading.use = *use / devices;
  if (!reading.use) reading.least_use.reset();
  return reading;
}

void GpuWatch::count(std::span<const Share> shares, NodeTime now) {
  if (std::exchange(gpus_.used, used_.size()) != used_.size()) steady_since_ = now;
  gpus_.steady_for = now - steady_since_;
  used_by_allocation_.insert(used_.begin(), used_.end());
  const std::size_t allowed = granted_ > 0 ? granted_ : sees_all_ ? shares.size() : visible_.size();
  // Which ones are its own is unknown, so it cannot have more of them unused than nobody has touched.
  gpus_.free = has_started_job
                   ? 0
                   : std::min(less(allowed, used_by_allocation_.size()), less(shares.size(), used_by_anybody_.size()));
  // Outside Slurm, the variable may be left over from another task, unless the job uses some GPU.
  gpus_.unused = granted_ > 0 || (!sees_all_ && !used_.empty()) ? gpus_.free : 0;
  std::uint32_t crowd = 0;
  for (const Share& share : shares) crowd = std::max<std::uint32_t>(crowd, share.working.size());
  // Ranks leave one by one, and the last of them must not make the crowd forgotten.
  gpus_.crowd = gpus_.steady_for > 0ns ? std::max(gpus_.crowd, crowd) : crowd;
}

void GpuWatch::add_time(std::span<const Share> shares, double passed) {
  std::tie(gpus_.measured_now, gpus_.busy_now, gpus_.memory) = std::tuple(0, 0, 0);
  std::size_t in_use = 0;
  for (const Share& share : shares) {
    if (share.memory.empty()) continue;
    ++in_use;
    std::uint64_t memory = 0;
    for (const auto& [rank, bytes] : share.memory) memory += bytes;
    gpus_.memory += memory;
    if (memory >= gpus_.peak_memory)
      std::tie(gpus_.peak_memory, gpus_.memory_limit) = std::pair(memory, share.device->memory);
    // Of a GPU that it shares with others, it holds only what it uses.
    gpus_.held_seconds += share.is_all_own ? passed : passed * share.use.value_or(0);
    if (!share.use) continue;
    ++gpus_.measured_now;
    gpus_.busy_now += *share.use;
    gpus_.measured_seconds += passed;
    gpus_.busy_seconds += passed * *share.use;
    if (share.is_all_own) gpus_.idle_seconds += passed * (1 - *share.use);
  }
  // Slurm's GPUs are held before the first use and after the last too.
  const std::uint32_t left_alone = granted_ > 0 && !has_started_job ? less(gpus_.held(), in_use)
                                   : in_use > 0                     ? gpus_.unused
                                                                    : 0;
  gpus_.held_seconds += left_alone * passed;
  gpus_.idle_seconds += left_alone * passed;
}

void GpuWatch::look(std::span<const Rank> ranks, NodeTime now) {
  next_look_ = now + GpuMonitor::kPeriod;
  const std::vector<GpuDevice> devices = monitor_.latest(now);
  if (strangers_.size() > kMostStrangers) strangers_.clear();
  std::vector<Share> shares;
  for (const GpuDevice& device : devices) shares.push_back(share_of(device, ranks));
  // Ranks often leave a context on the first GPU beside their own. A rank works where it is alone, and where it has
  // most memory.
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    std::uint64_t most = 0;
    for (const Share& share : shares) most = std::max(most, share.memory.contains(rank) ? share.memory.at(rank) : 0);
    for (Share& share : shares) {
      if (share.memory.contains(rank) && (share.memory.size() == 1 || share.memory.at(rank) == most))
        share.working.insert(rank);
    }
  }
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) ranks[rank].log->take(reading_of(rank, shares));
  if (devices.empty()) {
    if (looked_) looked_ = now;
    return;
  }
  double limit = 0;
  for (const GpuDevice& device : devices) limit += static_cast<double>(device.memory);
  without_use_ = {{GaugeKind::kGpuMemory, 0}, {GaugeKind::kGpuMemoryLimit, limit}};
  if (std::ranges::all_of(devices, [](const GpuDevice& one) { return one.use.has_value(); }))
    without_use_.push_back({GaugeKind::kGpuUse, 0});
  count(shares, now);
  // No reading says anything of the time before the first.
  add_time(shares, seconds(now - std::exchange(looked_, now).value_or(now)));
}

}  // namespace waitline
