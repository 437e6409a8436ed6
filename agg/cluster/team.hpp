// The aggregators that step together, as one of them sees it.
#pragma once

#include "agg/cluster/mail.hpp"

namespace waitline {

class Team {
 public:
  virtual ~Team() = default;
  [[nodiscard]] virtual Seat seat() const = 0;
  /// Sends one Mail to each member, and returns when one has come from each.
  virtual Post exchange(Post out) = 0;
};

/// Every member gives some bytes, and gets those of all.
inline std::vector<std::string> share(Team& team, const std::string& bytes) {
  Post out(team.seat().count);
  for (Mail& mail : out) mail.aside = bytes;
  std::vector<std::string> all;
  for (Mail& mail : team.exchange(std::move(out))) all.push_back(std::move(mail.aside));
  return all;
}

/// Every member says what went wrong, or nothing, and all learn of the first.
inline std::string first_failure(Team& team, const std::string& own) {
  for (const std::string& failure : share(team, own)) {
    if (!failure.empty()) return failure;
  }
  return "";
}

/// A single aggregator needs no MPI, and must not initialise it: inside a job step it would join the user's job.
class SoloTeam final : public Team {
 public:
  [[nodiscard]] Seat seat() const override { return {}; }
  Post exchange(Post out) override { return out; }
};

}  // namespace waitline
