// The aggregators that step together, as one of them sees it.
#pragma once

#include "agg/mail.hpp"

namespace waitline {

class Team {
 public:
  virtual ~Team() = default;
  [[nodiscard]] virtual Seat seat() const = 0;
  /// Sends one Mail to each member, and returns when one has come from each.
  virtual Post exchange(Post out) = 0;
};

/// A single aggregator needs no MPI, and must not initialise it: inside a job step it would join the user's job.
class SoloTeam final : public Team {
 public:
  [[nodiscard]] Seat seat() const override { return {}; }
  Post exchange(Post out) override { return out; }
};

}  // namespace waitline
