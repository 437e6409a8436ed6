// What aggregators tell each other while they blame one window's waits.
#pragma once

#include <optional>

#include "agg/blame/locations.hpp"
#include "agg/blame/path_forest.hpp"
#include "agg/ledger.hpp"

namespace waitline {

struct WindowOrder {
  JobKey job{};
  JobTime horizon{};  // the window has the waits that ended by then
  AggregatorRank home{};
  AggregatorRank next_home{};
  std::uint32_t history_level = 0;
  bool is_replay = false;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(job, horizon, home, next_home, history_level, is_replay);
  }
};

/// What a slow transfer's peer did meanwhile.
struct ProgressAnswer {
  SlowTransfer transfer;
  Duration stood_still{};  // while the peer was outside MPI
  JobTime peer_entered{};
  bool is_too_early = false;  // the peer's calls of that time are not all known yet

  template <class Archive>
  void serialize(Archive& archive) {
    archive(transfer, stood_still, peer_entered, is_too_early);
  }
};

/// Tells a culprit of a wait for it.
struct Notice {
  JobTime culprit_entered{};
  Location culprit{};
  Location waiter{};
  std::uint32_t number = 0;  // among the waiter's waits in this window
  Metric metric{};

  template <class Archive>
  void serialize(Archive& archive) {
    archive(culprit_entered, culprit, waiter, number, metric);
  }
};

struct PathTime {
  SiteId path{};
  double time = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(path, time);
  }
};

/// A wait and its delay. The waiter's owner fills in the first part, and the culprit's the second.
struct Delay {
  Wait wait;
  SiteId site{};
  Location waiter{};
  std::uint32_t number = 0;
  /// The mail's path times: at first the waiter's since the two last synchronised, and then the culprit's excess.
  std::uint32_t first_time = 0;
  std::uint32_t end_time = 0;

  std::uint32_t first_wait = 0;  // the culprit's waits in between, in this window
  std::uint32_t end_wait = 0;
  float earlier_waiting = 0;  // and in earlier ones
  float direct_share = 0;
  float total = 0;  // all excess, and all waiting in between

  // Findings net the excess against the work that the waiter did in other paths. Else a rank that only passes a delay
  // on would be blamed for its usual work, wherever the two reach it by different calls.
  // Of the culprit's waits, they follow only the last ones that make up the delay, since it had time to spare before.
  std::uint32_t net_first_wait = 0;
  float net_first_share = 1;  // of that first one
  float net_earlier_waiting = 0;
  float net_scale = 0;  // of the excess
  float net_share = 0;
  float net_total = 0;
  bool ends_with_sends = false;  // the last excess is for send waits, and may be negative; findings leave it out
  bool in_turn = false;  // the waiter had not been in the path of the largest excess, which took as long as ever

  template <class Archive>
  void serialize(Archive& archive) {
    archive(wait, site, waiter, number, first_time, end_time, first_wait, end_wait, earlier_waiting, direct_share,
            total, net_first_wait, net_first_share, net_earlier_waiting, net_scale, net_share, net_total,
            ends_with_sends, in_turn);
  }
};

/// The call in which a location last synchronised with another.
struct SyncCall {
  JobTime enter{};  // or the end of its wait
  JobTime exit{};
  SiteId site = kNoSite;       // none, if that was before the steps that are kept
  SiteId send_site = kNoSite;  // of its last send wait
  float send_wait = 0;         // the last part of its wait
  float later_send_waits = 0;  // from there to the delay's end
  JobTime released{};          // the end of its last wait before the delay's end, for whomever

  template <class Archive>
  void serialize(Archive& archive) {
    archive(enter, exit, site, send_site, send_wait, later_send_waits, released);
  }
};

/// A stretch of the critical path.
struct Leg {
  Location location{};
  JobTime from{};
  JobTime to{};  // if it is before `from`, that time was booked and is taken back
  Branch branch = kChosenBranch;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(location, from, to, branch);
  }
};

/// A location on which the critical path may end.
struct PathEnd {
  Location location = kNoLocation;
  JobTime time{};
  JobTime merit = JobTime::min();

  void offer(const PathEnd& other) {
    if (other.merit > merit || (other.merit == merit && other.location < location)) *this = other;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(location, time, merit);
  }
};

/// A first cause.
struct Root {
  SiteId path = kNoSite;
  Location location{};
  float share = 0;
  float weight = 0;  // between windows: the length of the wait that it explains, which fades

  template <class Archive>
  void serialize(Archive& archive) {
    archive(path, location, share, weight);
  }
};

/// What one window's home leaves to the next one's.
struct RootCauses {
  Locations locations;
  std::vector<Root> roots;  // by location: the cause of its last waits
  JobTime path_booked = JobTime::min();

  template <class Archive>
  void serialize(Archive& archive) {
    archive(locations, roots, path_booked);
  }
};

struct WindowMail {
  std::vector<SlowTransfer> transfers;
  std::vector<ProgressAnswer> answers;
  PlainVector<Notice> notices;
  PlainVector<std::uint64_t> memberships;  // hashes of a communicator and one of its ranks
  PlainVector<Delay> delays;
  PlainVector<PathTime> times;
  PlainVector<SyncCall> sync_calls;  // one for each delay that a waiter sends
  PathEnd path_end;
  std::vector<PathEnd> all_ends;  // in a replay, before its last window
  PlainVector<Leg> legs;
  std::vector<Branch> fates;
  std::optional<RootCauses> root_causes;
  PathForest forest;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(transfers, answers, notices, memberships, delays, times, sync_calls, path_end, all_ends, legs, fates,
            root_causes, forest);
  }
};

}  // namespace waitline
