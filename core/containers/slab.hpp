// A pool of plain values with stable slot numbers. It reports exhaustion and never throws, as the probe requires.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <type_traits>
#include <utility>

#include "core/containers/prefetch.hpp"

namespace waitline {

using Slot = std::uint32_t;
inline constexpr Slot kNoSlot = 0xffffffff;

template <class Value>
class Slab {
  static_assert(std::is_trivially_copyable_v<Value>);

 public:
  Slab() = default;
  explicit Slab(std::uint32_t limit) : limit_(limit) {}
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;
  ~Slab() { std::free(nodes_); }

  /// Returns kNoSlot when the limit or the memory is used up. May move the other values.
  [[gnu::always_inline]] Slot acquire(const Value& value) {
    Slot slot = first_free_;
    if (slot != kNoSlot) {
      first_free_ = nodes_[slot].next_free;
    } else {
      if (used_ == capacity_ && !reserve(std::min(limit_, std::max(8U, capacity_ * 2)))) return kNoSlot;
      slot = used_++;
    }
    nodes_[slot].value = value;
    ++live_;
    return slot;
  }

  void release(Slot slot) {
    nodes_[slot].next_free = std::exchange(first_free_, slot);
    --live_;
  }

  Value& operator[](Slot slot) { return nodes_[slot].value; }
  const Value& operator[](Slot slot) const { return nodes_[slot].value; }
  void prefetch() const { prefetch_start(nodes_, used_); }
  [[nodiscard]] std::uint32_t size() const { return live_; }
  /// Those that were released count too.
  [[nodiscard]] std::uint32_t slots() const { return used_; }

  template <class Visit>
  void for_each_released(Visit visit) const {
    for (Slot slot = first_free_; slot != kNoSlot; slot = nodes_[slot].next_free) visit(slot);
  }

 private:
  struct Node {
    Value value;
    Slot next_free;
  };

  [[gnu::noinline]] bool reserve(std::uint32_t capacity) {
    if (capacity <= capacity_) return false;
    void* grown = std::realloc(nodes_, capacity * sizeof(Node));
    if (grown == nullptr) return false;
    nodes_ = static_cast<Node*>(grown);
    capacity_ = capacity;
    return true;
  }

  Node* nodes_ = nullptr;
  std::uint32_t limit_ = 1U << 30U;
  std::uint32_t capacity_ = 0;
  std::uint32_t used_ = 0;
  std::uint32_t live_ = 0;
  Slot first_free_ = kNoSlot;
};

}  // namespace waitline
