// Which nodes' collectors answer, whether or not they have a job.
#pragma once

#include <map>

#include "core/health.hpp"
#include "core/limits.hpp"

namespace waitline {

class RollCall {
 public:
  void hear(const std::string& node, std::uint64_t post, JobTime now) {
    if (spells_.size() == kMaxSourcesPerJob)
      std::erase_if(spells_, [&](const auto& entry) { return now - entry.second.until > kSilentAfter; });
    if (spells_.size() < kMaxSourcesPerJob) {
      Spell& spell = spells_[{node, post}];
      if (now - std::exchange(spell.until, now) > kSpellEnds) spell.from = now;
    }
    if (heard_.size() == kMaxSourcesPerJob)
      std::erase_if(heard_, [&](const auto& entry) { return now - entry.second > kForgottenAfter; });
    if (heard_.size() < kMaxSourcesPerJob || heard_.contains(node)) heard_[node] = now;
  }

  /// For how long the collector at a post has lately answered without a break, counted from that moment at the
  /// earliest. Post 0 stands for any on the node.
  [[nodiscard]] Duration answered_since(const std::string& node, std::uint64_t post, JobTime moment) const {
    Duration longest{};
    for (auto entry = spells_.lower_bound({node, post});
         entry != spells_.end() && entry->first.first == node && (post == 0 || entry->first.second == post); ++entry)
      longest = std::max(longest, entry->second.until - std::max(entry->second.from, moment));
    return longest;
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

  static constexpr Duration kSpellEnds = 2500ms;

  struct Spell {
    JobTime from{};
    JobTime until{};
  };

  std::map<std::string, JobTime> heard_;
  std::map<std::pair<std::string, std::uint64_t>, Spell> spells_;
};

}  // namespace waitline
