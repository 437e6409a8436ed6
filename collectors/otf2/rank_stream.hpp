// One archived rank as the same stream of events that its probe would have written.
#pragma once

#include "collectors/otf2/foresight.hpp"
#include "core/batch.hpp"
#include "core/sequencer.hpp"

namespace waitline::otf2 {

class RankStream {
 public:
  RankStream(const Archive& archive, CallTree& tree, Flaws& flaws, WorldRank rank);

  /// At least this many events, except in the last run, which alone has a status.
  Run read(std::size_t events);
  [[nodiscard]] std::uint64_t records_read() const;

 private:
  struct Request {
    Envelope envelope{};
    std::uint32_t number = 0;  // of a send, counted up; of a receive, its place with the sequencer
    JobTime posted{};
    std::uint64_t index = 0;  // of its start among the raw events
    bool sends = false;
  };
  struct Emit;

  void convert(const Event& raw_event, Emit& emit);
  void start(const Event& raw_event, Emit& emit);
  void complete(const Event& raw_event, Emit& emit);
  void give_up(const Request& request, Emit& emit);
  void use_foresight(Emit& emit);
  void account(const Event& event);
  void finish(Run& run);

  const Archive& archive_;
  Flaws& flaws_;
  WorldRank rank_;
  ThreadMerge calls_;
  Sequencer<JobTime> sequencer_;
  FlatMap<Request> requests_;
  FlatMap<std::uint32_t> collectives_;  // counts, by communicator
  std::optional<Foresight> foresight_;
  std::uint64_t raw_index_ = 0;
  std::uint64_t position_ = 0;
  std::uint32_t sends_ = 0;
  Event last_call_;
  RankStatus status_;
  bool initialised_ = false;
};

}  // namespace waitline::otf2
