// The probe's end of a ring. A call's records are published together, or dropped together and counted.
#pragma once

#include "wire/ring/ring.hpp"

namespace waitline::ring {

/// An item has `flags` and gap().
template <class Item>
class BasicWriter {
 public:
  BasicWriter(Header& header, std::uint32_t records)
      : header_(&header), records_(records_of<Item>(header)), capacity_(records), limit_(records) {}

  /// The next record of the current call. It holds old contents.
  Item& append() {
    if (next_ >= limit_ && !make_room()) [[unlikely]] {
      ++overflow_;
      return *(last_ = &discarded_);
    }
    return *(last_ = &record_at(next_++));
  }

  /// For a call of so many records at most: whether record_after() may be used, in place of append().
  [[nodiscard]] bool has_room(std::uint64_t records) const { return next_ + records <= limit_; }
  [[gnu::always_inline]] Item& record_after(std::uint64_t earlier) { return record_at(next_ + earlier); }
  /// The last of them must be marked as such.
  [[gnu::always_inline]] void commit_some(std::uint64_t records) {
    header_->head.store(head_ = next_ += records, std::memory_order_release);
  }
  /// In place of that, for a call that goes on with append().
  void keep_open(std::uint64_t records) {
    if (records > 0) last_ = &record_at((next_ += records) - 1);
  }

  /// The next record will follow a gap.
  void interrupt() {
    limit_ = next_ = head_;
    dropping_ = true;
  }

  [[nodiscard]] bool call_is_empty() const { return last_ == nullptr; }

  /// Ends a call that has at least one record.
  void commit(std::uint8_t flags = 0) {
    std::exchange(last_, nullptr)->flags |= kLastOfCall | flags;
    if (overflow_ > 0) [[unlikely]]
      return drop_call();
    head_ = next_;
    header_->head.store(head_, std::memory_order_release);
  }

 private:
  static constexpr std::uint64_t kPrefetchAhead = 8;

  [[gnu::always_inline]] Item& record_at(std::uint64_t position) {
    // The collector's core last had these cache lines, and taking one back costs more than all else in a call.
    __builtin_prefetch(&records_[(position + kPrefetchAhead) & (capacity_ - 1)], 1);
    return records_[position & (capacity_ - 1)];
  }

  [[gnu::noinline]] bool make_room() {
    if (overflow_ > 0) return false;
    const std::uint64_t tail = std::min(header_->tail.load(std::memory_order_acquire), head_);
    // After a drop, wait for half the ring: one long gap loses fewer pairs than many short ones.
    if (next_ - tail >= (dropping_ ? capacity_ / 2 : capacity_)) return false;
    limit_ = tail + capacity_;
    if (std::exchange(dropping_, false)) {
      records_[next_++ & (capacity_ - 1)] = Item::gap();
      head_ = next_;
    }
    return true;
  }

  [[gnu::noinline]] void drop_call() {
    dropped_ += std::exchange(overflow_, 0) + next_ - head_;
    header_->dropped.store(dropped_, std::memory_order_relaxed);
    interrupt();
    const Ticks until = header_->listening_until.load(std::memory_order_relaxed);
    if (until != Ticks{} && read_ticks(header_->identity.tick_source) > until) header_->listening.store(false);
  }

  Header* header_;
  Item* records_;
  Item* last_ = nullptr;
  std::uint64_t capacity_;
  std::uint64_t head_ = 0;
  std::uint64_t next_ = 0;
  std::uint64_t limit_;
  std::uint64_t overflow_ = 0;  // records of the current call that did not fit
  std::uint64_t dropped_ = 0;
  bool dropping_ = false;
  Item discarded_;
};

using Writer = BasicWriter<Record>;

/// Changes a thread's or team's slot so that a reader sees all of the change or none.
template <class Slot, class Change>
inline void publish(Slot& slot, Change change) {
  const std::uint32_t version = slot.version.load(std::memory_order_relaxed);
  slot.version.store(version + 1, std::memory_order_relaxed);
  change();  // with release stores, which cannot pass the store above
  slot.version.store(version + 2, std::memory_order_release);
}

}  // namespace waitline::ring
