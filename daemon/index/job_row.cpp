#include "daemon/index/job_row.hpp"

#include <fmt/core.h>

#include <charconv>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "exporters/json/stored_numbers.hpp"

namespace waitline {
namespace {

/// No time of a job is beyond this, so that all stay whole numbers in microseconds.
constexpr double kMostSeconds = 1e10;
constexpr std::size_t kBytesOfName = 200;

std::string name_at(const Json& object, const char* key) {
  return object.is_object() ? printable(object.value(key, ""), kBytesOfName) : "";
}

double amount_at(const Json& object, const char* key, double otherwise) {
  return std::clamp(object.contains(key) && !object.at(key).is_null() ? object.at(key).get<double>() : otherwise, 0.0,
                    kMostSeconds);
}

std::int64_t count_at(const Json& object, const char* key, std::int64_t otherwise) {
  return static_cast<std::int64_t>(amount_at(object, key, static_cast<double>(otherwise)));
}

void add_findings(const Json& findings, JobRow& row) {
  std::map<std::string, double> savings;
  std::string first;
  for (const Json& finding : findings) {
    const Json& code = finding.at("cause");
    const std::string reason = name_at(finding, "reason");
    const std::string place =
        CodePlace{name_at(code, "function"), printable(code.value("file", "")), count_or(code, "line", 0)}.text();
    const std::string cause = place.empty() ? "(" + reason + ")" : place;
    if (row.reason.empty() && (row.state != "running" || finding.value("active", true)))
      std::tie(row.reason, row.cause, first) = std::tuple(reason, place, cause);
    const double saving = amount_at(finding, "saving_seconds", 0);
    if (saving > 0) savings[cause] += saving;
    row.saving = std::min(row.saving + saving, row.elapsed);
  }
  if (row.idle_gpu_seconds > 0 && !first.empty()) {
    row.causes.add(first, 1e3 * savings[first]);
    savings.erase(first);
  }
  for (const auto& [cause, saving] : savings) row.causes.add(cause, 1e3 * saving);
}

}  // namespace

void Portions::add(const std::string& key, double weight) {
  lines += fmt::format("{:.0f}", std::max(weight, 1.0)) + mark_of(key);
}

void Portions::for_each(std::string_view lines, const std::function<void(std::string_view, double)>& visit) {
  // A ranking reads millions of these, so the room for them is kept.
  thread_local std::vector<std::pair<std::string_view, double>> weights;
  weights.clear();
  double sum = 0;
  for (std::size_t end = 0; (end = lines.find('\n')) != std::string_view::npos; lines.remove_prefix(end + 1)) {
    std::uint64_t weight = 0;
    const char* const tab = std::from_chars(lines.begin(), lines.begin() + end, weight).ptr;
    if (weight == 0 || *tab != '\t') continue;
    sum += weights.emplace_back(std::string_view(tab + 1, lines.begin() + end), static_cast<double>(weight)).second;
  }
  for (const auto& [key, weight] : weights) visit(key, weight / sum);
}

JobRow JobRow::of(const Json& report, double written_at) {
  const Json& job = report.at("job");
  const Json slurm = job.value("slurm", Json());
  JobRow row{.id = printable(job.at("id").get<std::string>()),
             .user = printable(job.value("user", "")),
             .account = name_at(job, "account"),
             .partition = name_at(job, "partition"),
             .name = name_at(job, "name"),
             .program = name_at(job, "program"),
             .slurm_job = name_at(slurm, "job"),
             .array_task = name_at(slurm, "array_task"),
             .is_slurm_step = !name_at(slurm, "step").empty(),
             .state = name_at(job, "state"),
             .elapsed = amount_at(job, "elapsed_seconds", 0),
             .ranks = std::min<std::int64_t>(count_at(job, "ranks", 0), kMaxRanks)};
  row.started_at = amount_at(job, "started_at", written_at - row.elapsed);
  const std::int64_t threads_each = std::min<std::int64_t>(count_at(job, "threads", 1), kMaxRanks);
  row.threads = row.ranks * threads_each;
  row.cores = count_at(job, "cores", row.threads);
  const Json& efficiency = report.at("efficiency");
  const Json overall = efficiency.value("overall", efficiency.value("parallel", Json()));
  if (overall.is_number() && has_ranks(job)) row.efficiency = overall;
  if (const Json gpus = report.value("gpus", Json()); gpus.is_object()) {
    row.gpu_seconds = amount_at(gpus, "held_seconds", 0);
    row.idle_gpu_seconds = std::min(amount_at(gpus, "idle_seconds", 0), row.gpu_seconds);
  }
  add_findings(report.at("findings"), row);
  for (const Json& node : report.at("nodes"))
    row.nodes.add(name_at(node, "name"),
                  amount_at(node, "cores", static_cast<double>(node.value("ranks", Json()).size())));
  return row;
}

std::int64_t JobRow::ended_us() const { return std::llround(1e6 * (started_at + elapsed)); }

std::string JobRow::words() const {
  return searchable(fmt::format("{} {} {} {} {} {} {} {} {} {}", id, array_task, user, account, partition, name,
                                program, state, reason, cause));
}

std::string searchable(std::string text) {
  // So that "more_work" finds "more work".
  for (char& letter : text)
    letter = letter == '_' ? ' ' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

std::vector<NodePace> paces_of(const Json& report) {
  const Json& job = report.at("job");
  if (job.at("state") != "finished" || job.value("type", "mpi") != "mpi" || job.at("ranks_seen") != job.at("ranks") ||
      report.at("nodes").size() < 2)
    return {};
  WorkOfRanks work{report.at("useful_seconds")};
  for (const Json& node : report.at("nodes"))
    work.nodes.push_back({name_at(node, "name"), as_counts(node.at("ranks"))});
  for (const Json& function : report.value("profile", Json::array())) {
    work.functions.push_back({name_at(function, "function"), amount_at(function, "seconds", 0),
                              amount_at(function, "most_seconds", 0), count_or(function, "most_on_rank", 0)});
  }
  return paces_in(work);
}

}  // namespace waitline
