#include "collectors/node/sampling/cpu_sampler.hpp"

#include "collectors/node/sampling/perf_sampler.hpp"
#include "collectors/node/sampling/stop_sampler.hpp"

namespace waitline {

std::unique_ptr<CpuSampler> CpuSampler::start(pid_t thread, Duration period, AddressSpace& space, bool may_stop) {
  try {
    return std::make_unique<PerfSampler>(thread, period);
  } catch (const std::runtime_error& refusal) {
    if (!may_stop) return nullptr;
    try {
      return std::make_unique<StopSampler>(thread, period, space);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(std::string(refusal.what()) + "; and " + error.what());
    }
  }
}

void CpuSampler::include_kernel(std::unique_ptr<CpuSampler>& sampler, pid_t thread, AddressSpace& space) {
  try {
    if (sampler && !sampler->sees_kernel()) sampler = std::make_unique<StopSampler>(thread, sampler->period(), space);
  } catch (const std::exception&) {
    return;  // that time then counts as not seen
  }
}

std::string CpuSampler::problem() {
  try {
    const PerfSampler trial(getpid(), 1s);
    return "";
  } catch (const std::runtime_error& refusal) {
    return StopSampler::is_allowed() ? "" : refusal.what();
  }
}

}  // namespace waitline
