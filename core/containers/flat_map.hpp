// An open-addressing map from integers to plain values. The probe can use it: it needs no C++ runtime and never throws.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <type_traits>
#include <utility>

#include "core/containers/prefetch.hpp"

namespace waitline {

template <class Value>
class FlatMap {
  static_assert(std::is_trivially_copyable_v<Value>);

 public:
  FlatMap() = default;
  FlatMap(FlatMap&& other) noexcept { *this = std::move(other); }
  FlatMap& operator=(FlatMap&& other) noexcept {
    std::swap(cells_, other.cells_);
    std::swap(capacity_, other.capacity_);
    std::swap(size_, other.size_);
    std::swap(shift_, other.shift_);
    return *this;
  }
  ~FlatMap() { std::free(cells_); }

  [[nodiscard]] Value* find(std::uint64_t key) const {
    if (cells_ == nullptr) return nullptr;
    Cell& cell = cell_for(key);
    return cell.used ? &cell.value : nullptr;
  }

  /// Finds the value or adds a default one. Returns null when memory runs out.
  Value* try_emplace(std::uint64_t key) {
    if (Value* known = find(key)) return known;
    if (size_ * 2 >= capacity_ && !grow()) return nullptr;
    Cell& cell = cell_for(key);
    cell = {key, Value{}, true};
    ++size_;
    return &cell.value;
  }

  /// For the daemon, which cannot go on without memory.
  Value& operator[](std::uint64_t key) {
    Value* value = try_emplace(key);
    if (value == nullptr) std::abort();
    return *value;
  }

  void erase(std::uint64_t key) {
    if (find(key) == nullptr) return;
    const std::uint32_t mask = capacity_ - 1;
    auto hole = static_cast<std::uint32_t>(&cell_for(key) - cells_);
    // Pull later cells back, so that no search stops early at the hole.
    for (std::uint32_t next = (hole + 1) & mask; cells_[next].used; next = (next + 1) & mask) {
      if (((next - home(cells_[next].key)) & mask) < ((next - hole) & mask)) continue;
      cells_[hole] = cells_[next];
      hole = next;
    }
    cells_[hole].used = false;
    --size_;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (std::uint32_t index = 0; index < capacity_; ++index) {
      if (cells_[index].used) visit(cells_[index].key, cells_[index].value);
    }
  }

  [[nodiscard]] FlatMap copy() const {
    FlatMap other;
    // In cells of another number, adding keys in this order would pile them up.
    while (other.capacity_ < capacity_) {
      if (!other.grow()) std::abort();
    }
    std::copy_n(cells_, capacity_, other.cells_);
    other.size_ = size_;
    return other;
  }

  void clear() {
    for (std::uint32_t index = 0; index < capacity_; ++index) cells_[index].used = false;
    size_ = 0;
  }

  void prefetch() const { prefetch_start(cells_, capacity_); }

  [[nodiscard]] std::uint32_t size() const { return size_; }

  template <class Archive>
  void save(Archive& archive) const {
    archive(size_);
    for_each([&](std::uint64_t key, const Value& value) { archive(key, value); });
  }

  template <class Archive>
  void load(Archive& archive) {
    std::uint32_t count = 0;
    archive(count);
    for (std::uint64_t key = 0; count > 0; --count) {
      archive(key);
      archive((*this)[key]);
    }
  }

 private:
  struct Cell {
    std::uint64_t key;
    Value value;
    bool used;
  };

  [[nodiscard]] std::uint32_t home(std::uint64_t key) const {
    return static_cast<std::uint32_t>((key * 0x9e3779b97f4a7c15ULL) >> shift_);
  }

  [[nodiscard]] Cell& cell_for(std::uint64_t key) const {
    std::uint32_t index = home(key);
    while (cells_[index].used && cells_[index].key != key) index = (index + 1) & (capacity_ - 1);
    return cells_[index];
  }

  [[gnu::noinline]] bool grow() {
    const std::uint32_t capacity = capacity_ == 0 ? 8 : capacity_ * 2;
    auto* cells = static_cast<Cell*>(std::calloc(capacity, sizeof(Cell)));
    if (cells == nullptr) return false;
    Cell* old_cells = std::exchange(cells_, cells);
    const std::uint32_t old_capacity = std::exchange(capacity_, capacity);
    shift_ = 64 - static_cast<std::uint32_t>(std::countr_zero(capacity));
    for (std::uint32_t index = 0; index < old_capacity; ++index) {
      if (old_cells[index].used) cell_for(old_cells[index].key) = old_cells[index];
    }
    std::free(old_cells);
    return true;
  }

  Cell* cells_ = nullptr;
  std::uint32_t capacity_ = 0;
  std::uint32_t size_ = 0;
  std::uint32_t shift_ = 0;
};

}  // namespace waitline
