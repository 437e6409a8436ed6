#include "collectors/node/python/watched_script.hpp"

#include "os/system.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenRuns = 80ms;
/// While this many are unacknowledged, the link is down or slow, and the samples are summed here.
constexpr std::size_t kMostUnderWay = 64;

}  // namespace

WatchedScript::Rank::Rank(WorldRank number, pid_t id, PythonSampler::Subject subject, SiteNamer& namer)
    : process(id), sampler(id, subject, namer), run{number}, began(node_now()), alive(began), steady_since(began) {}

void WatchedScript::add(pid_t process, std::optional<WorldRank> rank) {
  if (!rank && !ranks_.empty()) {
    Rank& only = ranks_.front();
    const NodeTime now = node_now();
    if (!only.sampler.family.has_living_root()) merge(only.run.own_losses, {Metric::kBlocked, now - only.alive});
    if (const auto round = only.sampler.finish()) take(only, *round);
    only.sampler.family.add_root(only.process = process);
    return only.sampler.restart(now);
  }
  const WorldRank number = rank.value_or(WorldRank{0});
  if (!known_ranks_.insert(number).second) return;
  is_of_torchrun_ = rank.has_value();
  ranks_.emplace_back(number, process,
                      feed_.job().ranks > 1 ? PythonSampler::Subject::kTorchRank : PythonSampler::Subject::kScript,
                      namer_);
  feed_.add_rank(number);
  feed_.set_complete(false);
}

bool WatchedScript::samples_as_worker(pid_t process) const {
  return std::ranges::any_of(ranks_, [&](const Rank& rank) { return rank.sampler.family.has_worker(process); });
}

bool WatchedScript::samples(pid_t process) const {
  return std::ranges::any_of(ranks_, [&](const Rank& rank) { return rank.sampler.family.includes(process); });
}

void WatchedScript::give_up(pid_t process) {
  for (Rank& rank : ranks_) {
    if (is_of_torchrun_ || !rank.sampler.family.includes(process)) continue;
    rank.sampler.family.give_up(process);
    released_ = released_ || !rank.sampler.family.has_living_root();
  }
}

void WatchedScript::end(bool has_succeeded) {
  released_ = true;
  has_failed_ = !has_succeeded;
}

void WatchedScript::note_success(pid_t process) {
  for (Rank& rank : ranks_) rank.has_succeeded = rank.has_succeeded || rank.process == process;
}

bool WatchedScript::running() const {
  return !released_ &&
         std::ranges::any_of(ranks_, [](const Rank& rank) { return rank.sampler.family.has_living_root(); });
}

bool WatchedScript::is_due(NodeTime now) const {
  return now >= next_turn_ || ranks_.empty() ||
         (running() && std::ranges::any_of(ranks_, [&](const Rank& rank) { return rank.sampler.is_due(now); }));
}

void WatchedScript::take(Rank& rank, const PythonRound& round) {
  for (const auto* samples : {&round.leading, &round.others}) {
    for (const Sample& sample : *samples) merge(rank.run.samples, sample);
  }
  for (const OwnLoss& loss : round.losses) {
    merge(rank.run.own_losses, loss);
    if (loss.metric == Metric::kWaitDistributed) rank.status.in_distributed += loss.time;
    if (loss.metric == Metric::kBlocked) rank.status.blocked += loss.time;
    if (loss.metric == Metric::kOffCpu) rank.status.queued += loss.time;
  }
  if (round.main == nullptr) return;
  if (std::exchange(rank.waits_in, round.peers_wait) != round.peers_wait ||
      (round.peers_wait != kNoSite && round.main->has_run))
    rank.steady_since = round.time;
}

Run WatchedScript::close_run(Rank& rank, NodeTime now) {
  const auto job_time = [&](NodeTime time) {
    return clocks_.at(raw(TickSource::kMonotonic)).to_job_time(static_cast<Ticks>(time.time_since_epoch().count()));
  };
  const bool lives = rank.sampler.family.has_living_root();
  if (lives) rank.alive = now;
  RankStatus& status = rank.status;
  if (status.began == JobTime{}) status.began = status.from = job_time(rank.began);
  status.observed = std::max(status.observed + 1ns, job_time(now));
  status.until = std::max({status.from, status.until, job_time(rank.alive)});
  status.in_distributed = std::min(status.in_distributed, status.span());
  // A rank's last message may be read only after its end has been seen.
  const bool is_gone = !lives && (std::exchange(rank.was_gone, true) || rank.has_succeeded);
  status.ended = released_ || (is_of_torchrun_ && is_gone);
  status.finalized = status.ended && (is_of_torchrun_ && !lives ? rank.has_succeeded : !has_failed_);
  const std::string bytes = read_short("/proc/" + std::to_string(rank.process) + "/io");
  status.read = std::max<std::uint64_t>(status.read, number_after(bytes, "rchar:"));
  status.written = std::max<std::uint64_t>(status.written, number_after(bytes, "wchar:"));
  for (const Note& note : rank.sampler.family.notes()) feed_.add_note(note);

  Run run = std::exchange(rank.run, {rank.run.rank});
  run.status = status;
  if (feed_.job().ranks == 1 || !lives) return run;
  run.activity = {.since = job_time(rank.steady_since)};
  if (rank.waits_in != kNoSite) run.activity->calls.push_back({.site = rank.waits_in, .since = run.activity->since});
  return run;
}

bool WatchedScript::drain(NodeTime now) {
  for (Rank& rank : ranks_) {
    if (!rank.sampler.is_due(now) && !released_) continue;
    if (const auto round = rank.sampler.finish()) take(rank, *round);
    if (released_ || !rank.sampler.family.has_living_root()) continue;
    rank.sampler.look(now);
    rank.alive = now;
  }
  if (now < next_turn_ || ranks_.empty()) return false;
  next_turn_ = now + kBetweenRuns;
  if (feed_.outbox().backlog() >= kMostUnderWay) return false;
  Chunk chunk;
  for (Rank& rank : ranks_) chunk.runs.push_back(close_run(rank, now));
  chunk.sites = namer_.take_new();
  feed_.add(std::move(chunk));
  ranks_.remove_if([](const Rank& rank) { return rank.status.ended; });
  feed_.set_complete(ranks_.empty());
  return false;
}

}  // namespace waitline
