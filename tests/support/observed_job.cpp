#include "tests/support/observed_job.hpp"

namespace waitline::test {

ObservedJob::ObservedJob(JobKind kind, std::uint32_t ranks, std::uint32_t threads)
    : info_{.key = kJob, .id = "job", .ranks = ranks, .kind = kind},
      statuses_(ranks, {.began = kStart, .from = kStart, .threads = threads}) {
  cluster.now = kStart - kTick;
  cluster.coordinator.hear({.job = info_}, cluster.now);
  cluster.step(kTick);
}

SiteId ObservedJob::define(SiteId parent, const std::string& name, SiteKind kind) {
  Chunk chunk{.sites = {Site::make(parent, name, "app.c", 1, kind)}};
  const SiteId id = chunk.sites.front().id;
  cluster.aggregators.front().shard(kJob)->read(chunk);
  return id;
}

SiteId ObservedJob::line_in(const std::string& function) {
  return define(define(define(kNoSite, "main", SiteKind::kFunction), function, SiteKind::kFunction), "",
                SiteKind::kLine);
}

SiteId ObservedJob::call_in(const std::string& function, const std::string& name) {
  return define(define(define(kNoSite, "main", SiteKind::kFunction), function, SiteKind::kFunction), name,
                SiteKind::kMpiCall);
}

ObservedJob& ObservedJob::run_for(Duration length, const std::function<void(Run&)>& observe) {
  for (const JobTime end = cluster.now + length; cluster.now < end; cluster.step(kTick)) {
    for (std::uint32_t rank = 0; rank < info_.ranks; ++rank) {
      RankStatus& status = statuses_[rank];
      status.observed = status.until = cluster.now + kTick;
      Run run{.rank = WorldRank{rank}, .status = status};
      observe(run);
      status = run.status.value();
      for (const OwnLoss& loss : run.own_losses) {
        if (loss.metric == Metric::kWaitDistributed) status.in_distributed += loss.time;
        if (loss.metric == Metric::kBlocked) status.blocked += loss.time;
        if (loss.metric == Metric::kOffCpu) status.queued += loss.time;
      }
      run.status = status;
      cluster.read(std::move(run));
    }
  }
  return *this;
}

JobReport ObservedJob::finish() {
  for (std::uint32_t rank = 0; rank < info_.ranks; ++rank) {
    statuses_[rank].finalized = statuses_[rank].ended = true;
    cluster.read({.rank = WorldRank{rank}, .status = statuses_[rank]});
  }
  return cluster.finish();
}

}  // namespace waitline::test
