// A view of the records that wait in a ring, for a pause. It finds calls by their time, and reads few others.
#pragma once

#include "collectors/node/tick_map.hpp"
#include "wire/ring/reader.hpp"

namespace waitline {

class UnreadCalls {
 public:
  UnreadCalls(const ring::Reader& ring, const TickMap& clock, std::uint64_t records)
      : ring_(ring), clock_(clock), records_(records) {}

  /// The records of the calls that returned before this time.
  [[nodiscard]] UnreadCalls before(JobTime time) const;
  [[nodiscard]] std::uint64_t records() const { return records_; }
  /// The entry and exit of the main thread's first call that returned after this time.
  [[nodiscard]] std::optional<std::pair<JobTime, JobTime>> main_call_after(JobTime time) const;
  /// This may read all records.
  [[nodiscard]] std::optional<ring::Record> last_change_of_region() const;

 private:
  [[nodiscard]] JobTime exit_of(std::uint64_t index) const;

  const ring::Reader& ring_;
  const TickMap& clock_;
  std::uint64_t records_;
};

}  // namespace waitline
