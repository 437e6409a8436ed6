// Finds the late-sender waits during which an older message was already under way.
#pragma once

#include <algorithm>
#include <cstdint>

#include "agg/ledger.hpp"
#include "core/containers/fifo.hpp"

namespace waitline {

class WrongOrder {
 public:
  void keep(SiteId site, Duration wait, JobTime send_recorded) {
    if (kept_.size() == kKeptWaits) kept_.pop_front();
    kept_.push_back({site, wait, send_recorded});
    newest_ = std::max(newest_, send_recorded);
  }

  /// The rank completed a message whose send was recorded at this time.
  void received(JobTime send_recorded, WorldRank rank, Ledger& ledger) {
    if (send_recorded >= newest_) return;
    for (std::uint32_t left = kept_.size(); left > 0; --left) {
      const Kept kept = kept_.front();
      kept_.pop_front();
      if (send_recorded < kept.send_recorded) {
        ledger.book(Metric::kLateSenderWrongOrder, rank, kept.site, kept.wait);
      } else {
        kept_.push_back(kept);
      }
    }
    newest_ = JobTime::min();
    for (std::uint32_t index = 0; index < kept_.size(); ++index)
      newest_ = std::max(newest_, kept_[index].send_recorded);
  }

 private:
  friend struct StateMap;

  static constexpr std::uint32_t kKeptWaits = 100;  // as in Scalasca

  struct Kept {
    SiteId site{};
    Duration wait{};
    JobTime send_recorded{};
  };

  Fifo<Kept> kept_;
  JobTime newest_ = JobTime::min();  // no kept wait's send is newer
};

}  // namespace waitline
