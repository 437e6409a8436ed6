// How much each of some ranks, sites or metrics counts.
#pragma once

#include <algorithm>
#include <vector>

#include "core/containers/flat_map.hpp"
#include "core/ids.hpp"

namespace waitline {

template <class Key>
class Weights {
 public:
  void add(Key key, double weight) {
    if (weight > 0) weights_[raw(key)] += weight;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    weights_.for_each([&](std::uint64_t key, double weight) { visit(static_cast<Key>(key), weight); });
  }

  [[nodiscard]] bool empty() const { return weights_.size() == 0; }
  [[nodiscard]] double of(Key key) const {
    const double* weight = weights_.find(raw(key));
    return weight != nullptr ? *weight : 0;
  }

  [[nodiscard]] double sum() const {
    double sum = 0;
    weights_.for_each([&](std::uint64_t, double weight) { sum += weight; });
    return sum;
  }

  /// The mean as one unit of weight sees it, so that many light keys do not drag it down.
  [[nodiscard]] double typical() const {
    double squares = 0;
    weights_.for_each([&](std::uint64_t, double weight) { squares += weight * weight; });
    return empty() ? 0 : squares / sum();
  }

  [[nodiscard]] double largest_share() const { return empty() ? 0 : of(heaviest()) / sum(); }

  /// Of equal ones, the lowest key.
  [[nodiscard]] Key heaviest() const {
    std::pair<double, std::uint64_t> best{0, 0};
    weights_.for_each([&](std::uint64_t key, double weight) { best = std::min(best, {-weight, key}); });
    return static_cast<Key>(best.second);
  }

  /// In order, the keys with at least this share of the heaviest one's weight.
  [[nodiscard]] std::vector<Key> above(double share) const {
    const double least = share * of(heaviest());
    std::vector<Key> keys;
    weights_.for_each([&](std::uint64_t key, double weight) {
      if (weight >= least) keys.push_back(static_cast<Key>(key));
    });
    std::ranges::sort(keys);
    return keys;
  }

  /// The keys that matter about as much as the heaviest. Noise among equals stays well within a factor of four.
  [[nodiscard]] std::vector<Key> main() const { return above(kMain); }
  /// The keys that a reader would miss in a list. Below a tenth of the heaviest, there is mostly noise.
  [[nodiscard]] std::vector<Key> notable() const { return above(kNotable); }
  /// All keys but those that have only crumbs from the sharing out of blame.
  [[nodiscard]] std::vector<Key> involved() const { return above(kInvolved); }

 private:
  static constexpr double kMain = 0.25;
  static constexpr double kNotable = 0.1;
  static constexpr double kInvolved = 0.001;

  FlatMap<double> weights_;
};

}  // namespace waitline
