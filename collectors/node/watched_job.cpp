#include "collectors/node/watched_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <stdexcept>

#include "collectors/node/tree/launch.hpp"
#include "core/text.hpp"
#include "os/process_tree.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenTurns = 80ms;
constexpr Duration kQuietAfter = 2s;
/// Small enough to stay in the processor's cache, and to keep one busy job from delaying the others.
constexpr std::size_t kEventsPerChunk = 4096;
/// While this many chunks are unacknowledged, the link is down or slow, and statuses alone are not worth keeping.
constexpr std::size_t kChunksOfNews = 64;

}  // namespace

void WatchedJob::add(ring::Reader ring, pid_t process, Tenure tenure) {
  const WorldRank rank = ring.identity().rank;
  if (ring.identity().ranks != feed_.job().ranks || std::ranges::find(known_ranks_, rank) != known_ranks_.end()) {
    throw std::runtime_error("its rank or its job's size contradicts the other ranks of job " + feed_.job().id);
  }
  known_ranks_.push_back(rank);
  if (const std::optional<Launch::Task> task = feed_.job().ranks == 1 ? Launch(process).task() : std::nullopt;
      task && task->count > 1 && !task->is_of_torchrun)
    feed_.add_note({.kind = NoteKind::kLoneCopy, .count = task->count});
  if (ring.identity().injected && !aligner_) aligner_.emplace();
  if (tenure == Tenure::kService) {
    TickMap& clock = clocks_.at(raw(ring.identity().tick_source));
    clock.resume_from(ring.memo());
    if (ring.memo().segments.load() == 0) clock.leave_in(ring.memo());
  }
  const std::string& problem = ranks_.emplace_back(std::move(ring), process, namer_, tenure).sampling_problem();
  if (!problem.empty()) feed_.set_sampling_problem(problem);
  course_.begin(process);
  gpus_.add(process, node_now());
  ranks_.back().gpu().has_peers = feed_.job().ranks > 1;
  end_order_.add(ranks_.back().handle());
  feed_.add_rank(rank);
  feed_.set_complete(false);
}

void WatchedJob::release() {
  for (WatchedRank& rank : ranks_) rank.release();
}

void WatchedJob::clock_has_changed(TickSource source) {
  for (WatchedRank& rank : ranks_) {
    if (rank.identity().tick_source == source) clocks_.at(raw(source)).leave_in(rank.memo());
  }
}

bool WatchedJob::is_due(NodeTime now) const {
  return now >= next_turn_ || behind_ || ranks_.empty() || std::ranges::any_of(ranks_, [&](const WatchedRank& rank) {
           return rank.filling() || rank.leaving() || rank.wants_look(now);
         });
}

bool WatchedJob::samples(pid_t process) const {
  return std::ranges::any_of(
      ranks_, [&](const WatchedRank& rank) { return rank.family() != nullptr && rank.family()->includes(process); });
}

bool WatchedJob::leads(pid_t process) const { return std::ranges::count(ranks_, process, &WatchedRank::process) > 0; }

void WatchedJob::look_at_gpus(NodeTime now) {
  std::vector<GpuWatch::Rank> all;
  for (WatchedRank& rank : ranks_) {
    const auto includes = [&rank](pid_t process) {
      return process == rank.process() || (rank.family() != nullptr && rank.family()->includes(process));
    };
    all.push_back({includes, &rank.gpu()});
  }
  gpus_.look(all, now);
  course_.course.gpus = gpus_.gpus();
}

void WatchedJob::note_blind_spots() {
  constexpr std::size_t kFilesNamed = 3;
  for (WatchedRank& rank : ranks_) {
    for (const Note& note : rank.gpu().notes()) feed_.add_note(note);
    for (const NoteKind gap : rank.team_gaps()) feed_.add_note({gap});
    if (rank.family() != nullptr)
      std::ranges::for_each(rank.family()->notes(), [&](const Note& note) { feed_.add_note(note); });
    if (!rank.sampling_problem().empty()) feed_.set_sampling_problem(rank.sampling_problem());
    if (rank.calls_on_unknown_communicators() > 0)
      unknown_calls_[rank.identity().rank] = rank.calls_on_unknown_communicators();
    if (rank.time_with_other_jobs() > 0ns) with_other_jobs_[rank.identity().rank] = rank.time_with_other_jobs();
  }
  const auto sum_up = [](const auto& by_rank) {
    std::vector<WorldRank> ranks;
    typename std::decay_t<decltype(by_rank)>::mapped_type sum{};
    for (const auto& [rank, amount] : by_rank) {
      ranks.push_back(rank);
      sum += amount;
    }
    return std::pair(ranks, sum);
  };
  if (const auto [ranks, calls] = sum_up(unknown_calls_); calls > 0)
    feed_.set_note({NoteKind::kUnknownCommunicators, ranks, calls});
  if (const auto [ranks, time] = sum_up(with_other_jobs_); time > 0ns)
    feed_.set_note({NoteKind::kOtherJobs, ranks, 0, time});
  if (std::vector<std::string> files = namer_.modules.unreadable(); !files.empty()) {
    const std::size_t more = files.size() - std::min(files.size(), kFilesNamed);
    files.resize(files.size() - more);
    feed_.set_note(
        {.kind = NoteKind::kUnreadableFiles, .count = more, .subject = fmt::format("{}", fmt::join(files, ", "))});
  }
}

