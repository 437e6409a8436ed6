#include "agg/results/coordinator.hpp"

#include <algorithm>

#include "agg/partition/planner.hpp"
#include "core/limits.hpp"

namespace waitline {
namespace {

/// Findings may use half of them.
constexpr std::uint32_t kMaxRecordingsPerJob = 32;
constexpr std::uint64_t kStepsPerSample = 2;
/// With no plan to make, only the matrix and the findings need them.
constexpr std::uint64_t kStepsPerSampleAlone = 8;
/// More than one step can bring, if they are taken after each.
constexpr std::size_t kMaxNews = 128 * kMaxJobs;

}  // namespace

Coordinator::Standing Coordinator::hear(const Announcement& announcement, JobTime now) {
  // A collector repeats its closing until it is answered, and by then the job may be forgotten.
  if (announcement.closed && !jobs_.contains(announcement.job.key)) return Standing::kEnded;
  if (jobs_.contains(announcement.job.key) || open(announcement.job, now)) {
    Job& job = *jobs_.at(announcement.job.key);
    if (job.ended || (announcement.job.ranks == job.info.ranks && job.sources.hear(announcement, now))) {
      if (keeps_ && announcement.closed && job.sources.has_unkept_close()) return Standing::kClosing;
      return job.ended ? Standing::kEnded : Standing::kRunning;
    }
  }
  ++health_.refused.over_limit;
  return Standing::kRefused;
}

void Coordinator::hear_from(const std::string& node, std::uint64_t post, JobTime now) {
  roll_call_.hear(node, post, now);
}

void Coordinator::excuse_silence(JobTime now) {
  for (auto& [key, job] : jobs_) {
    if (!job->ended) job->sources.resume(now);
  }
}

void Coordinator::announce(Job& job, const Finding& finding) {
  if (job.ended || settings_.is_archive) return;
  if (news_.size() < kMaxNews) news_.push_back({job.info.id, finding});
  if (settings_.records && finding.active && job.info.kind == JobKind::kMpi &&
      job.recordings < kMaxRecordingsPerJob / 2)
    recordings_.push_back({job.info.key, ++job.recordings, finding.id});
}

void Coordinator::tell(News news) {
  if (news_.size() < kMaxNews) news_.push_back(std::move(news));
}

RecordingVerdict Coordinator::order_recording(const std::string& job_id) {
  using enum RecordingVerdict::Kind;
  Job* job = find(job_id);
  if (job == nullptr || job->ended) return {kJobHasEnded};
  if (job->info.kind == JobKind::kKernel) return {kJobIsKernel};
  if (job->info.kind != JobKind::kMpi) return {kJobLacksMpi};
  if (job->recordings == kMaxRecordingsPerJob) return {kTooMany, job->recordings};
  recordings_.push_back({job->info.key, ++job->recordings});
  return {kOrdered, job->recordings};
}

bool Coordinator::has_room_for(const JobInfo& info) const {
  std::size_t own_jobs = 1;
  std::uint64_t own_ranks = info.ranks;
  std::uint64_t all_ranks = info.ranks;
  for (const auto& [key, job] : jobs_) {
    if (job->ended) continue;
    all_ranks += job->info.ranks;
    own_jobs += job->info.user == info.user ? 1 : 0;
    own_ranks += job->info.user == info.user ? job->info.ranks : 0;
  }
  return own_jobs <= kMaxJobsPerUser && own_ranks <= kMaxRanksPerUser && all_ranks <= kMaxRanksInAll;
}

bool Coordinator::open(const JobInfo& info, JobTime now) {
  if (!has_room_for(info)) return false;
  const auto is_full = [&] {
    std::uint64_t ranks = info.ranks;
    for (const auto& [key, job] : jobs_) ranks += job->info.ranks;
    return jobs_.size() == kMaxJobs || ranks > kMaxRanksInAll;
  };
  while (is_full()) {
    const auto oldest = std::ranges::min_element(
        jobs_, {}, [](const auto& entry) { return entry.second->ended.value_or(JobTime::max()); });
    if (!oldest->second->ended) return false;
    jobs_.erase(oldest);
  }
  Job job{.info = info,
          .opened = now,
          .totals = JobTotals(info.ranks),
          .profile = JobProfile(info.ranks),
          .findings = Findings(info.ranks, settings_.findings)};
  for (int twin = 2; find(job.info.id) != nullptr; ++twin) job.info.id = info.id + "-" + std::to_string(twin);
  lay_out(job, now);
  jobs_.emplace(info.key, std::make_shared<Job>(std::move(job)));
  return true;
}

void Coordinator::lay_out(Job& job, JobTime now) {
  const std::uint32_t ranks = job.info.ranks;
  const bool whole = ranks <= settings_.whole_up_to || settings_.aggregators == 1;
  job.next_owners = whole ? Owners(ranks, least_busy()) : block_owners(ranks, settings_.aggregators);
  job.gauge = PartitionGauge(settings_.aggregators);
  if (!whole && settings_.rolling) job.partition.emplace(ranks, settings_.aggregators, now, settings_.planner);
}

void Coordinator::adopt(JobRecords records) { jobs_ = std::move(records); }

Orders Coordinator::resume(JobTime now) {
  now_ = now;
  Orders orders;
  for (auto& [key, job] : std::exchange(jobs_, {})) {
    job->findings.resume(job->info.ranks, settings_.findings);
    if (job->ended) {
      job->totals.close();
    } else {
      job->sources.resume(now);
      lay_out(*job, now);
      Owners owners = *std::exchange(job->next_owners, std::nullopt);
      const bool still_fits =
          job->plan && job->partition && raw(std::ranges::max(job->plan->owners)) + 1 == settings_.aggregators;
      job->plan = {key,
                   {settings_.instance, job->plan ? job->plan->stamp.epoch : 0},
                   still_fits ? job->plan->owners : std::move(owners)};
      orders.plans.push_back(*job->plan);
    }
    jobs_.emplace(key, std::move(job));
  }
  return orders;
}

void Coordinator::note_kept(bool will_keep) {
  keeps_ = will_keep;
  kept_at_ = now_;
  for (auto& [key, job] : jobs_) job->sources.note_kept();
}

AggregatorRank Coordinator::least_busy() const {
  // Jobs that have only just begun have no events yet, so each rank counts as a hundred a second.
  constexpr std::uint64_t kAssumedEvents = 100;
  std::vector<std::uint64_t> loads(settings_.aggregators);
  for (const auto& [key, job] : jobs_) {
    if (job->ended) continue;
    std::ranges::transform(loads, job->gauge.events(), loads.begin(), std::plus{});
    for (const AggregatorRank owner : job->plan ? job->plan->owners : job->next_owners.value())
      loads[raw(owner)] += kAssumedEvents;
  }
  // Of equal ones the last, since aggregator 0 has other duties.
  return AggregatorRank{static_cast<std::uint32_t>(loads.rend() - std::min_element(loads.rbegin(), loads.rend()) - 1)};
}

const Plan* Coordinator::plan(JobKey job) const {
  const auto found = jobs_.find(job);
  if (found == jobs_.end()) return nullptr;
  const std::optional<Plan>& plan = found->second->plan;
  return plan ? &*plan : nullptr;
}

void Coordinator::impose(JobKey job, Owners owners) { jobs_.at(job)->next_owners = std::move(owners); }

void Coordinator::stop() { stopping_ = true; }

void Coordinator::suspend() { suspending_ = true; }

bool Coordinator::is_over(const Job& job) const {
  const Duration silence = job.sources.silence(now_);
  if (!job.sources.all_closed()) return silence > settings_.give_up_after;
  return job.totals.all_ranks_seen() || silence > Job::kWaitForUnseenRanks;
}

Orders Coordinator::give_orders(JobTime now) {
  now_ = now;
  std::erase_if(jobs_, [&](const auto& entry) {
    const JobTime ended = entry.second->ended.value_or(now);
    return now - ended > settings_.keep_ended && (!keeps_ || ended <= kept_at_);
  });
  Orders orders{
      .recordings = std::exchange(recordings_, {}),
      .checkpoint = std::exchange(checkpoint_due_, false),
      .count_interactions = ++steps_ % (settings_.aggregators > 1 ? kStepsPerSample : kStepsPerSampleAlone) == 0,
      .idle = true,
      .stop = stopping_ || suspending_};
  for (auto& [key, job] : jobs_) {
    if (job->ended) continue;
    orders.idle = false;
    job->sources.close_superseded(roll_call_);
    const bool over = stopping_ || is_over(*job);
    const std::optional<JobTime> horizon =
        over ? JobTime::max()
             : job->windows.due(now, job->totals.statuses(), settings_.window_bytes, job->findings.is_calm());
    if (horizon && job->plan)
      orders.windows.push_back(
          job->windows.order(*job->plan, settings_.aggregators, now, *horizon, job->totals.history().level()));
    if (over) {
      orders.finished.push_back(key);
    } else if (job->next_owners) {
      const PlanStamp stamp{settings_.instance, job->plan ? job->plan->stamp.epoch + 1 : 0};
      orders.plans.push_back({key, stamp, std::move(*job->next_owners)});
      job->next_owners.reset();
    }
  }
  return orders;
}

void Coordinator::take_results(const Orders& orders, Post& in) {
  for (std::uint32_t from = 0; from < in.size(); ++from) {
    health_.refused += in[from].refused;
    health_.aggregators.resize(in.size());
    health_.aggregators[from] = in[from].usage;
    for (const auto& [key, mail] : in[from].jobs) {
      Job& job = *jobs_.at(key);
      job.sites.define(mail.sites);
      if (!mail.ledger) continue;
      job.sites.add(*mail.ledger);
      job.totals.add(*mail.ledger);
      job.windows.add(*mail.ledger);
      job.gauge.add(AggregatorRank{from}, *mail.ledger, now_);
      if (job.partition) job.partition->add(*mail.ledger);
    }
  }
  // Only now are all sites known that the ledgers name.
  for (Mail& from : in) {
    for (auto& [key, mail] : from.jobs) {
      if (mail.ledger) take_findings(*jobs_.at(key), *mail.ledger);
    }
  }
  for (const Plan& plan : orders.plans) {
    Job& job = *jobs_.at(plan.job);
    if (job.plan) job.moved_ranks += count_moved(job.plan->owners, plan.owners);
    job.plan = plan;
  }
  for (const JobKey key : orders.finished) {
    jobs_.at(key)->ended = now_;
    jobs_.at(key)->partition.reset();
    jobs_.at(key)->totals.close();
  }
  for (const WindowOrder& window : orders.windows) judge(*jobs_.at(window.job), window.horizon);
  for (auto& [key, job] : jobs_) {
    take_back_findings(*job, orders.stop);
    if (!orders.count_interactions || !job->partition || !job->plan || job->next_owners) continue;
    job->next_owners = job->partition->decide(job->plan->owners, now_);
  }
}

std::vector<News> Coordinator::take_news() { return std::exchange(news_, {}); }

bool Coordinator::any_running() const {
  return std::ranges::any_of(jobs_, [](const auto& entry) { return !entry.second->ended; });
}

Coordinator::Job* Coordinator::find(const std::string& job_id) const {
  const auto found = std::ranges::find_if(jobs_, [&](const auto& entry) { return entry.second->info.id == job_id; });
  return found == jobs_.end() ? nullptr : found->second.get();
}

}  // namespace waitline
