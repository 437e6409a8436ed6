// Passes users' queries on to aggregator 0, and its answers back. The kernel says who asks.
#pragma once

#include <deque>

#include "collectors/node/ring_intake.hpp"
#include "wire/link/uplink.hpp"

namespace waitline {

class QueryDesk {
 public:
  /// As a file, so that a slow reader holds nothing up.
  static void reply(const FileDescriptor& connection, int status, std::string_view body);

  void add(Handover query, std::string user);
  /// Call it once what the rings hold has been sent, so that an answer is no older than its question.
  void pump(Uplink& uplink, NodeTime now);

  [[nodiscard]] NodeTime last_query() const { return last_query_; }

 private:
  struct Pending {
    Query query;
    FileDescriptor connection;
    std::optional<NodeTime> sent;
  };

  std::deque<Pending> pending_;
  std::uint64_t next_id_ = 1;
  NodeTime last_query_{};
};

}  // namespace waitline
