// A growing circular queue. Unlike std::deque it costs nothing while empty, and a large job has millions of them.
#pragma once

#include <cstdint>
#include <vector>

namespace waitline {

template <class Value>
class Fifo {
 public:
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  Value& operator[](std::uint32_t index) { return cells_[(first_ + index) & mask_]; }
  const Value& operator[](std::uint32_t index) const { return cells_[(first_ + index) & mask_]; }
  Value& front() { return cells_[first_]; }
  Value& back() { return (*this)[size_ - 1]; }

  void prefetch() const { __builtin_prefetch(cells_.data() + first_); }

  [[gnu::always_inline]] void push_back(const Value& value) { add_place() = value; }

  /// A new last value, with old contents.
  [[gnu::always_inline]] Value& add_place() {
    if (size_ == 0 ? cells_.empty() : size_ > mask_) grow();
    return (*this)[size_++];
  }

  void pop_front() {
    // An empty queue starts over, so that a short one stays in the same cache lines.
    first_ = --size_ == 0 ? 0 : (first_ + 1) & mask_;
  }

  /// Takes time in proportion to the index.
  void erase(std::uint32_t index) {
    for (; index > 0; --index) (*this)[index] = (*this)[index - 1];
    pop_front();
  }

 private:
  [[gnu::noinline]] void grow() {
    std::vector<Value> grown(cells_.empty() ? 2 : cells_.size() * 2);
    for (std::uint32_t index = 0; index < size_; ++index) grown[index] = (*this)[index];
    cells_.swap(grown);
    first_ = 0;
    mask_ = static_cast<std::uint32_t>(cells_.size() - 1);
  }

  std::vector<Value> cells_;
  std::uint32_t first_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t mask_ = 0;
};

}  // namespace waitline
