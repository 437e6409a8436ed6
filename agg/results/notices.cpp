#include "agg/results/notices.hpp"

#include "core/limits.hpp"

namespace waitline {
namespace {

/// Findings may use half of them.
constexpr std::uint32_t kMaxRecordingsPerJob = 32;
/// More than one step can bring, if they are taken after each.
constexpr std::size_t kMaxNews = 128 * kMaxJobs;

}  // namespace

void Notices::announce(JobRecord& job, const Finding& finding, bool has_recorder) {
  tell({.job_id = job.info.id, .finding = finding, .is_of_single = job.info.is_single()});
  if (has_recorder && finding.active && job.info.kind == JobKind::kMpi && job.recordings < kMaxRecordingsPerJob / 2)
    recordings_.push_back({job.info.key, ++job.recordings, finding.id});
}

void Notices::tell(News news) {
  if (news_.size() < kMaxNews) news_.push_back(std::move(news));
}

RecordingVerdict Notices::order_recording(JobRecord* job) {
  using enum RecordingVerdict::Kind;
  if (job == nullptr || job->ended) return {kJobHasEnded};
  if (job->info.kind == JobKind::kKernel) return {kJobIsKernel};
  if (job->info.kind != JobKind::kMpi) return {kJobLacksMpi};
  if (job->recordings == kMaxRecordingsPerJob) return {kTooMany, job->recordings};
  recordings_.push_back({job->info.key, ++job->recordings});
  return {kOrdered, job->recordings};
}

}  // namespace waitline
