#include "collectors/node/kernel/family_meter.hpp"

#include <numeric>
#include <sstream>

#include "os/proc_files.hpp"
#include "os/process_tree.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// To find shared pages the system walks each process's page tables, so that gets only this part of the time.
constexpr int kTimePerWalk = 100;

std::string file_of(pid_t process, const char* name) {
  return read_short("/proc/" + std::to_string(process) + "/" + name);
}

struct Stat {
  Duration cpu{};
  Duration ended_children{};
  std::uint64_t resident = 0;
};

Stat read_stat(pid_t process) {
  static const Duration tick = Duration{1s} / sysconf(_SC_CLK_TCK);
  const std::string text = file_of(process, "stat");
  std::istringstream stream(text.substr(text.rfind(')') + 1));
  std::array<std::int64_t, 25> fields{};  // numbered as in proc(5)
  std::string field;
  for (std::size_t index = 3; index < fields.size() && stream >> field; ++index)
    fields.at(index) = number_after(field, "");
  return {(fields[14] + fields[15]) * tick, (fields[16] + fields[17]) * tick,
          static_cast<std::uint64_t>(fields[24] * getpagesize())};
}

}  // namespace

void FamilyMeter::measure(NodeTime now) {
  const std::vector<pid_t> members = family_of(kernel_);
  std::vector<std::uint64_t> resident;
  Usage of_kernel;
  Usage of_workers;
  for (const pid_t process : members) {
    const Stat stat = read_stat(process);
    const std::string io = file_of(process, "io");
    Usage& usage = process == kernel_ ? of_kernel : of_workers;
    usage = usage + Usage{stat.cpu, static_cast<std::uint64_t>(number_after(io, "rchar:")),
                          static_cast<std::uint64_t>(number_after(io, "wchar:"))};
    of_workers.cpu += stat.ended_children;
    resident.push_back(stat.resident);
  }
  kernel_lives = resident.front() > 0 && read_stat(kernel_).resident > 0;
  if (!kernel_lives) return;
  family = members;
  own = of_kernel;
  keep_workers_time(of_workers);
  workers = of_workers;
  own_memory_ = resident.front();
  measure_memory(resident, now);
}

/// A process that no member waits for takes its time away with it. A fall in a single reading may only be a race.
void FamilyMeter::keep_workers_time(Usage& measured) {
  const Duration fall = std::max(workers.cpu - measured.cpu - of_orphans_, 0ns);
  measured.cpu += of_orphans_ + fall;
  if (std::exchange(has_fallen_, fall > 0ns)) of_orphans_ += fall;
}

std::uint64_t FamilyMeter::memory_now() const {
  const auto pages = static_cast<std::uint64_t>(number_after(file_of(kernel_, "statm"), " "));
  return memory - std::min(memory, own_memory_) + pages * getpagesize();
}

void FamilyMeter::measure_memory(const std::vector<std::uint64_t>& resident, NodeTime now) {
  const std::uint64_t all = std::reduce(resident.begin(), resident.end());
  if (family.size() > 1 && now >= next_shared_) {
    counted_twice_ = 0;
    for (const pid_t process : family) {
      const std::string sums = file_of(process, "smaps_rollup");
      counted_twice_ += 1024 * static_cast<std::uint64_t>(number_after(sums, "\nRss:") - number_after(sums, "\nPss:"));
    }
    shared_among_ = family;
    next_shared_ = now + (node_now() - now) * kTimePerWalk;
  }
  // A child that was forked since the last walk shares nearly all that it has.
  const std::uint64_t estimate = family == shared_among_ ? all - std::min(all, counted_twice_)
                                 : family.size() > 1     ? std::min(memory, all)
                                                         : 0;
  memory = std::max(estimate, resident.front());
}

}  // namespace waitline
