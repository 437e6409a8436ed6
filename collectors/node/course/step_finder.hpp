// Finds a job's steps in the sequence of one rank's calls.
//
// The loop lies in the innermost function that all recurring calls have in common. Each line of that function is
// **visited** when a call below it follows one that is not, and some line is visited once in each step.
#pragma once

#include <functional>
#include <span>

#include "core/containers/flat_map.hpp"
#include "core/course.hpp"
#include "core/event.hpp"

namespace waitline {

class StepFinder {
 public:
  explicit StepFinder(std::function<SiteId(SiteId)> parent_of) : parent_of_(std::move(parent_of)) {}

  void pass(std::span<const Event> events);
  /// Where no loop is running now, those of the last one. There are none while it is too early to tell which loop the
  /// planned steps are those of.
  [[nodiscard]] std::vector<Steps::Mark> marks(std::uint64_t planned);

 private:
  using Index = std::uint32_t;
  static constexpr Index kRoot = 0;

  /// A node in the tree of call paths.
  struct Line {
    Index parent = kRoot;
    std::uint32_t depth = 0;
    Index busiest_child = kRoot;
    std::uint64_t visits = 0;
    JobTime last_visit{};
    Duration work_at_first{};  // the rank's time outside MPI until then
    Duration work_at_last{};
    Duration usual_turn{};     // of that time
    std::uint64_t stride = 1;  // every so many visits have a mark
    std::vector<Steps::Mark> marks;
    // How its visits lie among those of its busiest sibling.
    Index sibling = kRoot;
    std::uint64_t siblings_visits = 0;
    std::uint64_t between = 0;
    std::uint64_t times_fixed = 0;
    std::uint64_t times_varied = 0;

    [[nodiscard]] Duration span() const { return marks.empty() ? 0ns : last_visit - marks.front().at; }
    [[nodiscard]] bool comes_at_fixed_intervals() const { return times_fixed > 0 && times_fixed >= 4 * times_varied; }
  };

  Index line_of(SiteId site, std::uint32_t depth = 0);
  void visit(Index index, JobTime now);
  [[nodiscard]] bool recurs(const Line& line) const;
  [[nodiscard]] bool goes_on(const Line& line) const;
  /// Whether a loop around this one will have repeated often before this one has made the planned turns.
  [[nodiscard]] bool yields_to_outer_loop(Index step, std::uint64_t planned) const;
  /// The root if there is none.
  [[nodiscard]] Index choose_among(std::span<const Index> lines) const;
  [[nodiscard]] Index find_step() const;

  std::function<SiteId(SiteId)> parent_of_;
  std::vector<Line> lines_{1};
  FlatMap<Index> indices_;
  Index last_call_ = kRoot;
  JobTime last_exit_{};
  Duration work_{};
  Index step_ = kRoot;
};

}  // namespace waitline
