// The few times that decide every wait in one collective operation. Summaries of some members merge into one of all.
#pragma once

#include <cstdint>
#include <vector>

#include "agg/shard_ledger.hpp"
#include "core/event.hpp"

namespace waitline {

struct OperationId {
  std::uint64_t comm = 0;
  std::uint32_t sequence = 0;

  auto operator<=>(const OperationId&) const = default;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(comm, sequence);
  }
};

/// One member's part in an operation.
struct Arrival {
  JobTime begin = JobTime::min();
  JobTime end{};
  WorldRank rank = kNoRank;
  CommRank member{};
  std::uint8_t flags = 0;

  [[nodiscard]] bool known() const { return rank != kNoRank; }
  [[nodiscard]] bool sends() const { return (flags & kSendsBytes) != 0; }
  [[nodiscard]] bool receives() const { return (flags & kReceivesBytes) != 0; }
  /// Of equal begins, the lowest rank in the communicator is the last.
  [[nodiscard]] bool later_than(const Arrival& other) const {
    return begin > other.begin || (begin == other.begin && member < other.member);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(begin, end, rank, member, flags);
  }
};

/// An arrival as its own rank's owner keeps it until the operation closes.
struct CollectiveEntry {
  OperationId operation;
  Arrival arrival;
  SiteId site{};
  JobTime waits_from{};  // of a non-blocking one, the entry of its Wait, or its end if no wait is booked there
  std::uint32_t size = 0;
  Role role = Role::kTimed;
  bool is_root = false;
  bool has_all_ranks = false;
  std::uint8_t thread = 0;

  static CollectiveEntry of(WorldRank rank, std::uint32_t ranks, const Event& event);
  [[nodiscard]] Location location() const { return location_of(arrival.rank, thread); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(operation, arrival, site, waits_from, size, role, is_root, has_all_ranks, thread);
  }
};

class CollectiveSummary {
 public:
  void add(const CollectiveEntry& entry);
  void merge(const CollectiveSummary& other);

  [[nodiscard]] bool complete() const { return count_ >= size_; }
  /// Call once, when all members are in, and before book().
  void close();
  void book(const CollectiveEntry& entry, ShardLedger& ledger) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(role_, size_, count_, consistent_, last_, last_sender_, root_, earliest_end_, earliest_receiver_end_,
            kept_);
  }

 private:
  void note_kind(Role role, std::uint32_t size, std::uint32_t count);
  void keep_receiver(const Arrival& arrival);
  void book_all_to_all(const CollectiveEntry& entry, ShardLedger& ledger) const;

  Role role_ = Role::kTimed;
  std::uint32_t size_ = 0;
  std::uint32_t count_ = 0;
  bool consistent_ = true;  // all members name the same kind of operation
  Arrival last_;
  Arrival last_sender_;
  Arrival root_;
  JobTime earliest_end_ = JobTime::max();
  JobTime earliest_receiver_end_ = JobTime::max();  // of the receivers that began before the last sender
  /// In an all-to-all, the receivers that have not begun before the last sender so far. In a scan, every sender; once
  /// closed, only those later than all lower members, by member.
  std::vector<Arrival> kept_;
};

}  // namespace waitline
