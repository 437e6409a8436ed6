// A vector of plain values that grows by realloc, which moves a large block without touching its pages.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <type_traits>
#include <utility>

namespace waitline {

template <class Value>
class PlainVector {
  static_assert(std::is_trivially_copyable_v<Value>);

 public:
  PlainVector() = default;
  PlainVector(PlainVector&& other) noexcept { *this = std::move(other); }
  PlainVector& operator=(PlainVector&& other) noexcept {
    std::swap(values_, other.values_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~PlainVector() { std::free(values_); }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] Value* begin() const { return values_; }
  [[nodiscard]] Value* end() const { return values_ + size_; }
  Value& operator[](std::size_t index) const { return values_[index]; }
  [[nodiscard]] Value& back() const { return values_[size_ - 1]; }

  [[gnu::always_inline]] void push_back(Value value) { new (add_place()) Value(value); }

  /// For a value that is made in place. Copying one whose fields were just stored one by one stalls the processor.
  [[gnu::always_inline]] void* add_place() {
    if (size_ == capacity_) [[unlikely]]
      reallocate(size_ + size_ / 2 + 8);
    return &values_[size_++];
  }

  void append(const PlainVector& other) {
    if (other.empty()) return;
    if (size_ + other.size_ > capacity_) reallocate(size_ + size_ / 2 + other.size_);
    std::memcpy(end(), other.values_, other.size_ * sizeof(Value));
    size_ += other.size_;
  }

  /// Keeps the room for as many values as it had, and gives back what a burst before that needed.
  void erase_first(std::size_t count) {
    if (count == 0) return;
    std::memmove(values_, values_ + count, (size_ - count) * sizeof(Value));
    if (capacity_ > 4 * size_) reallocate(size_);
    size_ -= count;
  }

  void shorten(std::size_t size) { size_ = size; }
  void clear() { size_ = 0; }

  template <class Archive>
  void save(Archive& archive) const {
    archive(size_);
    for (const Value& value : *this) archive(value);
  }

  template <class Archive>
  void load(Archive& archive) {
    std::size_t count = 0;
    archive(count);
    clear();
    // The count may be wrong, so it reserves only so much.
    if (const std::size_t room = std::min<std::size_t>(count, 4096); room > capacity_) reallocate(room);
    for (; count > 0; --count) archive(*new (add_place()) Value{});
  }

 private:
  [[gnu::noinline]] void reallocate(std::size_t capacity) {
    void* moved = std::realloc(values_, capacity * sizeof(Value));
    if (moved == nullptr) throw std::bad_alloc();
    values_ = static_cast<Value*>(moved);
    capacity_ = capacity;
  }

  Value* values_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace waitline
