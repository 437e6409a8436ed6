#include "agg/results/first_plan.hpp"

#include "agg/partition/planner.hpp"

namespace waitline {
namespace {

AggregatorRank least_busy(const JobRecords& jobs, std::uint32_t aggregators) {
  // Jobs that have only just begun have no events yet, so each rank counts as a hundred a second.
  constexpr std::uint64_t kAssumedEvents = 100;
  std::vector<std::uint64_t> loads(aggregators);
  for (const auto& [key, job] : jobs) {
    if (job->ended) continue;
    std::ranges::transform(loads, job->partition_gauge.events(), loads.begin(), std::plus{});
    for (const AggregatorRank owner : job->plan ? job->plan->owners : job->next_owners.value_or(Owners{}))
      loads[raw(owner)] += kAssumedEvents;
  }
  // Of equal ones the last, since aggregator 0 has other duties.
  return AggregatorRank{static_cast<std::uint32_t>(loads.rend() - std::min_element(loads.rbegin(), loads.rend()) - 1)};
}

}  // namespace

void lay_out(JobRecord& job, const JobRecords& others, const CoordinatorSettings& settings, JobTime now) {
  const std::uint32_t ranks = job.info.ranks;
  const bool whole = ranks <= settings.whole_up_to || settings.aggregators == 1;
  job.next_owners =
      whole ? Owners(ranks, least_busy(others, settings.aggregators)) : block_owners(ranks, settings.aggregators);
  job.partition_gauge = PartitionGauge(settings.aggregators);
  if (!whole && settings.rolling) job.partition.emplace(ranks, settings.aggregators, now, settings.planner);
}

const Plan& resume_plan(JobRecord& job, const JobRecords& others, const CoordinatorSettings& settings, JobTime now) {
  lay_out(job, others, settings, now);
  Owners owners = std::exchange(job.next_owners, std::nullopt).value_or(Owners{});
  if (job.plan && job.partition && raw(std::ranges::max(job.plan->owners)) + 1 == settings.aggregators)
    owners = job.plan->owners;
  const PlanStamp stamp{settings.instance, job.plan ? job.plan->stamp.epoch : 0};
  return job.plan.emplace(Plan{job.info.key, stamp, std::move(owners)});
}

}  // namespace waitline
