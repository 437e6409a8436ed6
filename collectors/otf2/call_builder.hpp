// Folds one location's records into calls. Its events are raw: a message's `sum` holds the archive's request id, and
// a cancellation is kSendCancelled whatever it cancels. RankStream finishes them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "collectors/otf2/call_tree.hpp"
#include "collectors/otf2/passed_over.hpp"
#include "core/event.hpp"

namespace waitline::otf2 {

/// What was untidy in the records that were read.
struct Flaws {
  std::uint64_t unbalanced_regions = 0;
  std::uint64_t unplaced_records = 0;  // their communicator, or their peer in it, is not defined
  std::uint64_t unfinished_receives = 0;
  std::array<std::uint64_t, kPassedOverNames.size()> passed_over{};

  Flaws& operator+=(const Flaws& other) {
    unbalanced_regions += other.unbalanced_regions;
    unplaced_records += other.unplaced_records;
    unfinished_receives += other.unfinished_receives;
    for (std::size_t kind = 0; kind < passed_over.size(); ++kind) passed_over[kind] += other.passed_over[kind];
    return *this;
  }
};

/// The `mark` of a raw receive, unless an extra says when it was posted.
inline constexpr JobTime kNotGiven = JobTime::max();

class CallBuilder {
 public:
  CallBuilder(const Archive& archive, CallTree& tree, Flaws& flaws, WorldRank rank, std::uint8_t thread);

  void begin_program(std::uint32_t name);
  void enter(JobTime time, std::uint32_t region);
  void leave(JobTime time, std::uint32_t region);
  /// With unwinding, a record names its whole stack, and only some functions have records of their own.
  void enter_context(JobTime time, std::uint32_t context);
  void leave_context(JobTime time, std::uint32_t context);
  void sample_context(JobTime time, std::uint32_t context);
  void message(JobTime time, EventKind kind, std::uint32_t comm, std::uint32_t peer, std::uint32_t tag,
               std::uint64_t bytes, std::optional<std::uint64_t> request);
  void request(JobTime time, EventKind kind, std::uint64_t request);
  void begin_collective(JobTime time) { collective_begin_ = time; }
  void end_collective(JobTime time, Role role, std::uint32_t comm, std::uint32_t root, std::uint8_t flags);
  /// `comm` is the one that its completion will name, if it has one.
  void start_collective(JobTime time, std::uint64_t request, std::optional<std::uint32_t> comm);
  void complete_collective(JobTime time, std::uint64_t request);
  void switch_recording(bool on) {
    is_switched_off_ = !on;
    pass_over(PassedOver::kSwitch);
  }
  [[nodiscard]] bool is_switched_off() const { return is_switched_off_; }
  void pass_over(PassedOver kind) { ++flaws_.passed_over.at(raw(kind)); }
  void parameter(JobTime time, std::uint32_t id, std::uint64_t value);
  void end_of_records();

  /// The events of calls that have returned, and were not consumed.
  [[nodiscard]] std::span<const Event> ready() const {
    return std::span(events_).subspan(consumed_, closed_ - consumed_);
  }
  void consume(std::size_t count) { consumed_ += count; }
  /// Frees the room of consumed events.
  void compact();

  [[nodiscard]] std::optional<JobTime> first_time() const { return first_time_; }
  [[nodiscard]] JobTime last_time() const { return last_time_; }

 private:
  struct Frame {
    CallTree::Node node;
    JobTime entered{};
    bool was_unwound = false;  // then no record leaves it
  };

  /// A communicator as this rank sees it.
  struct CommView {
    const std::vector<WorldRank>* peers = nullptr;  // null if the rank is in no such communicator
    CommRank member{};
    bool inter = false;
    bool names_world_ranks = false;
  };

  struct Started {
    JobTime time{};
    std::uint32_t comm = 0;
    std::uint64_t id = 0;
  };

  void choose_awaited_collective();
  const CommView& view_of(std::uint32_t comm);
  Event& append(EventKind kind);
  Event& append_collective(JobTime begin, JobTime end);
  void close_call(JobTime exit);
  void close_if_outside(JobTime time);
  void pop(JobTime time);
  void follow_stack(JobTime time, std::uint32_t context);
  void note_region(JobTime time, std::uint8_t flags);

  const Archive& archive_;
  CallTree& tree_;
  Flaws& flaws_;
  WorldRank rank_;
  std::uint8_t thread_;
  SiteId outside_ = kNoSite;  // the site of the time in no region
  std::vector<WorldRank> self_;
  FlatMap<CommView> comms_;
  std::vector<Frame> stack_{1};
  std::vector<std::uint32_t> unwound_;  // regions, the innermost first
  std::vector<Event> events_;
  std::size_t consumed_ = 0;
  std::size_t closed_ = 0;
  JobTime call_entered_{};
  std::optional<JobTime> collective_begin_;
  FlatMap<Started> started_;            // by request
  FlatMap<std::uint64_t> starts_;       // by communicator
  bool completes_collectives_ = false;  // in the open call
  bool is_switched_off_ = false;
  std::uint64_t extra_channel_ = 0;
  JobTime extra_began_ = kNotGiven;
  std::optional<JobTime> first_time_;
  JobTime last_time_{};
};

}  // namespace waitline::otf2
