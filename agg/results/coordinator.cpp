#include "agg/results/coordinator.hpp"

#include <algorithm>

#include "agg/results/first_plan.hpp"
#include "agg/results/judging.hpp"

namespace waitline {
namespace {

constexpr std::uint64_t kStepsPerSample = 2;
/// With no plan to make, only the matrix and the findings need them.
constexpr std::uint64_t kStepsPerSampleAlone = 8;

/// A rank lives once. A collector that is new, and has yet to send any of its events, has then found a later job.
bool is_of_later_job(const Announcement& announcement, const JobRecord& job) {
  const Statuses& statuses = job.totals.statuses();
  return !announcement.closed && announcement.known_plan.instance == 0 && !job.sources.knows(announcement.source) &&
         std::ranges::any_of(announcement.ranks, [&](WorldRank rank) {
           return raw(rank) < statuses.size() && statuses[raw(rank)].value_or(RankStatus{}).ended;
         });
}

}  // namespace

Coordinator::Standing Coordinator::hear(const Announcement& announcement, JobTime now) {
  JobRecord* job = jobs_.find(announcement.job.key);
  if (job != nullptr && is_of_later_job(announcement, *job)) {
    job->kept_until = now + JobRecord::kKeptForLaterJob;
    return Standing::kKeyIsTaken;
  }
  if (job == nullptr) {
    // A collector repeats its closing until it is answered, and by then the job may be forgotten.
    if (announcement.closed) return Standing::kEnded;
    job = jobs_.open(announcement.job, settings_.findings, now);
    if (job != nullptr) lay_out(*job, jobs_.records, settings_, now);
  }
  if (job != nullptr &&
      (job->ended || (announcement.job.ranks == job->info.ranks && job->sources.hear(announcement, now)))) {
    if (!job->ended && (announcement.course.memory.peak > 0 || announcement.course.death)) job->has_new_course = true;
    if (keeps_ && announcement.closed && job->sources.has_unkept_close()) return Standing::kClosing;
    return job->ended ? Standing::kEnded : Standing::kRunning;
  }
  ++health_.refused.over_limit;
  return Standing::kRefused;
}

void Coordinator::hear_from(const std::string& node, std::uint64_t post, JobTime now) {
  roll_call_.hear(node, post, now);
}

void Coordinator::excuse_silence(JobTime now) {
  for (auto& [key, job] : jobs_.records) {
    if (!job->ended) job->sources.resume(now);
  }
}

Orders Coordinator::resume(JobTime now) {
  now_ = now;
  Orders orders;
  for (auto& [key, job] : std::exchange(jobs_.records, {})) {
    job->findings.resume(job->info.ranks, settings_.findings);
    if (job->ended) {
      job->totals.close();
    } else {
      job->sources.resume(now);
      orders.plans.push_back(resume_plan(*job, jobs_.records, settings_, now));
    }
    jobs_.records.emplace(key, std::move(job));
  }
  return orders;
}

void Coordinator::note_kept(bool will_keep) {
  keeps_ = will_keep;
  kept_at_ = now_;
  for (auto& [key, job] : jobs_.records) job->sources.note_kept();
}

const Plan* Coordinator::plan(JobKey job) const {
  const JobRecord* record = jobs_.find(job);
  return record != nullptr && record->plan ? &*record->plan : nullptr;
}

void Coordinator::impose(JobKey job, Owners owners) { jobs_.records.at(job)->next_owners = std::move(owners); }

bool Coordinator::is_over(const JobRecord& job) const {
  const Duration silence = job.sources.silence(now_);
  if (!job.sources.all_closed()) return silence > settings_.give_up_after;
  return job.totals.all_ranks_seen() || silence > JobRecord::kWaitForUnseenRanks;
}

Orders Coordinator::give_orders(JobTime now) {
  now_ = now;
  std::erase_if(jobs_.records, [&](const auto& entry) {
    const JobTime ended = entry.second->ended.value_or(now);
    return now - ended > settings_.keep_ended && now > entry.second->kept_until && (!keeps_ || ended <= kept_at_);
  });
  Orders orders{
      .recordings = notices_.take_recordings(),
      .checkpoint = std::exchange(checkpoint_due_, false),
      .count_interactions = ++steps_ % (settings_.aggregators > 1 ? kStepsPerSample : kStepsPerSampleAlone) == 0,
      .idle = true,
      .stop = stopping_ || suspending_};
  for (auto& [key, job] : jobs_.records) {
    if (job->ended) continue;
    orders.idle = false;
    job->sources.close_superseded(roll_call_);
    job->budget.follow(settings_.budget, job->sources.cost(), now);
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

void Coordinator::add_ledgers(Post& in) {
  for (std::uint32_t from = 0; from < in.size(); ++from) {
    health_.refused += in[from].refused;
    health_.aggregators.resize(in.size());
    health_.aggregators[from] = in[from].usage;
    for (const auto& [key, mail] : in[from].jobs) {
      JobRecord& job = *jobs_.records.at(key);
      job.sites.define(mail.sites);
      if (!mail.ledger) continue;
      job.sites.add(*mail.ledger);
      job.totals.add(*mail.ledger);
      job.windows.add(*mail.ledger);
      job.extrapolation.add(*mail.ledger, job.info.ranks);
      job.partition_gauge.add(AggregatorRank{from}, *mail.ledger, now_);
      if (job.partition) job.partition->add(*mail.ledger);
    }
  }
  // Only now are all sites known that the ledgers name.
  for (Mail& from : in) {
    for (auto& [key, mail] : from.jobs) {
      // A large job's is hundreds of megabytes, which its judging needs next.
      if (mail.ledger) Judging(*jobs_.records.at(key), settings_, notices_).add(std::move(*mail.ledger));
    }
  }
  for (auto& [key, job] : jobs_.records) Judging(*job, settings_, notices_).judge_new_gauges();
}

void Coordinator::take_results(const Orders& orders, Post& in) {
  add_ledgers(in);
  for (const WindowOrder& window : orders.windows) jobs_.records.at(window.job)->estimate_pause(window.horizon);
  for (const Plan& plan : orders.plans) {
    JobRecord& job = *jobs_.records.at(plan.job);
    if (job.plan) job.moved_ranks += count_moved(job.plan->owners, plan.owners);
    job.plan = plan;
  }
  for (const JobKey key : orders.finished) {
    jobs_.records.at(key)->ended = now_;
    jobs_.records.at(key)->partition.reset();
    jobs_.records.at(key)->extrapolation.close();
    jobs_.records.at(key)->totals.close();
  }
  for (const WindowOrder& window : orders.windows)
    Judging(*jobs_.records.at(window.job), settings_, notices_).judge(window.horizon);
  for (auto& [key, job] : jobs_.records) {
    Judging(*job, settings_, notices_).take_back(orders.stop);
    if (!orders.count_interactions || !job->partition || !job->plan || job->next_owners) continue;
    job->next_owners = job->partition->decide(job->plan->owners, now_);
  }
}

Snapshot Coordinator::snapshot(const Wanted& wanted, const Snapshot& earlier, bool is_same_step) const {
  Snapshot snapshot{reports().jobs(wanted, earlier, is_same_step), health_};
  roll_call_.describe(snapshot.health, now_);
  return snapshot;
}

}  // namespace waitline
