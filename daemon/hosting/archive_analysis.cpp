#include "daemon/hosting/archive_analysis.hpp"

#include <cstring>

#include "agg/partition/planner.hpp"
#include "core/text.hpp"

namespace waitline {
namespace {

constexpr JobKey kJob{1};
constexpr std::size_t kEventsPerStep = 1U << 16U;
/// The sample is the start of every rank: this many events in all, within bounds for each.
constexpr std::size_t kSampleEvents = 1U << 21U;
constexpr std::size_t kFewestSampled = 512;
constexpr std::size_t kMostSampled = 16384;

/// What is left for a window beside the program itself, the reader's buffers, and one more step's events.
std::size_t window_bytes(std::size_t mebibytes) {
  return (mebibytes - std::min<std::size_t>(mebibytes * 3 / 4, 72)) << 20U;
}

}  // namespace

ArchiveAnalysis::ArchiveAnalysis(const otf2::Archive& archive, Team& team, const Settings& options)
    : archive_(archive),
      team_(team),
      partition_(options.team.partition),
      waits_only_(options.waits_only),
      coordinator_({.instance = 1,
                    .aggregators = team.seat().count,
                    .findings = options.team.findings,
                    .window_bytes = window_bytes(options.memory_mebibytes),
                    .is_archive = true}),
      aggregator_(team.seat(), leads() ? &coordinator_ : nullptr) {
  if (!options.output.trace_parts.empty()) aggregator_.set_tap(&trace_.emplace(options.output.trace_parts));
}

void ArchiveAnalysis::run(const std::function<void(double)>& show) {
  const Owners owners = plan_from_sample();
  announce(archive_.notes, false);
  if (leads()) coordinator_.impose(kJob, owners);
  step();

  if (waits_only_) {
    aggregator_.shard(kJob)->leave_out_blame();
    announce({Note{NoteKind::kWaitsOnly}}, false);
  }
  const std::vector<WorldRank> ranks = own_ranks(aggregator_.shard(kJob)->plan().owners);
  otf2::ArchiveSource source(archive_, ranks);
  Progress all{.frontier = JobTime::min()};
  // Whoever is more than a step ahead of the slowest pauses, since all that it reads would only wait in memory.
  for (JobTime before_last_read = JobTime::min(); all.frontier != JobTime::max(); show(all.share)) {
    if (before_last_read <= all.frontier) {
      before_last_read = source.frontier();
      read_some(source);
    }
    if (leads()) coordinator_.note_read(kJob, all.frontier);
    step();
    all = compare_progress(source, ranks.size());
  }
  announce(otf2::notes_on(all.flaws), true);
  coordinator_.stop();
  step();
  if (!trace_) return;
  trace_->close(kJob);
  share(team_, "");  // so that every part is whole before the report goes out
}

std::vector<WorldRank> ArchiveAnalysis::own_ranks(const Owners& owners) const {
  std::vector<WorldRank> ranks;
  for (std::uint32_t rank = 0; rank < owners.size(); ++rank) {
    if (owners[rank] == team_.seat().rank) ranks.push_back(WorldRank{rank});
  }
  return ranks;
}

Owners ArchiveAnalysis::plan_from_sample() {
  const auto ranks = static_cast<std::uint32_t>(archive_.ranks.size());
  const std::uint32_t aggregators = team_.seat().count;
  Owners blocks = block_owners(ranks, aggregators);
  if (aggregators == 1 || partition_ == Partition::kBlock) return blocks;

  Post out(aggregators);
  Ledger& own = out.front().jobs[kJob].ledger.emplace();
  for (const WorldRank rank : own_ranks(blocks)) {
    const Run start = otf2::read_start(archive_, rank, std::clamp(kSampleEvents / ranks, kFewestSampled, kMostSampled));
    FlatMap<Traffic> sent;
    for (const Event& event : start.events) {
      if (event.kind == EventKind::kSend) sent[raw(event.message.envelope.peer)] += {1, event.message.bytes};
    }
    sent.for_each(
        [&](std::uint64_t to, Traffic traffic) { own.edges.push_back({rank, static_cast<WorldRank>(to), traffic}); });
    own.loads.push_back({rank, 1 + archive_.ranks[raw(rank)].events});
  }
  Post in = team_.exchange(std::move(out));
  if (!leads()) return blocks;
  InteractionSample sample;
  for (Mail& mail : in) sample.add(mail.jobs[kJob].ledger.value());
  InteractionGraph graph(ranks);
  graph.blend(sample, 0);
  const Owners proposed = propose_owners(graph, aggregators, blocks);
  return sample.cost(proposed, aggregators).total() < sample.cost(blocks, aggregators).total() ? proposed : blocks;
}

/// Each of the archive's nodes stands in for a collector.
void ArchiveAnalysis::announce(const std::vector<Note>& notes, bool closed) {
  if (!leads()) return;
  notes_.insert(notes_.end(), notes.begin(), notes.end());
  const std::filesystem::path anchor = std::filesystem::absolute(archive_.files.anchor()).lexically_normal();
  const std::string name = anchor.stem() == "traces" ? anchor.parent_path().filename() : anchor.stem();
  const JobInfo job{.key = kJob,
                    .id = name.empty() ? "traces" : printable(name),
                    .ranks = static_cast<std::uint32_t>(archive_.ranks.size())};
  std::map<std::string, std::vector<WorldRank>> nodes;
  for (std::uint32_t rank = 0; rank < job.ranks; ++rank) nodes[archive_.ranks[rank].node].push_back(WorldRank{rank});
  for (const auto& [node, ranks] : nodes) {
    coordinator_.hear({.job = job,
                       .source = SourceId{raw(ranks.front())},
                       .node = node,
                       .ranks = ranks,
                       .closed = closed,
                       .notes = notes_},
                      {});
  }
}

void ArchiveAnalysis::read_some(otf2::ArchiveSource& source) {
  Shard& shard = *aggregator_.shard(kJob);
  for (const std::uint64_t end = source.work_done() + kEventsPerStep; source.work_done() < end && !source.done();) {
    Chunk chunk = source.read();
    shard.read(chunk);
  }
}

ArchiveAnalysis::Progress ArchiveAnalysis::compare_progress(const otf2::ArchiveSource& source, std::size_t ranks) {
  Progress one{source.frontier(), source.progress() * ratio(ranks, archive_.ranks.size()), source.flaws()};
  Progress all;
  for (const std::string& bytes : share(team_, {reinterpret_cast<const char*>(&one), sizeof one})) {
    std::memcpy(&one, bytes.data(), sizeof one);
    all.frontier = std::min(all.frontier, one.frontier);
    all.share += one.share;
    all.flaws += one.flaws;
  }
  return all;
}

void ArchiveAnalysis::step() {
  aggregator_.step({}, [&](Post out) { return team_.exchange(std::move(out)); });
  bulletin_.outdate();
  bulletin_.attend();
}

}  // namespace waitline
