// Tells when a rank does nothing but poll in vain. It then waits, although it keeps returning from its calls.
#pragma once

#include <span>

#include "core/batch.hpp"

namespace waitline {

class PollSpell {
 public:
  /// The run has its status and samples.
  void follow(const Run& run);
  /// The main thread is in a poll or has come from one, which may have no record yet.
  void note_poll(SiteId site, JobTime entered, JobTime left, std::span<const Need> needs = {});
  void end() { polls_.reset(); }

  /// Nothing unless the spell is long, and goes on.
  [[nodiscard]] std::optional<Activity> activity() const;

 private:
  struct Polls {
    SiteId site{};
    JobTime first{};
    JobTime last{};
    std::vector<Need> needs;
    Duration work_beyond_loop{};
    Duration telling{};  // in which it ran or slept
    Duration asleep{};
  };

  std::optional<Polls> polls_;
  RankStatus before_;
};

}  // namespace waitline
