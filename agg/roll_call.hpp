// Which nodes' collectors answer, whether or not they have a job.
#pragma once

#include <map>

#include "core/health.hpp"
#include "core/limits.hpp"

namespace waitline {

class RollCall {
 public:
  void hear(const std::string& node, JobTime now) {
    if (heard_.size() == kMaxSourcesPerJob)
      std::erase_if(heard_, [&](const auto& entry) { return now - entry.second > kForgottenAfter; });
    if (heard_.size() < kMaxSourcesPerJob || heard_.contains(node)) heard_[node] = now;
  }

  void describe(Health& health, JobTime now) const {
    for (const auto& [node, heard] : heard_) {
      if (now - heard < kSilentAfter) {
        ++health.collectors;
      } else if (now - heard < kForgottenAfter) {
        health.silent.emplace_back(node, now - heard);
      }
    }
  }

 private:
  static constexpr Duration kSilentAfter = 5s;
  /// Or a node that was retired would raise an alert for good.
  static constexpr Duration kForgottenAfter = 1h;

  std::map<std::string, JobTime> heard_;
};

}  // namespace waitline
