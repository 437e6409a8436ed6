// Holdups, with the samples of the code that is to blame for them.
#pragma once

#include "collectors/node/holdups/moment.hpp"
#include "core/holdup.hpp"

namespace waitline {

/// These add to one that is alike. The lists are bounded: beyond, the time has no place.
void merge(std::vector<Sample>& samples, const Sample& sample);
void merge(std::vector<OwnLoss>& losses, const OwnLoss& loss);
void merge(std::vector<Holdup>& holdups, const Holdup& holdup);

/// Of the time that a holdup lasts.
struct Shares {
  double lost = 0;
  double if_spread = lost;
  double if_removed = if_spread;
};

struct Books {
  /// A holdup that lasts for this moment, and whose culprits share the blame. It fills in the times.
  void add(Holdup holdup, Shares shares, std::span<const ThreadSight* const> culprits, const Moment& moment);
  /// The same with one place to blame.
  void add(Holdup holdup, Shares shares, SiteId place, Duration length);
  void take(Books& other);

  [[nodiscard]] bool empty() const { return holdups.empty(); }
  [[nodiscard]] Duration lost() const;

  std::vector<Holdup> holdups;
  std::vector<Sample> causes;
};

/// Lets holdups through only while they take some share of the time, and then also those that led up to that.
class Gate {
 public:
  /// It judges about so much of the latest time. A program's first moments count as half of that.
  explicit Gate(double least_share, Duration memory = 2s) : least_share_(least_share), memory_(memory) {}

  /// Call it for each moment, also with empty books.
  void pass(Books now, const Moment& moment, Books& through);
  [[nodiscard]] bool is_open() const { return is_open_; }

 private:
  double least_share_;
  Duration memory_;
  double lost_ = 0;
  double time_ = 0;
  bool is_open_ = false;
  Books held_;
  NodeTime held_since_{};
};

}  // namespace waitline
