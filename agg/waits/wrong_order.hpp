// Finds the late-sender waits during which an older message was already under way.
#pragma once

#include <algorithm>
#include <cstdint>

#include "agg/shard_ledger.hpp"
#include "core/containers/fifo.hpp"

namespace waitline {

class WrongOrder {
 public:
  void keep(SiteId site, Duration wait, JobTime send_recorded) {
    if (kept_.size() == kKeptWaits) kept_.pop_front();
    kept_.push_back({site, wait, send_recorded});
    newest_ = std::max(newest_, send_recorded);
  }

  /// In a call that it entered then, the rank completed a message whose send was recorded at this time. If it has sent
  /// something since its last receive, this message may belong to a later step.
  void received(JobTime send_recorded, JobTime entered, bool has_sent, WorldRank rank, ShardLedger& ledger) {
    if (has_sent) last_sent_ = entered;
    if (send_recorded < newest_) [[unlikely]]
      book_overtaken(send_recorded, rank, ledger);
    if (overtaken_.wait > 0ns) [[unlikely]]
      book_avoidable(send_recorded, entered, rank, ledger);
  }

 private:
  friend struct StateMap;

  static constexpr std::uint32_t kKeptWaits = 100;  // as in Scalasca

  struct Kept {
    SiteId site{};
    Duration wait{};
    JobTime send_recorded{};
  };

  /// What a rank does between its receives stands for its work on a message. That could have filled the wait, for
  /// as long as the older message had been there.
  void book_avoidable(JobTime send_recorded, JobTime entered, WorldRank rank, ShardLedger& ledger) {
    const Duration work = entered - std::exchange(worked_until_, entered);
    const Duration was_there = overtaken_.send_recorded - std::min(send_recorded, overtaken_.send_recorded);
    const Duration avoidable = std::min({overtaken_.wait, work, was_there});
    overtaken_.wait -= avoidable;
    if (avoidable <= 0ns || last_sent_ > overtaken_.send_recorded) {
      overtaken_ = {};
      return;
    }
    PlainVector<RankTime>& rows = ledger.table.avoidable;
    const Interval interval = Grid().of(overtaken_.send_recorded);
    if (rows.empty() || rows.back().interval != interval || rows.back().rank != rank ||
        rows.back().path != overtaken_.site)
      rows.push_back({interval, overtaken_.site, rank});
    rows.back().time += static_cast<float>(avoidable.count());
  }

  void book_overtaken(JobTime send_recorded, WorldRank rank, ShardLedger& ledger) {
    for (std::uint32_t left = kept_.size(); left > 0; --left) {
      const Kept kept = kept_.front();
      kept_.pop_front();
      if (send_recorded < kept.send_recorded) {
        ledger.book(Metric::kLateSenderWrongOrder, rank, kept.site, kept.wait);
        if (kept.wait > overtaken_.wait || kept.send_recorded > worked_until_) {
          overtaken_ = kept;
          worked_until_ = kept.send_recorded;
        }
      } else {
        kept_.push_back(kept);
      }
    }
    newest_ = JobTime::min();
    for (std::uint32_t index = 0; index < kept_.size(); ++index)
      newest_ = std::max(newest_, kept_[index].send_recorded);
  }

  Kept overtaken_;  // its wait is what has not been filled yet
  JobTime worked_until_{};
  JobTime last_sent_ = JobTime::min();
  Fifo<Kept> kept_;
  JobTime newest_ = JobTime::min();  // no kept wait's send is newer
};

}  // namespace waitline
