// What is known of a few seconds of a job. Times are nanoseconds, and each call path is replaced by its origin.
#pragma once

#include <functional>
#include <span>

#include "agg/findings/rank_profiles.hpp"
#include "agg/site_table.hpp"

namespace waitline {

// These stand for time that is no waiting for another rank. Checkpoints have their numbers; version 1 has used 2.
inline constexpr SiteId kTinyOrigin{1};
inline constexpr SiteId kBarrierOrigin{3};
inline constexpr SiteId kLockOrigin{4};
inline constexpr SiteId kSerialOrigin{5};
inline constexpr SiteId kIoOrigin{6};
inline constexpr SiteId kCrowdedOrigin{7};

constexpr bool is_own_loss(SiteId origin) { return origin != kNoSite && origin <= kGilOrigin; }

/// Lost time with one culprit and origin. It belongs to at most one finding.
struct Loss {
  Interval interval = 0;
  Interval began = 0;
  SiteId origin = kNoSite;  // none, and no culprit, where nothing explains it
  SiteId path = kNoSite;
  WorldRank culprit = kNoRank;
  double time = 0;
  double in_turn = 0;
  bool is_open = false;  // an estimate for waits that have not ended
  std::uint32_t finding = 0;
};

struct Evidence {
  std::uint32_t ranks = 0;
  std::span<const Loss> losses;  // these four are in the order of their intervals
  std::span<const Effect> effects;
  std::span<const Stay> work;
  std::span<const Stay> avoidable;
  const RankProfiles& profiles;
  const SiteTable& sites;
  double threshold = 0;    // the least time that is worth a finding
  Duration clock_error{};  // by which each wait may be too long
};

}  // namespace waitline
