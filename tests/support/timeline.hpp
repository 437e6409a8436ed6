// Writes down a job call by call. The sequencer turns it into the events that probes would write.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/batch.hpp"
#include "core/sequencer.hpp"

namespace waitline::test {

struct To {
  std::uint32_t rank = 0;
  std::int32_t tag = 0;
  std::uint32_t comm = 1;
  std::uint64_t bytes = 8;
};

struct From {
  std::uint32_t rank = 0;
  std::int32_t tag = 0;
  std::uint32_t comm = 1;
  bool any_source = false;  // as posted; the fields above say what it gets
  bool any_tag = false;
};

struct Group {
  std::uint64_t comm = 7;
  std::vector<std::uint32_t> members;  // empty for all ranks
  std::uint32_t root = 0;              // among the members
  std::uint8_t moves = kSendsBytes | kReceivesBytes;
};

struct Span {
  Duration enter{};
  Duration exit{};
};

/// The truth about one send, receive or probe, for a reference analysis to work from.
struct Operation {
  bool sends = false;
  bool peeks = false;
  bool cancelled = false;
  Envelope envelope{};
  std::uint64_t bytes = 0;
  Duration started{};
  std::uint32_t number = 0;
};

struct Call {
  Span span;
  Role role = Role::kTimed;
  SiteId site{};
  std::vector<std::size_t> completes;  // operations
};

inline Site region_site(const std::string& name) { return Site::make(kNoSite, name, "", 0, SiteKind::kRegion); }

class RankTimeline {
 public:
  using Request = std::size_t;

  RankTimeline(std::uint32_t rank, std::uint32_t ranks) : rank_(rank), ranks_(ranks) {}

  void send(To to, Duration enter, Duration exit, Role role = Role::kWaitingSend);
  void recv(From from, Duration enter, Duration exit);
  void probe(From from, Duration enter, Duration exit);
  void sendrecv(To to, From from, Duration enter, Duration exit);
  Request isend(To to, Duration enter);
  Request irecv(From from, Duration enter);
  void wait(const std::vector<Request>& requests, Duration enter, Duration exit, Role role = Role::kWaitAll);
  void cancel(Request request, Duration enter);
  /// From now on, the rank's time outside MPI is in the region of this name.
  void region(const std::string& name, Duration time);
  void collective(Role role, Duration enter, Duration exit, Group group = {});

  std::vector<Event> events;
  std::vector<Operation> operations;  // in the order in which they were started or posted
  std::vector<Call> calls;

  Event& operator()(EventKind kind);

 private:
  void begin(Duration enter, Duration exit, Role role);
  void end();
  Request add(const To& to, Duration enter);
  Request add(const From& from, Duration enter);
  void receive_now(const From& from, std::uint8_t flags);

  std::uint32_t rank_;
  std::uint32_t ranks_;
  Sequencer<JobTime> sequencer_;
  FlatMap<std::uint32_t> collectives_;
};

class Timeline {
 public:
  explicit Timeline(std::uint32_t ranks) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) ranks_.emplace_back(rank, ranks);
  }

  RankTimeline& rank(std::uint32_t rank) { return ranks_.at(rank); }
  [[nodiscard]] const RankTimeline& rank(std::uint32_t rank) const { return ranks_.at(rank); }
  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(ranks_.size()); }

 private:
  std::deque<RankTimeline> ranks_;
};

}  // namespace waitline::test
