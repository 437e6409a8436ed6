// The waiting that goes back to one origin. Times are nanoseconds.
#pragma once

#include <deque>
#include <map>
#include <optional>

#include "agg/findings/weights.hpp"
#include "agg/site_table.hpp"

namespace waitline {

struct Parties {
  Weights<WorldRank> causing;
  Weights<SiteId> paths;
  Weights<WorldRank> waiting;
  Weights<SiteId> sites;
  Weights<Metric> metrics;

  void add_wait(WorldRank rank, SiteId site, Metric metric, double time) {
    waiting.add(rank, time);
    sites.add(site, time);
    metrics.add(metric, time);
  }

  void add(const Parties& other) {
    causing.add(other.causing);
    paths.add(other.paths);
    waiting.add(other.waiting);
    sites.add(other.sites);
    metrics.add(other.metrics);
  }

  void fade(double factor) {
    causing.fade(factor);
    paths.fade(factor);
    waiting.fade(factor);
    sites.fade(factor);
    metrics.fade(factor);
  }
};

struct Evidence {
  struct Entry {
    JobTime at{};
    double cost = 0;
    double waits = 0;
  };

  /// What it has cost since then, less what the clocks' error could add up to.
  [[nodiscard]] double cost_since(JobTime from, Duration clock_error) const {
    double sum = 0;
    for (const Entry& entry : recent) {
      if (entry.at > from) sum += entry.cost - entry.waits * nanoseconds(clock_error);
    }
    return std::max(sum, 0.0);
  }

  std::optional<Reason> reason;  // where no samples are needed to tell
  Parties parties;
  Entry newest;
  std::deque<Entry> recent;
  double unclaimed = 0;  // by any finding
  // Waits that have not ended. They are found anew at each look.
  Parties open_parties;
  double open = 0;
  double open_recently = 0;
};

/// Turns ledgers into evidence.
class EvidenceTable {
 public:
  /// The time over which a finding is judged.
  static constexpr Duration kRecent = 5s;

  void add(const Ledger& ledger, const SiteTable& sites);
  /// Makes what was added since the last call an entry of this time.
  void close(JobTime now, double fading);
  /// Null for start-up, for a gap, and beyond a limit.
  Evidence* of(SiteId origin, const SiteTable& sites);

  std::map<SiteId, Evidence> by_origin;

 private:
  struct TinyMessages {
    double messages = 0;
    double other_messages = 0;
    double time_sending = 0;
    double time_completing = 0;
    Parties parties;
  };

  void add_wrong_order(const Ledger& ledger, const SiteTable& sites);
  void add_tiny_messages(const Ledger& ledger, const SiteTable& sites);

  TinyMessages tiny_;
};

}  // namespace waitline
