#include "daemon/api/aggregator_routes.hpp"

#include "core/text.hpp"
#include "daemon/api/index_routes.hpp"
#include "daemon/api/page_routes.hpp"
#include "daemon/api/report_routes.hpp"

namespace waitline {
namespace {

Response tell_verdict(const std::optional<RecordingVerdict>& verdict, const std::string& id) {
  using enum RecordingVerdict::Kind;
  if (!verdict) return refusal(503, "the analysis is held up; the recording may come later");
  if (verdict->kind == kJobHasEnded) return refusal(409, "job " + id + " has ended");
  if (verdict->kind == kJobIsKernel)
    return refusal(409, "job " + id + " is a notebook; trace its cells with %%waitline");
  if (verdict->kind == kJobLacksMpi)
    return refusal(409, "job " + id + " makes no MPI calls, so there is nothing to record");
  if (verdict->kind == kTooMany)
    return refusal(409, "job " + id + " has " + counted(verdict->count, "recording") + " already");
  return {202, kJsonType, "{\"recording\":" + std::to_string(verdict->count) + "}\n"};
}

void add_earlier_runs(Snapshot& jobs, const JobIndex& index) {
  for (Snapshot::Job& job : jobs.jobs) {
    if (!job.full) continue;
    job.full = [&index, plain = std::move(job.full)] {
      const std::shared_ptr<const JobReport> report = plain();
      return report->state == JobState::kFinished ? std::make_shared<const JobReport>(index.with_earlier_run(*report))
                                                  : report;
    };
  }
}

}  // namespace

Wanted reports_needed_for(std::string_view path) {
  if (path == "/metrics" || path == "/top") return every_report;
  if (path == "/api/v1/jobs" || path == kJobPrefix || asks_index(path))
    return [](const JobInfo&) { return Detail::kSummary; };
  return [whole = std::string(path), last = std::string(path.substr(path.rfind('/') + 1))](const JobInfo& job) {
    const bool is_named = whole.find(job.id) != std::string::npos || is_step_of(last, job.id, job.slurm.array_task);
    return is_named ? Detail::kFull : Detail::kNone;
  };
}

Response AggregatorRoutes::respond_to(const Viewer& viewer, std::string_view method, std::string_view path) const {
  constexpr std::string_view kRecordings = "/recordings";
  Snapshot jobs = snapshot->seen_by(viewer.sees_only);
  if (method == "GET") {
    if (asks_index(path)) {
      std::optional<JobIndex> of_live_jobs;
      return IndexRoutes{index != nullptr ? *index : of_live_jobs.emplace(), store, jobs, viewer.sees_only, is_service}
          .respond_to(path);
    }
    if (index != nullptr && path == "/metrics") {
      Response response = respond(jobs, path);
      response.body += IndexRoutes{*index, store, jobs, viewer.sees_only}.metrics();
      return response;
    }
    if (index != nullptr && path != "/top") add_earlier_runs(jobs, *index);
    if (std::optional<Response> response = respond_to_page(jobs, store, viewer, path)) return std::move(*response);
    if (!asks_for_report(path)) return respond(jobs, path);
    return respond_with_report(
        jobs, store != nullptr ? store->entries_of(viewer.sees_only) : std::vector<ReportStore::Entry>{}, path);
  }
  if (method != "POST" || !path.starts_with(kJobPrefix) || !path.substr(kJobPrefix.size()).ends_with(kRecordings))
    return refusal(405, "only GET and HEAD are allowed here");
  const std::string id =
      printable(path.substr(kJobPrefix.size(), path.size() - kJobPrefix.size() - kRecordings.size()));
  if (jobs.find(id) == nullptr) return refusal(404, "no such job: " + id);
  if (!order_recording) return refusal(409, "there is no flight recorder; start Waitline with --recorder FOLDER");
  return tell_verdict(order_recording(id), id);
}

}  // namespace waitline
