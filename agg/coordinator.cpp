#include "agg/coordinator.hpp"

#include <algorithm>

#include "agg/partition/planner.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"

namespace waitline {
namespace {

/// How long a job whose known collectors have closed waits for one that has not been heard of yet.
constexpr Duration kWaitForUnseenRanks = 3s;
constexpr std::uint64_t kStepsPerSample = 2;
/// With no plan to make, only the matrix and the findings need them.
constexpr std::uint64_t kStepsPerSampleAlone = 8;
/// More than one step can bring, if they are taken after each.
constexpr std::size_t kMaxNews = 128 * kMaxJobs;

}  // namespace

Coordinator::Standing Coordinator::hear(const Announcement& announcement, JobTime now) {
  const std::scoped_lock lock(mutex_);
  if (jobs_.contains(announcement.job.key) || open(announcement.job, now)) {
    Job& job = jobs_.at(announcement.job.key);
    if (job.ended) return Standing::kEnded;
    if (announcement.job.ranks == job.info.ranks && job.sources.hear(announcement, now)) return Standing::kRunning;
  }
  ++refused_.over_limit;
  return Standing::kRefused;
}

void Coordinator::hear(const KernelUpdate& update) {
  const std::scoped_lock lock(mutex_);
  const auto found = jobs_.find(update.job);
  if (found == jobs_.end()) return;
  Job& job = found->second;
  if (!job.kernel) job.kernel.emplace();
  job.kernel->add(update, [&](const Finding& finding) { announce(job, finding); });
}

void Coordinator::announce(const Job& job, const Finding& finding) {
  if (!job.ended && news_.size() < kMaxNews) news_.push_back({job.info.id, finding});
}

bool Coordinator::open(const JobInfo& info, JobTime now) {
  if (jobs_.size() == kMaxJobs) {
    const auto oldest = std::ranges::min_element(
        jobs_, {}, [](const auto& entry) { return entry.second.ended.value_or(JobTime::max()); });
    if (!oldest->second.ended) return false;
    jobs_.erase(oldest);
  }
  Job job{.info = info,
          .opened = now,
          .totals = JobTotals(info.ranks),
          .findings = Findings(info.ranks, settings_.findings),
          .gauge = PartitionGauge(settings_.aggregators)};
  const auto id_is_taken = [&](const auto& entry) { return entry.second.info.id == job.info.id; };
  for (int twin = 2; std::ranges::any_of(jobs_, id_is_taken); ++twin)
    job.info.id = info.id + "-" + std::to_string(twin);
  const bool whole = info.ranks <= settings_.whole_up_to || settings_.aggregators == 1;
  job.next_owners = whole ? Owners(info.ranks, least_busy()) : block_owners(info.ranks, settings_.aggregators);
  if (!whole && settings_.rolling) job.partition.emplace(info.ranks, settings_.aggregators, now);
  jobs_.emplace(info.key, std::move(job));
  return true;
}

AggregatorRank Coordinator::least_busy() const {
  // Jobs that have only just begun have no events yet, so each rank counts as a hundred a second.
  constexpr std::uint64_t kEventsPerRank = 100;
  std::vector<std::uint64_t> loads(settings_.aggregators);
  for (const auto& [key, job] : jobs_) {
    if (job.ended) continue;
    std::ranges::transform(loads, job.gauge.events(), loads.begin(), std::plus{});
    for (const AggregatorRank owner : job.plan ? job.plan->owners : job.next_owners.value())
      loads[raw(owner)] += kEventsPerRank;
  }
  // Of equal ones the last, since aggregator 0 has other duties.
  return AggregatorRank{static_cast<std::uint32_t>(loads.rend() - std::min_element(loads.rbegin(), loads.rend()) - 1)};
}

const Plan* Coordinator::plan(JobKey job) const {
  const auto found = jobs_.find(job);
  if (found == jobs_.end()) return nullptr;
  const std::optional<Plan>& plan = found->second.plan;
  return plan ? &*plan : nullptr;
}

void Coordinator::impose(JobKey job, Owners owners) {
  const std::scoped_lock lock(mutex_);
  jobs_.at(job).next_owners = std::move(owners);
}

void Coordinator::stop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
}

bool Coordinator::is_over(const Job& job) const {
  const Duration silence = job.sources.silence(now_);
  if (!job.sources.all_closed()) return silence > settings_.give_up_after;
  return job.totals.all_ranks_seen() || silence > kWaitForUnseenRanks;
}

Orders Coordinator::give_orders(JobTime now) {
  const std::scoped_lock lock(mutex_);
  now_ = now;
  std::erase_if(jobs_,
                [&](const auto& entry) { return now - entry.second.ended.value_or(now) > settings_.keep_ended; });
  Orders orders{
      .count_interactions = ++steps_ % (settings_.aggregators > 1 ? kStepsPerSample : kStepsPerSampleAlone) == 0,
      .idle = true,
      .stop = stopping_};
  for (auto& [key, job] : jobs_) {
    if (job.ended) continue;
    orders.idle = false;
    const bool over = stopping_ || is_over(job);
    const std::optional<JobTime> horizon =
        over ? JobTime::max() : job.windows.due(now, job.totals.statuses(), settings_.window_bytes);
    if (horizon && job.plan)
      orders.windows.push_back(
          job.windows.order(*job.plan, settings_.aggregators, now, *horizon, job.totals.history().level()));
    if (over) {
      orders.finished.push_back(key);
    } else if (job.next_owners) {
      const PlanStamp stamp{settings_.instance, job.plan ? job.plan->stamp.epoch + 1 : 0};
      orders.plans.push_back({key, stamp, std::move(*job.next_owners)});
      job.next_owners.reset();
    }
  }
  return orders;
}

