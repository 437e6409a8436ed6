#include "collectors/otf2/archive_source.hpp"

#include "collectors/otf2/rank_stream.hpp"
#include "core/report.hpp"

namespace waitline::otf2 {
namespace {

constexpr std::size_t kMaxOpenLocations = 48;
/// Short runs keep waiting halves in the processor's cache.
constexpr std::size_t kEventsPerRun = 256;
constexpr std::size_t kFewestEventsPerRun = 16;
/// For all ranks together, how far they may run ahead of each other.
constexpr std::size_t kEventsAhead = 1U << 17U;
/// No job lasts longer, and the analysis steps through all of an archive's time.
constexpr Duration kLongestArchive = std::chrono::days{366};

}  // namespace

ArchiveSource::ArchiveSource(const Archive& archive, const std::vector<WorldRank>& ranks)
    : archive_(archive), tree_(archive) {
  std::size_t locations = 0;
  for (const WorldRank rank : ranks) {
    queue_.emplace(JobTime::min(), ranks_.size());
    ranks_.push_back({rank});
    locations += archive.ranks[raw(rank)].locations.size();
    records_ += archive.ranks[raw(rank)].events;
  }
  if (locations > kMaxOpenLocations) spool_.emplace();
}

ArchiveSource::~ArchiveSource() = default;

Chunk ArchiveSource::read() {
  Chunk chunk;
  if (spool_ && ranks_spooled_ < ranks_.size()) {
    fill_spool(*spool_);
  } else if (!done()) {
    const auto [time, index] = queue_.top();
    queue_.pop();
    const Run& run = chunk.runs.emplace_back(spool_ ? read_spool(*spool_, ranks_[index]) : read_archive(ranks_[index]));
    if (!run.status) queue_.emplace(std::max(time, run.events.back().exit), index);
  }
  chunk.sites = tree_.take_new();
  return chunk;
}

Run ArchiveSource::read_archive(Rank& rank) {
  if (!rank.stream) rank.stream = std::make_unique<RankStream>(archive_, tree_, flaws_, rank.rank);
  records_read_ -= rank.stream->records_read();
  Run run = rank.stream->read(kEventsPerRun);
  records_read_ += rank.stream->records_read();
  events_converted_ += run.events.size();
  check_span(run);
  if (run.status) rank.stream.reset();
  return run;
}

void ArchiveSource::check_span(const Run& run) {
  const auto cover = [&](JobTime from, JobTime until) {
    earliest_ = std::min(earliest_, from);
    latest_ = std::max(latest_, until);
  };
  // The calls of several threads come in the order of their ends, so any one may have begun first.
  for (const Event& event : run.events) {
    if (event.kind != EventKind::kGap) cover(event.enter, event.exit);
  }
  if (run.status && run.status->until > run.status->began) cover(run.status->began, run.status->until);
  if (latest_ > earliest_ && latest_ - earliest_ > kLongestArchive)
    throw ArchiveError(archive_.files.anchor(), "is damaged: its records span more than a year");
}

void ArchiveSource::fill_spool(Spool& spool) {
  Rank& rank = ranks_[ranks_spooled_];
  if (!rank.stream) rank.first = rank.next = spool.size();
  const Run run = read_archive(rank);
  spool.append(run.events);
  rank.end = spool.size();
  rank.status = run.status;
  if (run.status) ++ranks_spooled_;
}

Run ArchiveSource::read_spool(const Spool& spool, Rank& rank) {
  const std::size_t wanted = std::clamp(kEventsAhead / ranks_.size(), kFewestEventsPerRun, kEventsPerRun);
  Run run{rank.rank, rank.next - rank.first, std::vector<Event>(std::min(wanted, rank.end - rank.next))};
  spool.read(rank.next, run.events);
  rank.next += run.events.size();
  events_unspooled_ += run.events.size();
  if (rank.next == rank.end) run.status = rank.status;
  return run;
}

double ArchiveSource::progress() const {
  const auto share = [](std::uint64_t part, std::uint64_t whole) { return std::min(1.0, ratio(part, whole)); };
  if (done()) return 1;
  return spool_ ? (share(records_read_, records_) + share(events_unspooled_, spool_->size())) / 2
                : share(records_read_, records_);
}

Run read_start(const Archive& archive, WorldRank rank, std::size_t events) {
  CallTree tree(archive);
  Flaws flaws;
  return RankStream(archive, tree, flaws, rank).read(events);
}

std::vector<Note> notes_on(const Flaws& flaws) {
  std::vector<Note> notes{{.kind = NoteKind::kUnbalancedRegions, .count = flaws.unbalanced_regions},
                          {.kind = NoteKind::kUnplacedRecords, .count = flaws.unplaced_records},
                          {.kind = NoteKind::kUnfinishedReceives, .count = flaws.unfinished_receives}};
  for (std::size_t kind = 0; kind < kPassedOverNames.size(); ++kind)
    notes.push_back({.kind = NoteKind::kPassedOver,
                     .count = flaws.passed_over.at(kind),
                     .subject = std::string(kPassedOverNames.at(kind))});
  std::erase_if(notes, [](const Note& note) { return note.count == 0; });
  return notes;
}

}  // namespace waitline::otf2
