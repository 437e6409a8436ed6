#include "daemon/api/report_routes.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "core/text.hpp"
#include "exporters/json/json.hpp"
#include "exporters/text/text_layout.hpp"
#include "exporters/text/text_report.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostStepsShown = 20;

struct KnownJob {
  std::string id;
  std::string user;
  std::string array_task;
  const ReportStore::Entry* stored = nullptr;
};

/// Of jobs with the same id, the latest. The oldest comes first.
std::vector<KnownJob> known_jobs(const Snapshot& live, const std::vector<ReportStore::Entry>& stored) {
  std::vector<KnownJob> jobs;
  std::map<std::string, std::size_t> places;
  const auto place_of = [&](const std::string& id) -> KnownJob& {
    const auto [place, is_new] = places.try_emplace(id, jobs.size());
    return is_new ? jobs.emplace_back(KnownJob{id}) : jobs[place->second];
  };
  for (const ReportStore::Entry& entry : stored) place_of(entry.id) = {entry.id, entry.user, entry.array_task, &entry};
  for (const Snapshot::Job& one : live.jobs) {
    const JobInfo& info = one.info;
    KnownJob& job = place_of(info.id);
    job = {info.id, info.user, info.slurm.array_task, job.stored};
  }

  return jobs;
}

Response list_of(const std::vector<KnownJob>& jobs, bool as_json) {
  constexpr std::string_view kRow = "{:<24} {:<16} {}\n";
  std::string text = jobs.empty() ? std::string(kNoJobText) : fmt::format(kRow, "job", "user", "ended");
  nlohmann::json list = nlohmann::json::array();
  for (const auto& [id, user, array_task, stored] : jobs) {
    const std::time_t time = stored != nullptr ? std::chrono::system_clock::to_time_t(stored->ended) : 0;
    text += fmt::format(kRow, id, user, stored != nullptr ? format_date(time) : "not stored yet");
    list.push_back(
        {{"id", id}, {"user", user}, {"stored_at", stored != nullptr ? nlohmann::json(time) : nlohmann::json()}});
  }
  return as_json ? Response{200, kJsonType, nlohmann::json{{"reports", list}}.dump() + "\n"}
                 : Response{200, kTextType, text};
}

void keep_named(std::vector<KnownJob>& jobs, const std::string& id) {
  const bool exact = std::ranges::count(jobs, id, &KnownJob::id) > 0;
  std::erase_if(jobs,
                [&](const KnownJob& job) { return exact ? job.id != id : !is_step_of(id, job.id, job.array_task); });
}

}  // namespace

bool is_step_of(const std::string& name, const std::string& id, const std::string& array_task) {
  return !name.empty() && (id.starts_with(name + ".") || array_task == name);
}

bool asks_for_report(std::string_view path) {
  return std::ranges::any_of(std::array{kReportsPath, kJsonReportsPath}, [&](std::string_view route) {
    return path.starts_with(route) && (path == route || path[route.size()] == '/');
  });
}

Response respond_with_report(const Snapshot& live, const std::vector<ReportStore::Entry>& stored,
                             std::string_view path) {
  const bool as_json = path.starts_with(kJsonReportsPath);
  path.remove_prefix((as_json ? kJsonReportsPath : kReportsPath).size());
  std::vector<KnownJob> jobs = known_jobs(live, stored);
  if (path.size() <= 1) return list_of(jobs, as_json);

  const std::string id = printable(path.substr(1));
  keep_named(jobs, id);
  if (jobs.empty())
    return refusal(404, "there is no report of job " + id + "; 'waitline report' lists those that you may see");
  if (jobs.size() > (as_json ? 1 : kMostStepsShown))
    return refusal(409, fmt::format("job {} has {} steps; name one, from {} to {}", id, jobs.size(), jobs.front().id,
                                    jobs.back().id));
  Response response{200, as_json ? kJsonType : kTextType};
  for (const KnownJob& job : jobs) {
    if (!response.body.empty()) response.body += "\n";
    if (const Snapshot::Job* known = live.find(job.id)) {
      response.body += (as_json ? report_json : text_report)(*known->report());
    } else if (job.stored != nullptr) {
      response.body += as_json ? job.stored->read_json() : job.stored->read_text();
    }
  }
  return response;
}

}  // namespace waitline