void Coordinator::take_results(const Orders& orders, const Post& in) {
  const std::scoped_lock lock(mutex_);
  for (std::uint32_t from = 0; from < in.size(); ++from) {
    refused_ += in[from].refused;
    for (const auto& [key, mail] : in[from].jobs) {
      Job& job = jobs_.at(key);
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
  for (const Mail& from : in) {
    for (const auto& [key, mail] : from.jobs) {
      if (mail.ledger) jobs_.at(key).findings.add(*mail.ledger, jobs_.at(key).sites);
    }
  }
  for (const Plan& plan : orders.plans) {
    Job& job = jobs_.at(plan.job);
    if (job.plan) job.moved_ranks += count_moved(job.plan->owners, plan.owners);
    job.plan = plan;
  }
  for (const JobKey key : orders.finished) {
    jobs_.at(key).ended = now_;
    jobs_.at(key).partition.reset();
  }
  for (const WindowOrder& window : orders.windows) judge(jobs_.at(window.job));
  for (auto& [key, job] : jobs_) {
    if (!orders.count_interactions || !job.partition || !job.plan || job.next_owners) continue;
    job.next_owners = job.partition->decide(job.plan->owners, now_);
  }
}

void Coordinator::judge(Job& job) {
  if (settings_.is_archive && !job.ended) return;
  job.findings.judge({.statuses = job.totals.statuses(),
                      .sites = job.sites,
                      .is_archive = settings_.is_archive,
                      .ended = job.ended.has_value(),
                      .lost_events = job.totals.lost_events(),
                      .clock_error = job.sources.clock_error(),
                      .sampling_problem = [&](WorldRank rank) { return job.sources.sampling_problem(rank); },
                      .announce = [&](const Finding& finding) { announce(job, finding); }});
}

std::vector<News> Coordinator::take_news() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

bool Coordinator::any_running() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(jobs_, [](const auto& entry) { return !entry.second.ended; });
}

std::vector<std::string> Coordinator::job_ids() const {
  const std::scoped_lock lock(mutex_);
  std::vector<const Job*> sorted;
  for (const auto& [key, job] : jobs_) sorted.push_back(&job);
  std::ranges::sort(sorted, {}, [](const Job* job) { return std::pair(job->ended.has_value(), job->opened); });
  std::vector<std::string> ids(sorted.size());
  std::ranges::transform(sorted, ids.begin(), [](const Job* job) { return job->info.id; });
  return ids;
}

std::optional<JobReport> Coordinator::report(const std::string& job_id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(jobs_, job_id, [](const auto& entry) { return entry.second.info.id; });
  if (found == jobs_.end()) return std::nullopt;
  const Job& job = found->second;
  JobReport report{.job = job.info};
  job.sources.describe(report, job.ended.value_or(now_), job.ended.has_value());
  History history = job.totals.history();
  job.findings.standstill().chart(history);
  job.totals.describe(report, job.ended.has_value(), history);
  report.sites = job.sites.report();
  report.findings = job.findings.report();
  if (!job.totals.all_ranks_seen() && (job.ended || now_ - job.opened > kWaitForUnseenRanks)) {
    report.notes.insert(report.notes.begin(),
                        "Nothing was seen of " + describe_ranks(report.unseen_ranks()) +
                            ". Likely causes: a node without a collector, a program that is linked statically or "
                            "started without the preload, or an end before MPI_Init returned.");
  }
  report.partition = {.aggregators = settings_.aggregators,
                      .epoch = job.plan ? job.plan->stamp.epoch : 0,
                      .owners = job.plan ? job.plan->owners : job.next_owners.value_or(Owners{}),
                      .moved_ranks = job.moved_ranks};
  job.gauge.describe(report.partition);
  if (job.kernel) describe_kernel(*job.kernel, report);
  return report;
}

void Coordinator::describe_kernel(const KernelRecord& kernel, JobReport& report) const {
  report.kernel = kernel.report();
  report.findings = kernel.findings();
  report.efficiency.reset();
  if (report.kernel->state.fate > KernelFate::kLeft) report.state = JobState::kAborted;
  for (Cell& cell : report.kernel->cells) {
    for (const JobKey key : cell.jobs) {
      if (const auto started = jobs_.find(key); started != jobs_.end()) cell.job_ids.push_back(started->second.info.id);
    }
  }
}

std::optional<std::string> Coordinator::user_of(const std::string& job_id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(jobs_, job_id, [](const auto& entry) { return entry.second.info.id; });
  return found == jobs_.end() ? std::nullopt : std::optional(found->second.info.user);
}

RefusedFrames Coordinator::refused_frames() const {
  const std::scoped_lock lock(mutex_);
  return refused_;
}

}  // namespace waitline
