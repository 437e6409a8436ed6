#include "tests/support/simulated_job.hpp"

namespace waitline::test {
namespace {

constexpr Duration kCallTime = 1us;
constexpr Duration kLatency = 5us;
constexpr Duration kYardstick = 4us;

Envelope envelope(std::uint32_t peer) { return {1, 0, WorldRank{peer}}; }

}  // namespace

/// One call, from the rank's clock until `ready` and a little longer.
class SimulatedJob::Call {
 public:
  Call(Rank& rank, SiteId site, Role role, JobTime ready = {})
      : rank_(rank), event_{rank.clock, std::max(rank.clock, ready) + kCallTime, site, EventKind::kCall, role} {}

  Event& operator()(EventKind kind) {
    rank_.events.push_back(event_);
    rank_.events.back().kind = kind;
    return rank_.events.back();
  }

  /// `record(call)` makes its events.
  template <class Record>
  void make(bool watched, Record record) {
    rank_.clock = event_.exit;
    if (!watched) return;
    record(*this);
    rank_.events.back().flags |= kLastOfCall;
    rank_.whereabouts.pass(event_);
  }

 private:
  Rank& rank_;
  Event event_;
};

SimulatedJob::SimulatedJob(std::uint32_t ranks, bool watched, Duration begin)
    : watched_(watched), begin_(begin), ranks_(ranks) {
  sites_.push_back(Site::make(kNoSite, "main", "", 0, SiteKind::kFunction));
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    ranks_[rank].clock = begin_;
    ranks_[rank].next_sample = begin_ + Duration{mix(rank) % 10'000'000};
  }
  collective(Role::kInit, 0);
}

SiteId SimulatedJob::site_of(const std::string& name, std::uint32_t line, SiteKind kind) {
  const auto [known, is_new] = ids_.try_emplace({name, line});
  if (!is_new) return known->second;
  sites_.push_back(Site::make(sites_.front().id, name, "app.c", line, kind));
  if (kind == SiteKind::kFunction) sites_.push_back(Site::make(sites_.back().id, "", "app.c", 1, SiteKind::kLine));
  return known->second = sites_.back().id;
}

void SimulatedJob::work(std::uint32_t rank, const std::string& function, Duration time, Doing doing) {
  Rank& own = ranks_[rank];
  own.clock += time;
  if (!watched_) return;
  own.spent.push_back({own.clock, time, doing, own.slowness});
  // Large jobs get fewer samples than a collector takes, so that they are quick to simulate.
  const Duration period = 10'007us * std::clamp(size() / 256, 1U, 20U);
  for (; own.next_sample < own.clock; own.next_sample += period) {
    if (own.next_sample < own.clock - time || doing == Doing::kQueueing) continue;
    own.samples.emplace_back(
        own.next_sample,
        Sample{own.whereabouts.origin(), site_of(function, 0, SiteKind::kFunction), period, doing == Doing::kSleeping});
  }
}

void SimulatedJob::collective(Role role, std::uint32_t line) {
  const std::map<Role, const char*> names{{Role::kInit, "MPI_Init"},       {Role::kFinalize, "MPI_Finalize"},
                                          {Role::kBarrier, "MPI_Barrier"}, {Role::kAllToAll, "MPI_Allreduce"},
                                          {Role::kOneToAll, "MPI_Bcast"},  {Role::kAllToOne, "MPI_Reduce"}};
  const SiteId site = site_of(names.at(role), line, SiteKind::kMpiCall);
  const JobTime root = ranks_[0].clock;
  const JobTime last = std::ranges::max_element(ranks_, {}, &Rank::clock)->clock;
  for (std::uint32_t rank = 0; rank < size(); ++rank) {
    const bool sends = role != Role::kOneToAll || rank == 0;
    const bool receives = role == Role::kOneToAll ? rank != 0 : role != Role::kAllToOne || rank == 0;
    const JobTime ready = !receives ? JobTime{} : (role == Role::kOneToAll ? root : last) + kLatency;
    Call(ranks_[rank], site, role, ready).make(watched_, [&](Call& call) {
      Event& event = call(EventKind::kCollective);
      event.flags = (sends ? kSendsBytes : 0) | (receives ? kReceivesBytes : 0);
      event.collective = {{}, kWorldComm, collectives_, size(), CommRank{rank}, CommRank{0}};
    });
  }
  ++collectives_;
}

void SimulatedJob::send(std::uint32_t from, std::uint32_t to, std::uint32_t line) {
  Rank& own = ranks_[from];
  const JobTime entered = ranks_[to].inbox[from].emplace_back(own.clock);
  Call(own, site_of("MPI_Send", line, SiteKind::kMpiCall), Role::kWaitingSend).make(watched_, [&](Call& call) {
    own.sequencer.send(call, envelope(to), message_bytes, entered);
  });
}

void SimulatedJob::receive(std::uint32_t rank, std::uint32_t from, std::uint32_t line) {
  Rank& own = ranks_[rank];
  const JobTime entered = own.clock;
  const JobTime sent = own.inbox[from].at(0);
  own.inbox[from].pop_front();
  Call(own, site_of("MPI_Recv", line, SiteKind::kMpiCall), Role::kWaitingReceive, sent + kLatency)
      .make(watched_, [&](Call& call) { own.sequencer.receive(call, envelope(from), message_bytes, entered); });
}

void SimulatedJob::handshake(std::uint32_t from, std::uint32_t to, std::uint32_t line) {
  Rank& own = ranks_[from];
  const JobTime entered = ranks_[to].inbox[from].emplace_back(own.clock);
  Call(own, site_of("MPI_Ssend", line, SiteKind::kMpiCall), Role::kWaitingSend, ranks_[to].clock + kLatency)
      .make(watched_, [&](Call& call) { own.sequencer.send(call, envelope(to), message_bytes, entered); });
  receive(to, from, line);
}

