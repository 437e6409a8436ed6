#include "exporters/http/routes.hpp"

#include "core/text.hpp"
#include "exporters/json/json.hpp"
#include "exporters/prometheus/prometheus.hpp"
#include "exporters/text/text_report.hpp"
#include "exporters/view/page.hpp"

namespace waitline {
namespace {

std::string overview(const Snapshot& snapshot) {
  std::string text;
  for (const Snapshot::Job& job : snapshot.jobs) text += text_status(*job.report()) + "\n";
  return text.empty() ? std::string(kNoJobText) : text;
}

}  // namespace

Response refusal(int status, const std::string& cause) { return {status, kJsonType, error_json(cause)}; }

Response respond(const Snapshot& snapshot, std::string_view path) {
  if (path == "/") return {200, "text/html; charset=utf-8", live_page()};
  if (path == "/top") return {200, kTextType, overview(snapshot)};
  if (path == "/healthz") return {200, kTextType, "ok\n"};
  if (path == "/metrics") return {200, "text/plain; version=0.0.4; charset=utf-8", prometheus_text(snapshot)};
  if (path == "/api/v1/jobs" || path == kJobPrefix) return {200, kJsonType, jobs_json(snapshot)};
  if (!path.starts_with(kJobPrefix)) return refusal(404, "no such route: " + printable(path));
  const std::string id(path.substr(kJobPrefix.size()));
  if (const Snapshot::Job* job = snapshot.find(id)) return {200, kJsonType, report_json(*job->report())};
  return refusal(404, "no such job: " + printable(id));
}

}  // namespace waitline
