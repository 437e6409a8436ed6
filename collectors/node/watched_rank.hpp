// One rank as its node's collector sees it: a ring to drain, and a process that may end.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "collectors/node/site_namer.hpp"
#include "collectors/node/tick_map.hpp"
#include "core/batch.hpp"
#include "wire/file_descriptor.hpp"

namespace waitline {

class WatchedRank {
 public:
  WatchedRank(ring::Reader ring, pid_t process);

  [[nodiscard]] const ring::Identity& identity() const { return ring_.identity(); }
  /// Whether the ring should be drained before its turn, lest it fill.
  [[nodiscard]] bool filling() const { return ring_.backlog() > identity().records / 32; }
  [[nodiscard]] bool has_backlog() const { return ring_.backlog() > 0; }
  [[nodiscard]] bool process_has_ended() const;
  /// The process has ended, and everything was read.
  [[nodiscard]] bool done() const { return status_.ended; }
  /// Something that the report should say of this rank.
  [[nodiscard]] std::optional<std::string> note() const;

  /// Up to `most` events, with the rank's status.
  Run drain(std::uint64_t most, const TickMap& clock, SiteNamer& namer);

 private:
  SiteId site_of(ring::PathIndex index, SiteNamer& namer);
  Event convert(const ring::Record& record, const TickMap& clock, SiteNamer& namer);
  void update_status(const TickMap& clock, bool alive);

  ring::Reader ring_;
  pid_t process_;
  FileDescriptor process_handle_;
  std::vector<SiteId> sites_;  // by path
  RankStatus status_;
  Ticks last_seen_alive_{};
  std::uint64_t corrupt_records_ = 0;
};

}  // namespace waitline
