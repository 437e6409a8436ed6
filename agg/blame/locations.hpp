// Numbers a job's locations without holes, so that lists can stand in for maps.
#pragma once

#include <map>
#include <vector>

#include "core/location.hpp"

namespace waitline {

/// A main thread's index is its rank. The others follow, in the order in which they were added.
class Locations {
 public:
  Locations() = default;
  explicit Locations(std::uint32_t ranks) : ranks_(ranks) {}

  std::uint32_t add(Location location) {
    if (thread_of(location) != 0 && indices_.try_emplace(location, size()).second) [[unlikely]]
      others_.push_back(location);
    return index(location);
  }

  /// size() for one that was not added.
  [[nodiscard]] std::uint32_t index(Location location) const {
    if (thread_of(location) == 0) [[likely]]
      return raw(location);
    const auto found = indices_.find(location);
    return found == indices_.end() ? size() : found->second;
  }

  [[nodiscard]] Location at(std::uint32_t index) const {
    return index < ranks_ ? Location{index} : others_[index - ranks_];
  }
  [[nodiscard]] std::uint32_t size() const { return ranks_ + static_cast<std::uint32_t>(others_.size()); }
  [[nodiscard]] const std::vector<Location>& others() const { return others_; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(ranks_, others_, indices_);
  }

 private:
  std::uint32_t ranks_ = 0;
  std::vector<Location> others_;
  std::map<Location, std::uint32_t> indices_;
};

}  // namespace waitline
