// Everything that travels on a link between a collector and an aggregator.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "core/batch.hpp"
#include "core/job_info.hpp"
#include "core/pause.hpp"

namespace waitline {

struct Ping {
  NodeTime sent{};
  std::string node;
  std::uint64_t post = 0;
};

struct Pong {
  NodeTime sent{};
  JobTime answered{};
  std::uint64_t instance = 0;
};

struct PlanNotice {
  Plan plan;
  std::vector<std::string> endpoints;  // by aggregator; that of 0 is empty, and a wildcard stands for its host
};

struct PauseNotice {
  JobKey job{};
  Pause pause;
};

/// Aggregator 0 wants no more of this job from this collector.
struct Farewell {
  JobKey job{};
  std::string reason;         // empty in answer to a closing announcement
  bool key_is_taken = false;  // by an earlier job, so the collector should try the next
};

/// A user on a collector's node asks what HTTP would answer, of that user's own jobs.
struct Query {
  /// After this, a collector no longer waits for the answer.
  static constexpr Duration kPatience = 5s;

  std::uint64_t id = 0;
  std::string user;     // empty for root
  std::string request;  // the method, a space, and the path
};

struct Answer {
  std::uint64_t id = 0;
  std::uint16_t status = 0;
  std::string body;
};

/// A frame that could not be read.
struct BadFrame {
  enum class Cause : std::uint8_t { kMalformed, kOversized, kWrongVersion };

  Cause cause = Cause::kMalformed;
  std::string detail;
};

using Message = std::variant<BadFrame, Ping, Pong, Announcement, PlanNotice, Batch, Acknowledgement, Farewell, Query,
                             Answer, PauseNotice>;

}  // namespace waitline
