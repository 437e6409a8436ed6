// What each rank has lately done outside MPI, and what sets some ranks apart from others.
#pragma once

#include <set>
#include <span>

#include "agg/findings/weights.hpp"
#include "agg/site_table.hpp"

namespace waitline {

class RankProfiles {
 public:
  explicit RankProfiles(std::uint32_t ranks) : ranks_(ranks) {}

  void add(const Sighting& sighting);
  void update(const Statuses& statuses, double fading);

  struct Difference {
    Reason reason = Reason::kMoreWork;
    std::optional<CodePlace> place;
    std::string called_from;
    bool lacks_cpu = false;           // whatever the reason
    std::vector<WorldRank> culprits;  // those of the given ones that it holds for
  };

  /// Why and where the culprits, within these origins, took longer than the others.
  [[nodiscard]] Difference compare(std::span<const WorldRank> culprits, std::span<const WorldRank> others,
                                   const std::set<SiteId>& origins, const SiteTable& sites) const;
  /// The origin with most of a rank's samples, or kNoSite.
  [[nodiscard]] SiteId busiest_origin(WorldRank rank) const;

 private:
  /// Nanoseconds.
  struct Times {
    double all = 0;
    double outside = 0;
    double queued = 0;
    double blocked = 0;
    double running = 0;  // outside MPI
  };

  struct Rank {
    Times total;
    Times recent;
    FlatMap<Sample> samples;
  };

  struct Function;
  using Functions = std::map<std::string_view, Function>;
  struct Candidate;

  static double time_in(const Functions& functions, std::string_view name);
  static std::optional<Candidate> choose(const Functions& functions, const Functions& baseline, const SiteTable& sites);

  [[nodiscard]] Times mean_times(std::span<const WorldRank> ranks) const;
  [[nodiscard]] Functions mean_functions(std::span<const WorldRank> ranks, bool blocked,
                                         const std::set<SiteId>& origins, const SiteTable& sites) const;

  std::vector<Rank> ranks_;
};

}  // namespace waitline
