#include "collectors/node/node_check.hpp"

#include <linux/capability.h>

#include <sstream>

#include "collectors/node/sampling/cpu_sampler.hpp"
#include "os/proc_files.hpp"
#include "os/system.hpp"

namespace waitline {

NodeCheck NodeCheck::take(const Uplink& uplink) {
  constexpr std::uint64_t kWanted = 1U << CAP_SYS_PTRACE | 1U << CAP_DAC_READ_SEARCH;
  const std::string status = read_short("/proc/self/status");
  const std::uint64_t capabilities =
      std::strtoull(status.c_str() + std::min(status.find("CapEff:") + 7, status.size()), nullptr, 16);
  const bool answers = uplink.clock().ready() && node_now() - uplink.last_answer() < 3s;
  return {uplink.endpoint(), answers, answers ? uplink.clock().uncertainty(node_now()) : 0ns,
          (capabilities & kWanted) == kWanted, CpuSampler::problem()};
}

std::string NodeCheck::text() const {
  std::ostringstream lines;
  lines << aggregator << '\n'
        << aggregator_answers << '\n'
        << clock_uncertainty.count() << '\n'
        << may_inspect_others << '\n'
        << sampling_problem;
  return lines.str();
}

NodeCheck NodeCheck::parse(const std::string& text) {
  NodeCheck check;
  std::int64_t nanoseconds = 0;
  std::istringstream lines(text);
  std::getline(
      (lines >> check.aggregator >> check.aggregator_answers >> nanoseconds >> check.may_inspect_others).ignore(),
      check.sampling_problem);
  check.clock_uncertainty = Duration{nanoseconds};
  return check;
}

}  // namespace waitline
