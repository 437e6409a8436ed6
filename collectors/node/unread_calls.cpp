#include "collectors/node/unread_calls.hpp"

#include <ranges>

namespace waitline {

JobTime UnreadCalls::exit_of(std::uint64_t index) const {
  // A gap has no time, and comes just before a call.
  const ring::Record record = ring_.peek(index);
  return clock_.to_job_time(record.kind == EventKind::kGap && index + 1 < records_ ? ring_.peek(index + 1).exit
                                                                                   : record.exit);
}

UnreadCalls UnreadCalls::before(JobTime time) const {
  if (records_ == 0 || exit_of(records_ - 1) < time) return *this;
  const auto all = std::views::iota(std::uint64_t{0}, records_);
  auto count = static_cast<std::uint64_t>(
      std::ranges::partition_point(all, [&](std::uint64_t index) { return exit_of(index) < time; }) - all.begin());
  while (count > 0 && count < records_ && !ring_.peek(count - 1).has(kLastOfCall)) ++count;
  return {ring_, clock_, count};
}

std::optional<std::pair<JobTime, JobTime>> UnreadCalls::main_call_after(JobTime time) const {
  for (std::uint64_t index = before(time + 1ns).records_; index < records_; ++index) {
    const ring::Record record = ring_.peek(index);
    const JobTime exit = clock_.to_job_time(record.exit);
    if (record.thread == 0 && record.kind != EventKind::kGap && exit > time)
      return std::pair(clock_.to_job_time(record.enter), exit);
  }
  return std::nullopt;
}

std::optional<ring::Record> UnreadCalls::last_change_of_region() const {
  for (std::uint64_t index = records_; index-- > 0;) {
    if (const ring::Record record = ring_.peek(index); record.kind == EventKind::kRegion) return record;
  }
  return std::nullopt;
}

}  // namespace waitline