void SimulatedJob::start_send(std::uint32_t from, std::uint32_t to, std::uint32_t line) {
  Rank& own = ranks_[from];
  const JobTime entered = ranks_[to].inbox[from].emplace_back(own.clock);
  Call(own, site_of("MPI_Isend", line, SiteKind::kMpiCall), Role::kTimed).make(watched_, [&](Call& call) {
    own.sequencer.send(call, envelope(to), message_bytes, entered, 1, kNonblocking);
  });
}

void SimulatedJob::finish_send(std::uint32_t from, std::uint32_t to, std::uint32_t line, bool moves_by_itself) {
  Rank& own = ranks_[from];
  if (!moves_by_itself) ranks_[to].inbox[from].at(0) = own.clock;
  Call(own, site_of("MPI_Wait", line, SiteKind::kMpiCall), Role::kWaitAll,
       std::max(own.clock, ranks_[to].clock) + kLatency)
      .make(watched_, [&](Call& call) { call(EventKind::kSendDone).message.request = 1; });
  receive(to, from, line);
}

void SimulatedJob::exchange(const std::vector<std::vector<std::uint32_t>>& neighbours, std::uint32_t line) {
  const SiteId isend = site_of("MPI_Isend", line, SiteKind::kMpiCall);
  const SiteId waitall = site_of("MPI_Waitall", line, SiteKind::kMpiCall);
  std::vector<JobTime> complete(size());
  std::vector<JobTime> posted;
  for (std::uint32_t rank = 0; rank < size(); ++rank) {
    Rank& own = ranks_[rank];
    posted.push_back(own.clock);
    for (std::uint32_t request = 0; const std::uint32_t peer : neighbours[rank]) {
      const JobTime entered = own.clock;
      complete[peer] = std::max(complete[peer], entered + kLatency);
      Call(own, isend, Role::kTimed).make(watched_, [&](Call& call) {
        own.sequencer.send(call, envelope(peer), message_bytes, entered, ++request, kNonblocking);
      });
    }
  }
  for (std::uint32_t rank = 0; rank < size(); ++rank) {
    Call(ranks_[rank], waitall, Role::kWaitAll, complete[rank]).make(watched_, [&](Call& call) {
      for (std::uint32_t request = 0; const std::uint32_t peer : neighbours[rank]) {
        ranks_[rank].sequencer.receive(call, envelope(peer), message_bytes, posted[rank]);
        call(EventKind::kSendDone).message.request = ++request;
      }
    });
  }
}

Duration SimulatedJob::finalize() {
  collective(Role::kFinalize, 0);
  return clock(0);
}

/// One rank's collector.
class SimulatedJob::Feeder {
 public:
  Feeder(const Rank& rank, WorldRank id, JobTime begin)
      : rank_(rank), id_(id), status_{.began = begin, .from = rank.events.front().exit} {}

  Run until(JobTime now, bool has_samples) {
    Run run{id_, next_event_};
    for (; next_event_ < rank_.events.size() && rank_.events[next_event_].exit <= now; ++next_event_)
      run.events.push_back(rank_.events[next_event_]);
    for (; next_sample_ < rank_.samples.size() && rank_.samples[next_sample_].first <= now; ++next_sample_) {
      if (has_samples) run.samples.push_back(rank_.samples[next_sample_].second);
    }
    for (; next_spent_ < rank_.spent.size(); ++next_spent_) {
      const auto [end, time, doing, slowness] = rank_.spent[next_spent_];
      slowness_ = slowness;
      const Duration part = std::max(std::min(end, now) - std::max(end - time, status_.observed), 0ns);
      outside_ += part;
      status_.blocked += doing == Doing::kSleeping ? part : 0ns;
      status_.queued += doing == Doing::kQueueing ? part : 0ns;
      if (end > now) break;
    }
    // One timing is off by up to a tenth.
    const double error = static_cast<double>(combine(mix(raw(id_)), ++status_.yardstick_count) % 201) / 1000 - 0.1;
    status_.yardsticks += from_seconds(seconds(kYardstick) * slowness_ * (1 + error));
    status_.observed = now;
    status_.finalized = rank_.events.back().enter <= now;
    status_.ended = next_event_ == rank_.events.size();
    status_.until = std::clamp(now, status_.from, rank_.events.back().enter);
    status_.in_mpi = status_.span() - outside_;
    run.status = status_;
    return run;
  }

 private:
  const Rank& rank_;
  WorldRank id_;
  RankStatus status_;
  Duration outside_{};
  double slowness_ = 1;
  std::size_t next_event_ = 0;
  std::size_t next_sample_ = 0;
  std::size_t next_spent_ = 0;
};

JobReport SimulatedJob::watch(const Watching& how) const {
  Cluster cluster(
      {.aggregators = how.aggregators, .window_bytes = 1U << 30U, .is_archive = how.as_replay, .spawn = how.spawn});
  cluster.now = begin_ - 100ms;
  cluster.open(size());
  Chunk sites{.sites = sites_};
  cluster.aggregators.front().shard(kJob)->read(sites);
  std::vector<Feeder> feeders;
  for (std::uint32_t rank = 0; rank < size(); ++rank) feeders.emplace_back(ranks_[rank], WorldRank{rank}, begin_);
  for (const JobTime end = ranks_[0].clock; cluster.now <= end + 100ms;) {
    for (Feeder& feeder : feeders) cluster.read(feeder.until(cluster.now + 100ms, how.has_samples));
    if (how.as_replay) cluster.coordinator.note_read(kJob, cluster.now);
    cluster.step();
    if (how.each_step) how.each_step(cluster, cluster.now - begin_);
  }
  return cluster.finish();
}

}  // namespace waitline::test
