// Runs a program of work and MPI calls on a simulated machine, and feeds what probes and samplers would see to a
// cluster.
#pragma once

#include "tests/support/cluster.hpp"

namespace waitline::test {

/// The program is written for all ranks at once, in an order in which every send comes before its receive.
class SimulatedJob {
 public:
  /// One that is not `watched` only finds its length.
  SimulatedJob(std::uint32_t ranks, bool watched = true, Duration begin = 1000s);

  enum class Doing : std::uint8_t { kComputing, kSleeping, kQueueing };
  void work(std::uint32_t rank, const std::string& function, Duration time, Doing doing = Doing::kComputing);

  /// From now on the rank's core takes this many times as long for the yardstick. It does not change the work's time.
  void set_slowness(std::uint32_t rank, double slowness) { ranks_[rank].slowness = slowness; }

  // A line tells calls of one name apart.
  void collective(Role role, std::uint32_t line);
  /// It returns at once.
  void send(std::uint32_t from, std::uint32_t to, std::uint32_t line);
  void receive(std::uint32_t rank, std::uint32_t from, std::uint32_t line);
  /// The same two, but the send lasts until the receive has begun.
  void handshake(std::uint32_t from, std::uint32_t to, std::uint32_t line);
  /// A non-blocking send. Unless it `moves_by_itself`, its receive returns only once finish_send() has begun.
  void start_send(std::uint32_t from, std::uint32_t to, std::uint32_t line);
  /// It has the receive too.
  void finish_send(std::uint32_t from, std::uint32_t to, std::uint32_t line, bool moves_by_itself);
  /// Every rank posts receives, sends to its neighbours, and waits for all.
  void exchange(const std::vector<std::vector<std::uint32_t>>& neighbours, std::uint32_t line);
  /// Returns the job's length.
  Duration finalize();

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(ranks_.size()); }
  [[nodiscard]] Duration clock(std::uint32_t rank) const { return ranks_[rank].clock - begin_; }

  std::uint64_t message_bytes = 4096;

  struct Watching {
    std::uint32_t aggregators = 1;
    bool as_replay = false;  // in one window
    bool has_samples = true;
    std::function<void(Cluster&, Duration)> each_step;
    Spawn spawn;
  };
  [[nodiscard]] JobReport watch(const Watching& how) const;

 private:
  struct Spent {
    JobTime until{};
    Duration time{};
    Doing doing{};
    double slowness = 1;
  };

  struct Rank {
    JobTime clock{};
    Whereabouts whereabouts;
    Sequencer<JobTime> sequencer;
    std::vector<Event> events;
    std::vector<std::pair<JobTime, Sample>> samples;
    std::vector<Spent> spent;
    JobTime next_sample{};
    double slowness = 1;
    std::map<std::uint32_t, std::deque<JobTime>> inbox;  // by sender
  };

  class Call;
  class Feeder;

  SiteId site_of(const std::string& name, std::uint32_t line, SiteKind kind);

  bool watched_;
  JobTime begin_;
  std::deque<Rank> ranks_;
  std::uint32_t collectives_ = 0;
  std::map<std::pair<std::string, std::uint32_t>, SiteId> ids_;
  std::vector<Site> sites_;
};

}  // namespace waitline::test
