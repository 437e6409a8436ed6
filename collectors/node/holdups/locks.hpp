// Threads queue for a lock or for the GIL. Their time goes to the code that holds it.
#pragma once

#include <set>

#include "collectors/node/holdups/books.hpp"
#include "collectors/node/holdups/roles.hpp"

namespace waitline {

class Locks {
 public:
  void judge(const Moment& moment, std::span<const Part> parts, Books& books);
  [[nodiscard]] bool hold_up() const { return gate_.is_open(); }

 private:
  using Line = std::pair<std::uint64_t, std::uint32_t>;  // a function, and a line of it

  void learn_lines(const Sights& waiters, const Sights& working);
  [[nodiscard]] std::uint32_t lines_past_lock(const ThreadSight& thread) const;
  [[nodiscard]] Sights holders_among(const Sights& working, const Sights& waiters) const;
  void add_moment(const Moment& moment, std::span<const Part> parts, Sights waiters);

  /// Locks are brief and many, so a few threads wait for one at any time.
  static constexpr double kLeastShare = 0.1;

  std::set<Line> lock_lines_;
  /// How often a thread was seen at a line, and how often a second one was there too.
  struct Visits {
    std::uint32_t all = 0;
    std::uint32_t shared = 0;
  };
  std::map<Line, Visits> visits_;
  pid_t last_taker_ = 0;
  NodeTime last_taken_{};
  Books unproven_;  // since a waiter last got its lock
  Gate gate_{kLeastShare};
};

/// Returns whether threads wait for the GIL while a core is free.
bool judge_gil(const Moment& moment, Books& books);

}  // namespace waitline
