#include "tests/support/cluster.hpp"

#include <stdexcept>

#include "agg/runtime/packing.hpp"
#include "wire/codec/codec.hpp"
#include "wire/link/outbox.hpp"

namespace waitline::test {

Cluster::Cluster(const CoordinatorSettings& settings, std::size_t max_pending) : coordinator(settings) {
  for (std::uint32_t rank = 0; rank < settings.aggregators; ++rank) {
    aggregators.emplace_back(Seat{AggregatorRank{rank}, settings.aggregators}, rank == 0 ? &coordinator : nullptr,
                             max_pending);
  }
}

void Cluster::open(std::uint32_t ranks, JobKey job, const std::string& id) {
  coordinator.hear({.job = {.key = job, .id = id, .ranks = ranks}}, now);
  step();
}

void Cluster::read(Run run, JobKey job) {
  Aggregator& owner = aggregators.at(raw(coordinator.plan(job)->owner(run.rank)));
  Chunk chunk;
  chunk.runs.push_back(std::move(run));
  owner.shard(job)->read(chunk);
}

void Cluster::step(Duration passed) {
  now += passed;
  std::vector<std::optional<Post>> sent;
  for (Aggregator& aggregator : aggregators) sent.emplace_back(aggregator.begin_step(now));
  while (sent.front()) {
    std::vector<Post> received(aggregators.size());
    for (std::optional<Post>& post : sent) {
      for (std::size_t to = 0; to < aggregators.size(); ++to)
        received[to].push_back(packs_mail ? unpack_mail(pack(post.value()[to])) : std::move(post.value()[to]));
    }
    for (std::size_t to = 0; to < aggregators.size(); ++to)
      sent[to] = aggregators[to].continue_step(std::move(received[to]));
  }
}

JobReport Cluster::report(const std::string& id) const {
  const Snapshot snapshot =
      coordinator.snapshot([&](const JobInfo& job) { return job.id == id ? Detail::kFull : Detail::kNone; });
  if (snapshot.find(id) == nullptr) throw std::out_of_range("no such job: " + id);
  return *snapshot.find(id)->report();
}

std::vector<std::string> Cluster::job_ids() const {
  std::vector<std::string> ids;
  for (const Snapshot::Job& job : coordinator.snapshot().jobs) ids.push_back(job.info.id);
  return ids;
}

JobReport Cluster::finish() {
  coordinator.stop();
  step();
  return report();
}

Streams streams_of(const Timeline& job) {
  Streams streams;
  for (std::uint32_t rank = 0; rank < job.size(); ++rank) streams.push_back(job.rank(rank).events);
  return streams;
}

JobReport analyse(const Timeline& job) {
  Cluster cluster({});
  cluster.open(job.size());
  for (std::uint32_t rank = 0; rank < job.size(); ++rank) cluster.read({WorldRank{rank}, 0, job.rank(rank).events});
  return cluster.finish();
}

namespace {

class Simulation {
 public:
  Simulation(const Streams& streams, Dice& dice, Trouble trouble)
      : streams_(streams),
        dice_(dice),
        trouble_(trouble),
        cluster_({.instance = 1, .aggregators = trouble.aggregators}),
        read_(streams.size()) {
    for (std::uint32_t node = 1 + dice.below(4); node > 0; --node)
      nodes_.push_back({Outbox(kJob, SourceId{node}, 200)});
    cluster_.open(static_cast<std::uint32_t>(streams.size()));
  }

  JobReport run() {
    constexpr int kMostMoves = 2'000'000;
    for (int move = 0; !done(); ++move) {
      if (move == kMostMoves) throw std::runtime_error("the simulation makes no progress");
      const std::uint32_t choice = dice_.below(16);
      if (choice < 4) drain(dice_.below(streams_.size()));
      if (choice >= 4 && choice < 7) send(dice_.below(nodes_.size()));
      if (choice >= 7 && choice < 15) deliver();
      if (choice == 15) step();
    }
    return cluster_.finish();
  }

 private:
  struct Node {
    Outbox outbox;
    JobTime cut_until{};
  };
  struct Frame {
    std::size_t node;
    AggregatorRank aggregator;
    std::string bytes;
  };

  [[nodiscard]] NodeTime node_time() const { return NodeTime{cluster_.now.time_since_epoch()}; }

  [[nodiscard]] bool done() const {
    for (std::size_t rank = 0; rank < streams_.size(); ++rank) {
      if (read_[rank] < streams_[rank].size()) return false;
    }
    return std::ranges::all_of(nodes_, [](const Node& node) { return node.outbox.empty(); });
  }

  void drain(std::uint32_t rank) {
    Outbox& outbox = nodes_[rank % nodes_.size()].outbox;
    const std::size_t count =
        std::min<std::size_t>(dice_.below(dice_.one_in(2) ? 4 : 60), streams_[rank].size() - read_[rank]);
    if (!outbox.has_room() || count == 0) return;
    const auto first = streams_[rank].begin() + static_cast<std::ptrdiff_t>(read_[rank]);
    outbox.add({.runs = {{WorldRank{rank}, read_[rank], {first, first + static_cast<std::ptrdiff_t>(count)}}}});
    read_[rank] += count;
  }

  void send(std::size_t node) {
    if (dice_.one_in(3)) nodes_[node].outbox.adopt(*cluster_.coordinator.plan(kJob));
    nodes_[node].outbox.send_due(node_time(), [&](AggregatorRank to, const Batch& batch) {
      if (frames_.size() > 40) return false;
      frames_.push_back({node, to, encode(batch)});
      return true;
    });
  }

  void deliver() {
    if (frames_.empty()) return;
    const auto chosen = frames_.begin() + (trouble_.bad_links && dice_.one_in(8) ? dice_.below(frames_.size()) : 0);
    const Frame frame = *chosen;  // NOLINT(performance-unnecessary-copy-initialization): it is erased next
    if (!trouble_.bad_links || !dice_.one_in(16)) frames_.erase(chosen);
    if (cluster_.now < nodes_[frame.node].cut_until || (trouble_.bad_links && dice_.one_in(16))) return;
    Message message = decode(frame.bytes);
    if (auto* batch = std::get_if<Batch>(&message)) {
      const auto acknowledgement = cluster_.aggregators[raw(frame.aggregator)].accept(*batch);
      if (acknowledgement) frames_.push_back({frame.node, frame.aggregator, encode(*acknowledgement)});
    } else {
      nodes_[frame.node].outbox.acknowledge(frame.aggregator, std::get<Acknowledgement>(message), node_time());
    }
  }

  void step() {
    if (trouble_.changes_plans && dice_.one_in(12)) {
      Owners owners(streams_.size());
      for (AggregatorRank& owner : owners) owner = AggregatorRank{dice_.below(trouble_.aggregators)};
      cluster_.coordinator.impose(kJob, owners);
    }
    if (trouble_.bad_links && dice_.one_in(30)) nodes_[dice_.below(nodes_.size())].cut_until = cluster_.now + 2s;
    cluster_.coordinator.hear({.job = {.key = kJob, .ranks = static_cast<std::uint32_t>(streams_.size())}},
                              cluster_.now);
    cluster_.step();
  }

  const Streams& streams_;
  Dice& dice_;
  Trouble trouble_;
  Cluster cluster_;
  std::deque<Node> nodes_;
  std::deque<Frame> frames_;
  std::vector<std::size_t> read_;
};

}  // namespace

JobReport simulate(const Streams& streams, Dice& dice, Trouble trouble) {
  return Simulation(streams, dice, trouble).run();
}

}  // namespace waitline::test