void WatchedJob::note_first_death(NodeTime now) {
  WatchedRank* first = nullptr;
  for (WatchedRank& rank : ranks_) {
    if (rank.process_has_ended() && !rank.is_finalizing() &&
        (first == nullptr || end_order_.place_of(rank.process()) < end_order_.place_of(first->process())))
      first = &rank;
  }
  if (first == nullptr) return;
  // After MPI_Abort, a launcher may kill any rank first.
  if (std::ranges::any_of(ranks_, &WatchedRank::has_aborted)) course_.note_cancelled();
  course_.note_death({.rank = first->identity().rank, .at = job_time(now), .place = first->last_place()},
                     first->handle().wait_status());
  for (WatchedRank& rank : ranks_) {
    if (rank.process_has_ended() && !rank.is_finalizing())
      course_.note_later_death({.rank = rank.identity().rank, .at = job_time(now), .place = rank.last_place()},
                               rank.handle().wait_status());
  }
}

void WatchedJob::tell_course(NodeTime now) {
  std::vector<CourseWatch::Share> shares;
  std::vector<FileUse> of_living;
  std::vector<FileUse> of_ended;
  for (const WatchedRank& rank : ranks_) {
    shares.push_back({rank.identity().rank, &rank.memory(), process_cpu_time(rank.process())});
    rank.append_files(rank.done() ? of_ended : of_living);
    cost_.add(rank.identity().rank, rank.events(), shares.back().cpu);
    counts_steps_ = counts_steps_ && !rank.has_paused();
  }
  feed_.set_cost(cost_.take(price_.at(now), now));
  // Once ranks leave, those that are left say nothing of the run.
  if (ranks_.size() < known_ranks_.size()) shares.clear();
  course_.tally(shares, now);
  note_first_death(now);
  course_.keep(of_ended);
  course_.course.steps.marks = counts_steps_ ? steps_.marks(course_.course.steps.planned) : std::vector<Steps::Mark>();
  feed_.set_course(course_.with(std::move(of_living)));
}

bool WatchedJob::drain(NodeTime now) {
  const auto needs_looks = [](const WatchedRank& rank) {
    return rank.filling() || rank.needs_frequent_looks() || rank.is_finalizing();
  };
  if (quiet_from_ == NodeTime::max() || std::ranges::any_of(ranks_, needs_looks)) quiet_from_ = now + kQuietAfter;
  const bool is_behind = drain_rings(now);
  for (WatchedRank& rank : ranks_) rank.look(node_now());
  return is_behind;
}

bool WatchedJob::drain_rings(NodeTime now) {
  for (WatchedRank& rank : ranks_) rank.free_chunks_before(feed_.outbox().first_held());
  const bool its_turn = now >= next_turn_ || std::ranges::any_of(ranks_, &WatchedRank::leaving);
  // Sleeping threads are sampled in each turn, so the turns must not keep step with a program.
  if (its_turn) next_turn_ = now + kBetweenTurns - 15ms + Duration{mix(now.time_since_epoch().count()) % 30'000'000};
  if (its_turn) {
    std::vector<WatchedRank*> all;
    for (WatchedRank& rank : ranks_) all.push_back(&rank);
    placement_.look(all, namer_, now);
    if (gpus_.is_due(now) && !ranks_.empty()) look_at_gpus(now);
  }
  for (WatchedRank& rank : ranks_) rank.pass_over(feed_.pause(), clocks_);
  if (!feed_.outbox().has_room()) return false;
  const bool wants_statuses = its_turn && feed_.outbox().backlog() < kChunksOfNews;
  if (!its_turn && !behind_ && std::ranges::none_of(ranks_, &WatchedRank::filling)) return false;

  if (wants_statuses && feed_.job().ranks > 1) {
    for (WatchedRank& rank : ranks_) rank.time_core(cores_);
    cores_.start_round();
  }
  behind_ = false;
  Chunk chunk;
  std::size_t events = 0;
  const auto flush = [&] {
    chunk.sites = namer_.take_new();
    feed_.add(std::exchange(chunk, {}));
    events = 0;
  };
  for (WatchedRank& rank : ranks_) {
    if (!wants_statuses && !rank.has_backlog() && !aligner_) continue;
    chunk.runs.push_back(rank.drain(kEventsPerChunk, clocks_, feed_.pause()));
    price_.count(chunk.runs.back().events.size());
    if (rank.identity().rank == WorldRank{0} && counts_steps_) steps_.pass(chunk.runs.back().events);
    rank.note_chunk(feed_.outbox().next_number());
    behind_ = behind_ || chunk.runs.back().events.size() >= kEventsPerChunk;
    if (const auto note = rank.note()) feed_.add_note(*note);
    events += chunk.runs.back().events.size();
    if (events >= kEventsPerChunk && !aligner_) flush();
  }
  if (aligner_) {
    aligner_->align(chunk.runs);
    for (Run& run : std::exchange(chunk.runs, {})) {
      chunk.runs.push_back(std::move(run));
      flush();
    }
  }
  const bool has_ended = std::ranges::any_of(ranks_, &WatchedRank::done);
  if (has_ended || course_.is_due(now)) tell_course(now);
  flush();
  if (its_turn || has_ended) note_blind_spots();
  ranks_.remove_if([](const WatchedRank& rank) { return rank.done(); });
  if (aligner_ && ranks_.empty() && aligner_->left_out() > 0) {
    feed_.set_note({.kind = NoteKind::kUnpairedAtAttach, .count = aligner_->left_out()});
  }

  feed_.set_complete(ranks_.empty());
  return behind_;
}

}  // namespace waitline
