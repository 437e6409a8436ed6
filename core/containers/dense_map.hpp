// A map for large values that are written once or twice and then read in turn: they lie side by side, with no gaps.
#pragma once

#include "core/containers/flat_map.hpp"
#include "core/containers/plain_vector.hpp"

namespace waitline {

template <class Value>
class DenseMap {
 public:
  Value& operator[](std::uint64_t key) {
    std::uint32_t& place = places_[key];
    if (place == 0) {
      entries_.push_back({key, Value{}});
      place = static_cast<std::uint32_t>(entries_.size());
    }
    return entries_[place - 1].value;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Entry& entry : entries_) visit(entry.key, entry.value);
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  /// What is loaded can only be visited.
  template <class Archive>
  void serialize(Archive& archive) {
    archive(entries_);
  }

 private:
  struct Entry {
    std::uint64_t key;
    Value value;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(key, value);
    }
  };

  FlatMap<std::uint32_t> places_;
  PlainVector<Entry> entries_;
};

}  // namespace waitline
