// The sum of one job's stack samples. It has a row for each site, so its size does not depend on the job's length.
#pragma once

#include <span>
#include <unordered_map>

#include "agg/site_table.hpp"

namespace waitline {

/// A function that a finding blames.
struct CauseInOrigins {
  std::string_view function;
  std::span<const SiteId> origins;  // sorted
  double seconds = 0;
};

class JobProfile {
 public:
  explicit JobProfile(std::uint32_t ranks = 0) : ranks_(ranks) {}

  void add(const Ledger& ledger, const SiteTable& sites);
  [[nodiscard]] std::vector<ProfileEntry> report(const SiteTable& sites) const;
  [[nodiscard]] std::vector<OwnLine> own_lines(const SiteTable& sites) const;
  [[nodiscard]] const TimeAxis& axis() const { return axis_; }
  /// Gives the totals of the report's stretches to the functions that were sampled in them, and adds those to its
  /// sites.
  void join_call_tree(JobReport& report, const SiteTable& sites, std::span<const CauseInOrigins> causes) const;

 private:
  friend struct StateMap;

  struct Place {
    TimeSum running{};
    TimeSum blocked{};
  };
  struct Work {
    SiteId origin{};
    SiteId function{};
    TimeSum time{};
  };
  struct Spread {
    std::vector<TimeSum> by_group;
    std::vector<TimeSum> by_interval;
  };

  /// Doubles the intervals until one has this time, and returns its number.
  std::size_t interval_of(JobTime time);

  std::uint32_t ranks_;
  TimeAxis axis_;
  std::unordered_map<SiteId, Place> places_;
  std::unordered_map<std::uint64_t, Spread> spreads_;  // by a hash of the function's name
  std::unordered_map<std::uint64_t, Work> work_;
};

}  // namespace waitline
