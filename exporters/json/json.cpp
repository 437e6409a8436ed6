#include "exporters/json/json.hpp"

#include "core/breakdown.hpp"
#include "exporters/call_places.hpp"
#include "exporters/json/json_overview.hpp"
#include "exporters/text/finding_text.hpp"
#include "exporters/text/note_text.hpp"
#include "exporters/text/profile_text.hpp"

namespace waitline {
namespace {

constexpr int kSchema = 1;
constexpr std::size_t kCellsInView = 50;
constexpr std::size_t kSitesPerMetric = 100;

std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n"; }

Json slurm_of(const SlurmIds& slurm) {
  if (slurm.job.empty()) return {};
  return {{"job", slurm.job}, {"step", slurm.step}, {"array_task", slurm.array_task}, {"restarts", slurm.restarts}};
}

Json job_of(const JobReport& report) {
  std::uint64_t cores = 0;
  for (const NodeReport& node : report.nodes) cores += report.cores_on(node);
  return {{"id", report.job.id},
          {"program", report.job.program},
          {"type", name_of(report.job.kind)},
          {"user", report.job.user},
          {"name", report.job.name},
          {"slurm", slurm_of(report.job.slurm)},
          {"account", report.course.allocation.account},
          {"partition", report.course.allocation.partition},
          {"ranks", report.job.ranks},
          {"cores", cores},
          {"ranks_seen", report.ranks_seen()},
          {"unseen_ranks", report.unseen_ranks()},
          {"threads", report.ranks.empty() ? 1 : std::ranges::max(report.ranks, {}, &RankReport::threads).threads},
          {"started_at",
           report.is_of_archive() || report.began == JobTime{} ? Json() : Json(report.began.time_since_epoch() / 1s)},
          {"elapsed_seconds", seconds(report.elapsed)},
          {"rank_seconds", seconds(report.rank_time())},
          {"analysed_share", report.analysed_share},
          {"state", name_of(report.state)}};
}

Json metric_of(Metric metric, const JobReport& report, std::vector<CallPlace>& places) {
  Json by_rank = Json::array();
  for (const RankReport& rank : report.ranks) by_rank.push_back(seconds(rank.metrics[metric]));
  std::ranges::stable_sort(places, std::greater{},
                           [&](const CallPlace& place) { return place.totals.metrics[metric]; });
  std::map<std::string, TimeSum> regions;
  Json by_site = Json::array();
  for (const CallPlace& place : places) {
    const TimeSum time = place.totals.metrics[metric];
    if (time == 0ns) break;
    regions[place.call] += time;
    if (by_site.size() == kSitesPerMetric) continue;
    by_site.push_back({{"region", place.call},
                       {"function", place.place.function},
                       {"file", place.place.file},
                       {"line", place.place.line},
                       {"seconds", seconds(time)}});
  }
  Json by_region = Json::object();
  for (const auto& [region, time] : regions) by_region[region] = seconds(time);
  return {
      {"total", seconds(report.totals[metric])}, {"by_rank", by_rank}, {"by_region", by_region}, {"by_site", by_site}};
}

Json efficiency_of(const JobReport& report) {
  const std::optional<Efficiency>& ranks = report.efficiency;
  const std::optional<ThreadEfficiency> threads = thread_efficiency(report);
  const std::optional<double> overall = overall_efficiency(report);
  return {{"overall", overall ? Json(*overall) : Json()},
          {"parallel", ranks ? Json(ranks->parallel()) : Json()},
          {"load_balance", ranks ? Json(ranks->load_balance) : Json()},
          {"communication", ranks ? Json(ranks->communication) : Json()},
          {"threads", threads ? Json(threads->both()) : Json()},
          {"thread_serialisation", threads ? Json(threads->serialisation) : Json()},
          {"thread_load_balance", threads ? Json(threads->load_balance) : Json()}};
}

Json breakdown_of(const JobReport& report) {
  Json shares = Json::object();
  for (const TimeShare& part : breakdown(report)) shares[std::string(part.name)] = part.share;
  return shares;
}

Json useful_seconds_of(const JobReport& report) {
  Json useful = Json::array();
  for (const RankReport& rank : report.ranks) useful.push_back(rank.seen ? Json(seconds(rank.useful)) : Json());
  return useful;
}

Json nodes_of(const JobReport& report) {
  Json nodes = Json::array();
  for (const NodeReport& node : report.nodes) {
    nodes.push_back(
        {{"name", node.name},
         {"ranks", node.ranks},
         {"cores", report.cores_on(node)},
         {"clock_uncertainty_seconds", node.clock_uncertainty ? Json(seconds(*node.clock_uncertainty)) : Json()},
         {"peak_memory_bytes", node.memory.peak > 0 ? Json(node.memory.peak) : Json()},
         {"memory_limit_bytes", node.memory.limit > 0 ? Json(node.memory.limit) : Json()},
         {"silent_seconds", seconds(node.silent_for)}});
  }
  return nodes;
}

Json partition_of(const PartitionReport& partition) {
  return {
      {"aggregators", partition.aggregators}, {"epoch", partition.epoch},     {"owner", partition.owners},
      {"cross_share", partition.cross_share}, {"balance", partition.balance}, {"moved_ranks", partition.moved_ranks}};
}

Json notes_of(const JobReport& report) {
  Json notes = Json::array();
  for (const Note& note : report.notes) notes.push_back(describe(note));
  return notes;
}

Json own_lines_of(const JobReport& report) {
  Json lines = Json::array();
  for (const OwnLine& line : report.own_lines) {
    lines.push_back({{"function", line.place.function},
                     {"file", line.place.file},
                     {"line", line.place.line},
                     {"seconds", seconds(line.time)},
                     {"calls", line.callee}});
  }
  return lines;
}

Json members_of(const JobReport& report) {
  Json members = Json::array();
  for (const Member& member : report.members) {
    members.push_back({{"kind", name_of(member.kind)},
                       {"name", member.name},
                       {"id", member.id != 0 ? Json(member.id) : Json()},
                       {"seconds", seconds(member.alive)},
                       {"cpu_seconds", seconds(member.running)}});
  }
  return members;
}

Json view_of(const JobReport& report, std::size_t cells) {
  Json json{{"schema", kSchema},
            {"job", job_of(report)},
            {"complete", report.is_complete()},
            {"notes", notes_of(report)},
            {"findings", findings_json(report.findings, report)},
            {"minor_findings", findings_json(report.minor_findings, report)},
            {"events",
             {{"analysed", report.analysed},
              {"dropped", report.losses.dropped},
              {"unmatched", report.losses.unmatched},
              {"incomplete_collectives", report.losses.incomplete}}},
            {"traffic", {{"messages", report.traffic.messages}, {"bytes", report.traffic.bytes}}},
            {"efficiency", efficiency_of(report)},
            {"history", history_json(report)},
            {"matrix", matrix_json(report)},
            {"call_tree", call_tree_json(report)},
            {"breakdown", breakdown_of(report)},
            {"io",
             {{"read_bytes", report.over_ranks(&RankReport::read)},
              {"written_bytes", report.over_ranks(&RankReport::written)}}},
            {"profile", profile_json(report)},
            {"own_lines", own_lines_of(report)},
            {"members", members_of(report)},
            {"steps", steps_json(report)},
            {"memory", memory_json(report)},
            {"gpus", gpus_json(report)},
            {"gpu_waits", gpu_waits_json(report)},
            {"files", files_json(report)},
            {"allocation", allocation_json(report)},
            {"earlier_run", earlier_run_json(report)},
            {"profile_over_time", profile_over_time_json(report)},
            {"profile_caveat", profile_caveat(report)}};
  const Assessment calm = verdict(report);
  json["verdict"] = {{"text", calm.text}, {"calm", calm.is_calm}};
  if (report.kernel) {
    json["kernel"] = kernel_json(*report.kernel, report);
    json["cells"] = cells_json(*report.kernel, cells);
  }
  return json;
}

}  // namespace

Json view_object(const JobReport& report) { return view_of(report, kCellsInView); }

Json outline_object(const JobReport& report) {
  Json json{
      {"job", job_of(report)},
      {"efficiency", efficiency_of(report)},
      {"gpus", {{"held_seconds", report.course.gpus.held_seconds}, {"idle_seconds", report.course.gpus.idle_seconds}}},
      {"findings", Json::array()},
      {"nodes", Json::array()}};
  for (const Finding& finding : report.findings) {
    const CodePlace place = parties_and_places(finding).cause.place;
    json["findings"].push_back({{"reason", name_of(finding.reason)},
                                {"active", finding.active},
                                {"saving_seconds", seconds(saving_if_spread(finding, report.job.ranks))},
                                {"cause", {{"function", place.function}, {"file", place.file}, {"line", place.line}}}});
  }
  for (const NodeReport& node : report.nodes)
    json["nodes"].push_back({{"name", node.name}, {"cores", report.cores_on(node)}});
  return json;
}

std::string view_json(const JobReport& report) { return text_of(view_object(report)); }

std::string report_json(const JobReport& report) {
  Json json = view_of(report, kMaxCells);
  std::vector<CallPlace> places = call_places(report);
  for (const MetricInfo& entry : kMetrics)
    json["metrics"][std::string(entry.name)] = metric_of(entry.metric, report, places);
  json["useful_seconds"] = useful_seconds_of(report);
  json["nodes"] = nodes_of(report);
  json["partition"] = partition_of(report.partition);
  json["gauges"] = gauges_json(report);
  Json& peaks = json["memory"]["peak_bytes_by_rank"] = Json::array();
  for (const RankReport& rank : report.ranks) peaks.push_back(rank.peak_memory > 0 ? Json(rank.peak_memory) : Json());
  json["command_hash"] = report.command != 0 ? Json(std::to_string(report.command)) : Json();
  return text_of(json);
}

std::string jobs_json(const Snapshot& snapshot) {
  Json jobs = Json::array();
  for (const Snapshot::Job& job : snapshot.jobs) {
    const std::shared_ptr<const JobReport> report = job.summary();
    jobs.push_back(job_of(*report));
    jobs.back().erase("unseen_ranks");
    jobs.back()["efficiency"] = efficiency_of(*report);
    jobs.back()["active_findings"] = std::ranges::count(report->findings, true, &Finding::active);
    const auto first = std::ranges::find_if(report->findings, [&](const Finding& finding) {
      return finding.active || report->state != JobState::kRunning;
    });
    jobs.back()["first_reason"] = first != report->findings.end() ? Json(name_of(first->reason)) : Json();
  }
  return text_of({{"jobs", jobs}});
}

std::string error_json(const std::string& message) { return text_of({{"error", message}}); }

}  // namespace waitline
