// Plays a synthetic job with planted waits to real aggregators, as the collectors of several nodes would.
// It prints a line of JSON as each phase begins, and one with the right totals at the end.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <deque>
#include <future>

#include "agg/partition/planner.hpp"
#include "core/sequencer.hpp"
#include "os/system.hpp"
#include "tests/bench/patterns.hpp"
#include "wire/link/uplink.hpp"

namespace waitline::test {
namespace {

struct Settings {
  std::string aggregator = "127.0.0.1:10478";
  std::string id = "synthetic";
  std::uint32_t ranks = 64;
  std::uint32_t nodes = 2;
  std::uint32_t parts = 0;
  std::uint32_t jobs = 1;
  double steps_per_second = 10;
  double late = 0;
  bool shuffled = false;
  std::vector<std::string> phases;
};

/// What METIS makes of the exact pattern, with no history.
double fresh_cross_share(const Step& step, std::uint32_t parts) {
  Ledger ledger;
  const auto ranks = static_cast<std::uint32_t>(step.sends_to.size());
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    for (const WorldRank to : step.sends_to[rank]) ledger.edges.push_back({WorldRank{rank}, to, {1, 0}});
    ledger.loads.push_back({WorldRank{rank}, step.sends_to[rank].size() + step.receives_from[rank].size()});
  }
  InteractionSample sample;
  sample.add(ledger);
  InteractionGraph graph(ranks);
  graph.blend(sample, 0);
  return sample.cost(propose_owners(graph, parts, block_owners(ranks, parts)), parts).cross_share;
}

/// Each step it posts its receives, starts its sends, and waits for all. Every tenth step it joins an all-reduce.
class SyntheticRank {
 public:
  SyntheticRank(WorldRank rank, std::uint32_t ranks) : run_{rank}, ranks_(ranks) {}

  static Site site(const char* call) { return Site::make(kNoSite, call, "synthetic.c", 1, SiteKind::kMpiCall); }

  /// Returns the time that it waits for senders.
  Duration play(const Step& step, std::uint64_t number, JobTime begin, Duration length, Duration late) {
    static const std::array kSites{site("MPI_Irecv").id, site("MPI_Isend").id, site("MPI_Waitall").id,
                                   site("MPI_Allreduce").id};
    const std::uint32_t own = raw(run_.rank);
    const JobTime start = begin + step.lateness[own];
    Duration wait{};
    places_.clear();
    call_ = {.enter = start, .exit = start, .site = kSites[0], .flags = kLastOfCall};
    for (const WorldRank from : step.receives_from[own]) {
      places_.push_back(sequencer_.post({1, 0, from}));
      (*this)(EventKind::kPost).message = {start, 0, 0, {1, 0, from}, places_.back()};
      wait = std::max(wait, step.lateness[raw(from)] - step.lateness[own]);
    }
    call_.site = kSites[1];
    const std::uint32_t first_send = sends_;
    for (const WorldRank to : step.sends_to[own])
      sequencer_.send(*this, {1, 0, to}, 1024, start, sends_++, kNonblocking | kLastOfCall);
    call_ = {.enter = start, .exit = begin + 110us, .site = kSites[2], .role = Role::kWaitAll};
    for (std::size_t index = 0; index < places_.size(); ++index) {
      sequencer_.complete(*this, places_[index], {1, 0, step.receives_from[own][index]}, 1024, start);
    }
    for (std::uint32_t send = first_send; send != sends_; ++send) (*this)(EventKind::kSendDone).message.request = send;
    if (!run_.events.empty()) run_.events.back().flags |= kLastOfCall;
    in_mpi_ += call_.exit - start;
    if (number % 10 == 9 || late > 0ns) {
      call_ = {begin + 120us + (own == 1 ? late : 0ns),   begin + 130us + late, kSites[3], {}, Role::kAllToAll,
               kLastOfCall | kSendsBytes | kReceivesBytes};
      (*this)(EventKind::kCollective).collective = {{}, 9, collectives_++, ranks_, CommRank{own}, {}};
      in_mpi_ += call_.exit - call_.enter;
    }
    if (number == 0) first_ = begin;
    last_ = begin + length;
    return wait;
  }

  Run take(bool ended) {
    run_.status = RankStatus{last_, first_, first_, last_, in_mpi_, 0, ended, ended};
    const std::size_t count = run_.events.size();
    Run run = std::exchange(run_, {run_.rank, run_.first_position + count});
    run_.events.reserve(count);
    return run;
  }

  Event& operator()(EventKind kind) {
    call_.kind = kind;
    return run_.events.emplace_back(call_);
  }

 private:
  Run run_;
  std::uint32_t ranks_;
  Sequencer<JobTime> sequencer_;
  Event call_;
  std::vector<Slot> places_;
  std::uint32_t sends_ = 0;
  std::uint32_t collectives_ = 0;
  JobTime first_{};
  JobTime last_{};
  Duration in_mpi_{};
};

class Generator {
 public:
  explicit Generator(const Settings& settings) : settings_(settings), layout_(settings.ranks, settings.shuffled) {
    const JobInfo job{JobKey{random_id()}, settings.id, "load_generator", "", settings.ranks};
    for (std::uint32_t node = 0; node < settings.nodes; ++node) {
      feeds_.push_back(
          &uplinks_.emplace_back(network_, "tcp://" + settings.aggregator, "node" + std::to_string(node)).open(job));
    }
    for (std::uint32_t rank = 0; rank < settings.ranks; ++rank) {
      ranks_.emplace_back(WorldRank{rank}, settings.ranks);
      feeds_[node_of(rank)]->add_rank(WorldRank{rank});
    }
    for (const char* call : {"MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce"})
      feeds_[0]->add({.sites = {SyntheticRank::site(call)}});
    pump_until([&] { return uplinks_.front().clock().ready() && feeds_[0]->outbox().empty(); });
  }

