// At a window's home: follows costs backwards through the delays to their first causes, and finds the critical path.
#pragma once

#include <functional>
#include <span>

#include "agg/blame/window_mail.hpp"

namespace waitline {

class Sweep {
 public:
  /// Takes the delays out of the mails.
  Sweep(std::span<WindowMail> mails, RootCauses& root_causes, Grid grid);

  void book_costs(Ledger& ledger);
  /// Gives the legs, the last one first.
  void walk_critical_path(const std::function<void(const Leg&)>& take);

  /// The same in a replay, for all paths that may yet be the critical one. Returns the fates of the forest's branches.
  std::vector<Branch> grow(PathForest& forest, bool is_last, const std::function<void(const Leg&)>& take);

 private:
  /// The largest first causes of a wait, in order. They only say who waited for what: the amounts come from the costs.
  using Roots = std::array<Root, 3>;

  struct Cost {
    Blame blame;
    double direct = 0;
    double indirect = 0;
  };

  [[nodiscard]] std::uint32_t index_of(Location location) const { return root_causes_.locations.index(location); }
  [[nodiscard]] const Delay& at(std::uint32_t place) const { return delays_[by_place_[place]]; }
  /// Goes back to the last of a location's waits that the critical path can leave it by.
  [[nodiscard]] std::uint32_t end_of_waits(Location location, std::uint32_t end, JobTime time) const;
  void charge(const Delay& delay, SiteId path, Location culprit, double direct, double indirect, double net);
  void book_effects(const std::vector<std::uint32_t>& order, BlameTable& table);
  /// Returns the places, in an order in which every wait comes before those that it passes costs to.
  std::vector<std::uint32_t> pass_costs();
  [[nodiscard]] Roots roots_of(const Delay& delay, const std::vector<Roots>& known) const;

  RootCauses& root_causes_;
  Grid grid_;
  PlainVector<Delay> delays_;
  PlainVector<PathTime> times_;
  PathEnd path_end_;
  std::vector<PathEnd> all_ends_;
  std::vector<std::uint32_t> first_place_;  // by location, and one more: each location's waits have consecutive places
  std::vector<std::uint32_t> by_place_;
  DenseMap<Cost> costs_;
};

}  // namespace waitline
