// Plays an excerpt's dependencies forwards again with some steps shortened, as Dimemas does for a trace. A call returns
// as long after the last thing that it needs as it did. Times are nanoseconds.
#pragma once

#include <span>
#include <vector>

#include "agg/savings/excerpts.hpp"

namespace waitline {

class Playback {
 public:
  struct Step : ExcerptStep {
    JobTime ready{};              // when all that it needs was there
    WorldRank awaited = kNoRank;  // the rank that came last, if it waited

    [[nodiscard]] JobTime began() const { return enter - Duration{static_cast<std::int64_t>(outside)}; }
    [[nodiscard]] double in_call() const { return nanoseconds(exit - ready); }
  };

  /// Takes the steps that ended before this time.
  Playback(const Excerpt& excerpt, JobTime until, std::uint32_t ranks);
  /// The same, but it frees each part of the excerpt as soon as it has taken it.
  Playback(Excerpt&& excerpt, JobTime until, std::uint32_t ranks);

  [[nodiscard]] std::uint32_t ranks() const { return static_cast<std::uint32_t>(first_step_.size() - 1); }
  /// Whether some rank made more calls in the period than the excerpt has.
  [[nodiscard]] bool is_cut() const { return is_cut_; }
  /// Rank by rank, each in order.
  [[nodiscard]] std::span<const Step> steps() const { return steps_; }
  [[nodiscard]] std::span<const Step> steps_of(std::uint32_t rank) const {
    return steps().subspan(first_step_[rank], first_step_[rank + 1] - first_step_[rank]);
  }
  [[nodiscard]] double waiting_of(std::uint32_t rank, JobTime from = JobTime::min(), JobTime to = JobTime::max()) const;
  /// Whether it is a collective in which it needs another rank.
  [[nodiscard]] bool is_meeting(const Step& step) const;

  /// By how much a step is shortened.
  struct Cut {
    float before = 0;
    float call = 0;
  };
  /// By rank, how much sooner it ends. The messages of the ranks in the sorted list move while those compute.
  [[nodiscard]] std::vector<double> play(std::span<const Cut> cuts,
                                         std::span<const WorldRank> making_progress = {}) const;

  /// The ranks that depend on these, while none of these depends on them.
  [[nodiscard]] std::vector<std::uint32_t> followers_of(std::span<const WorldRank> leaders) const;

 private:
  static constexpr std::uint32_t kNone = 0xffffffff;

  /// The entry of a call. Its step may lie outside the excerpt.
  struct Entry {
    JobTime time{};
    std::uint32_t rank = 0;
    std::uint32_t step = kNone;  // the last that was entered by then
  };

  struct Need {
    std::uint32_t step : 31;
    bool is_for_progress : 1;
    std::uint32_t operation;
    Entry sender;
  };

  struct Operation {
    std::vector<Entry> entries;
    JobTime complete = JobTime::min();
    WorldRank last = kNoRank;
  };

  [[nodiscard]] Entry entry_of(std::uint32_t rank, JobTime time) const;
  void take_steps(const Excerpt& excerpt, JobTime until);
  void order_by_exit();
  void link_dependencies(const Excerpt& excerpt, JobTime until);

  bool is_cut_;
  std::vector<Step> steps_;
  std::vector<std::uint32_t> first_step_;  // by rank, and one more
  std::vector<Need> needs_;
  std::vector<std::uint32_t> first_need_;  // by step, and one more
  std::vector<Operation> operations_;
  std::vector<std::uint32_t> by_exit_;
};

}  // namespace waitline