  void play() {
    const Duration length = from_seconds(1 / settings_.steps_per_second);
    std::vector<std::pair<std::string, double>> phases;
    std::vector<double> fresh;
    for (const std::string& phase : settings_.phases) {
      phases.emplace_back(phase.substr(0, phase.find(':')), std::stod(phase.substr(phase.find(':') + 1)));
      fresh.push_back(settings_.parts > 1 ? fresh_cross_share(layout_.step(phases.back().first, 0), settings_.parts)
                                          : 0);
    }
    const NodeTime began = node_now();
    const JobTime origin = uplinks_.front().clock().to_job_time(began);
    NodeTime next_flush = began;
    std::int64_t number = 0;
    for (std::size_t index = 0; index < phases.size(); ++index) {
      const auto& [pattern, duration] = phases[index];
      Step step = layout_.step(pattern, 0);
      std::printf("{\"pattern\": \"%s\", \"fresh_cross_share\": %f}\n", pattern.c_str(), fresh[index]);
      std::fflush(stdout);
      for (const std::int64_t end = number + std::llround(duration * settings_.steps_per_second); number < end;
           ++number) {
        if (pattern == "all-to-all") step = layout_.step(pattern, number);
        for (SyntheticRank& rank : ranks_)
          late_sender_ +=
              rank.play(step, number, origin + number * length, length, from_seconds(settings_.late * seconds(length)));
        for (const auto& targets : step.sends_to) messages_ += targets.size();
        const NodeTime due = began + (number + 1) * length;
        if (due < next_flush) continue;
        pump_until([&] {
          return node_now() >= due && std::ranges::all_of(feeds_, [](Feed* feed) { return feed->outbox().has_room(); });
        });
        flush(false);
        next_flush = due + 80ms;
      }
    }
    flush(true);
    pump_until([&] { return std::ranges::all_of(feeds_, &Feed::dismissed); });
    std::printf("{\"messages\": %zu, \"late_sender\": %.9f, \"seconds_behind\": %.3f}\n", messages_,
                seconds(late_sender_), seconds(node_now() - began - number * length));
  }

 private:
  [[nodiscard]] std::size_t node_of(std::uint64_t rank) const { return rank * settings_.nodes / settings_.ranks; }

  /// In chunks of the size that a collector makes.
  void flush(bool ended) {
    Chunk chunk;
    std::size_t events = 0;
    for (std::uint32_t rank = 0; rank < settings_.ranks; ++rank) {
      events += chunk.runs.emplace_back(ranks_[rank].take(ended)).events.size();
      if (events < 4096 && node_of(rank + 1) == node_of(rank)) continue;
      feeds_[node_of(rank)]->add(std::exchange(chunk, {}));
      events = 0;
    }
    for (Feed* feed : feeds_) feed->set_complete(ended);
  }

  template <class Condition>
  void pump_until(Condition done) {
    for (const NodeTime end = node_now() + 2min;; uplinks_.front().wait({}, 5ms)) {
      for (Uplink& uplink : uplinks_) uplink.pump();
      if (done()) return;
      if (node_now() > end) throw std::runtime_error("the aggregators take nothing");
    }
  }

  const Settings& settings_;
  Layout layout_;
  Network network_;
  std::deque<Uplink> uplinks_;
  std::vector<Feed*> feeds_;
  std::deque<SyntheticRank> ranks_;
  std::size_t messages_ = 0;
  Duration late_sender_{};
};

void play_jobs(const Settings& settings) {
  constexpr std::uint32_t kAtOnce = 32;
  for (std::uint32_t first = 0; first < settings.jobs; first += kAtOnce) {
    std::vector<std::future<void>> playing;
    for (std::uint32_t job = first; job < std::min(first + kAtOnce, settings.jobs); ++job) {
      Settings own = settings;
      if (settings.jobs > 1) own.id += std::to_string(job);
      playing.push_back(std::async(std::launch::async, [own] { Generator(own).play(); }));
    }
    for (auto& job : playing) job.get();
  }
}

}  // namespace
}  // namespace waitline::test

int main(int argc, char** argv) try {
  waitline::test::Settings settings;
  CLI::App app("Plays a synthetic job to Waitline's aggregators.");
  app.add_option("phases", settings.phases, "PATTERN:SECONDS, with stencil, wavefront, master or all-to-all")
      ->required();
  app.add_option("--aggregator", settings.aggregator, "HOST:PORT of aggregator 0");
  app.add_option("--id", settings.id, "The job's id");
  app.add_option("--ranks", settings.ranks)->check(CLI::PositiveNumber);
  app.add_option("--nodes", settings.nodes, "How many collectors to play")->check(CLI::PositiveNumber);
  app.add_option("--rate", settings.steps_per_second, "Steps a second")->check(CLI::Range(0.01, 5000.0));
  app.add_option("--parts", settings.parts,
                 "Also print the cross share of a fresh METIS plan for this many aggregators");
  app.add_option("--jobs", settings.jobs, "Play this many jobs, a few dozen at a time")->check(CLI::PositiveNumber);
  app.add_option("--late", settings.late, "Rank 1 keeps all waiting in an all-reduce for this share of each step")
      ->check(CLI::Range(0.0, 0.9));
  app.add_flag("--shuffled", settings.shuffled, "Place the ranks at random");
  CLI11_PARSE(app, argc, argv);
  waitline::test::play_jobs(settings);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "load_generator: %s\n", error.what());
  return 1;
}
