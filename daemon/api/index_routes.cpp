#include "daemon/api/index_routes.hpp"

#include "daemon/index/questions.hpp"
#include "daemon/index/waste_text.hpp"
#include "exporters/prometheus/prometheus.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

constexpr std::size_t kWasteSeries = 10;
constexpr std::size_t kSlowNodeSeries = 64;

/// Gives the job the name under which its report is found, or none if that is gone.
void name_report(Json& job, const Snapshot& live, const ReportStore* store) {
  const std::string stored = job.at("report");
  const Snapshot::Job* known = live.find(job.at("id").get<std::string>());
  const bool is_live =
      known != nullptr && known->summary()->began.time_since_epoch() / 1s == job.at("started_at").get<std::int64_t>();
  job["report"] = is_live || stored.empty() ? job.at("id") : store->has(stored) ? Json(stored) : Json();
}

}  // namespace

bool asks_index(std::string_view path) {
  path = path.substr(0, path.find('?'));
  return path == kWastePath || path == kListPath;
}

Response IndexRoutes::respond_to(std::string_view path) const try {
  const Fields fields = fields_of(path);
  const bool ranks = path.starts_with(kWastePath);
  std::vector<JobRow> rows;
  for (const Snapshot::Job& job : live.jobs)
    rows.push_back(JobRow::of(outline_object(*job.summary()), static_cast<double>(std::time(nullptr))));
  Json answer = index.read(rows, [&](SQLite::Database& database) {
    if (!ranks) return list_jobs(database, fields, sees_only);
    Json ranking = rank_waste(database, fields, sees_only);
    // They are known from all users' jobs.
    ranking["slow_nodes"] = sees_only.empty() ? slow_nodes(database) : Json::array();
    return ranking;
  });
  for (Json& row : answer.at(ranks ? "rows" : "jobs")) {
    if (!ranks || row.contains("job")) name_report(ranks ? row.at("job") : row, live, store);
  }
  answer["notes"] = index.notes_for(sees_only);
  static const std::string this_server = std::to_string(random_id());
  answer["server"] = this_server;
  answer["is_service"] = is_service;
  answer["is_stored"] = store != nullptr;
  if (ranks && fields.contains("csv")) return {200, "text/csv; charset=utf-8", waste_csv(answer)};
  return {200, kJsonType, answer.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n"};
} catch (const std::invalid_argument& error) {
  return refusal(400, error.what());
}

std::string IndexRoutes::metrics() const {
  WasteSeries series;
  try {
    index.read({}, [&](SQLite::Database& database) {
      for (const char* by : {"user", "account", "program", "cause"}) {
        const Json ranking =
            rank_waste(database, {{"by", by}, {"since", "1d"}, {"limit", std::to_string(kWasteSeries)}}, sees_only);
        series.core_seconds = ranking.at("total").at("core_seconds");
        series.lost_core_seconds = ranking.at("total").at("lost_core_seconds");
        for (const Json& row : ranking.at("rows"))
          series.costliest.push_back({by, row.at("key"), row.at("lost_core_seconds")});
      }
      for (const Json& node : sees_only.empty() ? slow_nodes(database) : Json::array()) {
        if (series.slow_nodes.size() < kSlowNodeSeries) series.slow_nodes.emplace(node.at("node"), node.at("lateness"));
      }
      return Json();
    });
  } catch (const std::runtime_error&) {
    return "";  // the other series tell of a broken index
  }
  return prometheus_text(series);
}

}  // namespace waitline
