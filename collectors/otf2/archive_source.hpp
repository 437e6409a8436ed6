// Reads some ranks of an archive side by side, always the one that is furthest behind, so that few halves wait.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <string>

#include "collectors/otf2/call_builder.hpp"
#include "collectors/otf2/spool.hpp"
#include "core/batch.hpp"

namespace waitline::otf2 {

class RankStream;

class ArchiveSource {
 public:
  ArchiveSource(const Archive& archive, const std::vector<WorldRank>& ranks);
  ~ArchiveSource();

  /// The next piece of work. It may hold no events.
  Chunk read();

  [[nodiscard]] bool done() const { return queue_.empty(); }
  /// Every call that returned before this has been read.
  [[nodiscard]] JobTime frontier() const { return done() ? JobTime::max() : queue_.top().first; }
  /// From 0 to 1.
  [[nodiscard]] double progress() const;
  /// Grows by one for each event that is converted or handed out.
  [[nodiscard]] std::uint64_t work_done() const { return events_converted_ + events_unspooled_; }
  [[nodiscard]] const Flaws& flaws() const { return flaws_; }

 private:
  struct Rank {
    WorldRank rank{};
    std::unique_ptr<RankStream> stream;
    std::uint64_t first = 0;  // these three count events in the spool
    std::uint64_t next = 0;
    std::uint64_t end = 0;
    std::optional<RankStatus> status;
  };
  using Turn = std::pair<JobTime, std::size_t>;

  Run read_archive(Rank& rank);
  void check_span(const Run& run);
  void fill_spool(Spool& spool);
  Run read_spool(const Spool& spool, Rank& rank);

  const Archive& archive_;
  CallTree tree_;
  Flaws flaws_;
  std::vector<Rank> ranks_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> queue_;
  std::optional<Spool> spool_;
  std::size_t ranks_spooled_ = 0;
  std::uint64_t events_converted_ = 0;
  std::uint64_t events_unspooled_ = 0;
  JobTime earliest_ = JobTime::max();
  JobTime latest_ = JobTime::min();
  std::uint64_t records_ = 0;
  std::uint64_t records_read_ = 0;
};

/// About this many of a rank's first events.
Run read_start(const Archive& archive, WorldRank rank, std::size_t events);

std::vector<Note> notes_on(const Flaws& flaws);

}  // namespace waitline::otf2
