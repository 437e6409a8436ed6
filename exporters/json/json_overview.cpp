#include "exporters/json/json_overview.hpp"

#include <cmath>

#include "core/breakdown.hpp"
#include "exporters/call_tree.hpp"
#include "exporters/text/finding_text.hpp"
#include "exporters/text/reason_text.hpp"

namespace waitline {
namespace {

Json place_of(const CodePlace& place) {
  return {{"function", place.function}, {"file", place.file}, {"line", place.line}};
}

/// Pairs of a first and a last rank.
Json peers_of(std::uint64_t groups, std::uint32_t ranks) {
  const std::uint32_t size = RankGroups(ranks).size();
  Json ranges = Json::array();
  for (std::uint32_t group = 0; group < RankGroups::kMost; ++group) {
    if ((groups >> group & 1U) == 0) continue;
    if (group == 0 || (groups >> (group - 1) & 1U) == 0) ranges.push_back({group * size, 0});
    ranges.back()[1] = std::min(ranks, (group + 1) * size) - 1;
  }
  return ranges;
}

Json share_of(TimeSum part, TimeSum known) {
  return known > 0ns ? Json(std::round(1000 * std::clamp(ratio(part, known), 0.0, 1.0)) / 1000) : Json();
}

Json example_json(const Example& example) {
  constexpr auto kDoings = std::to_array<const char*>({"work", "cause", "call", "wait"});
  Json rows = Json::array();
  for (const Example::Row& row : example.rows) {
    Json spans = Json::array();
    for (const auto& [from, to, doing, name] : row.spans)
      spans.push_back({{"from", seconds(from)}, {"to", seconds(to)}, {"kind", kDoings.at(raw(doing))}, {"name", name}});
    rows.push_back({{"rank", row.rank}, {"thread", row.thread}, {"name", row.name}, {"spans", spans}});
  }
  Json arrows = Json::array();
  for (const auto& [from_row, from, to_row, to] : example.arrows)
    arrows.push_back({{"from_row", from_row}, {"from", seconds(from)}, {"to_row", to_row}, {"to", seconds(to)}});
  return {{"start_seconds", seconds(example.start)},
          {"end_seconds", seconds(example.end)},
          {"in_order", example.is_in_order},
          {"rows", rows},
          {"arrows", arrows}};
}

}  // namespace

Json findings_json(std::span<const Finding> listed, const JobReport& report) {
  Json findings = Json::array();
  for (const Finding& finding : listed) {
    const Bottleneck waits = parties_and_places(finding);
    Json stuck = Json::array();
    for (const StuckCall& call : stuck_calls(finding)) {
      stuck.push_back({{"ranks", call.ranks},
                       {"call", call.call},
                       {"where", place_of(call.place)},
                       {"waits_for", call.waits_for},
                       {"summary", describe(call)}});
    }
    Json& entry = findings.emplace_back(
        Json{{"id", finding.id},
             {"kind", finding.kind()},
             {"reason", name_of(finding.reason)},
             {"active", finding.active},
             {"appeared_seconds", seconds(finding.appeared)},
             {"seconds", seconds(finding.lost)},
             {"saving_seconds", seconds(saving_if_spread(finding, report.job.ranks))},
             {"saving_if_removed_seconds", finding.saving && info(finding.reason).remedy != ReasonInfo::kNoRemedy
                                               ? Json(seconds(finding.saving->if_removed))
                                               : Json()},
             {"causing_ranks", waits.causing},
             {"waiting_ranks", waits.waiting},
             {"cause", place_of(waits.cause.place)},
             {"where", place_of(waits.where)},
             {"calls", stuck},
             {"summary", summary(finding, &report)},
             {"advice", advice(finding)},
             {"explanation", explanation_of(finding.reason)}});
    entry["cause"]["called_from"] = waits.cause.called_from;
    entry["cause"]["region"] = waits.cause.region;
    entry["cause"]["worker"] = waits.worker != 0 ? Json(waits.worker) : Json();
    // A command may run many programs, and only a holdup knows in which one its code lies.
    const std::string& program = waits.circumstances.program;
    entry["cause"]["program"] = !program.empty()                       ? Json(program)
                                : report.job.kind != JobKind::kProgram ? Json(report.job.program)
                                                                       : Json();
    const bool blames_command =
        finding.reason != Reason::kOffCpu && finding.reason != Reason::kSmallIo && !waits.circumstances.command.empty();
    entry["cause"]["command"] = blames_command ? Json(waits.circumstances.command) : Json();
    entry["cause"]["threads"] = waits.slow_threads;
    entry["enough_workers"] = waits.circumstances.enough > 0 ? Json(waits.circumstances.enough) : Json();
    entry["next_stage"] = waits.next_stage.function.empty() ? Json() : place_of(waits.next_stage);
    entry["where"]["call"] = waits.call;
    const Placement& crowd = waits.placement;
    entry["placement"] = crowd.is_crowded() ? Json{{"threads", crowd.threads},
                                                   {"ranks", crowd.ranks},
                                                   {"cpus", crowd.cpus},
                                                   {"free_cpus", crowd.free_cpus}}
                                            : Json();
    const auto [least, most] = finding.saving_range(saving_if_spread(finding, report.job.ranks));
    entry["saving_range_seconds"] = {seconds(least), seconds(most)};
    entry["saving_summary"] = saving_text(finding);
    entry["parts_summary"] = parts_text(finding);
    Json& parts = entry["cause"]["parts"] = Json::array();
    for (const CausePart& part : waits.cause.parts) {
      parts.push_back(place_of(part.place));
      parts.back()["called_from"] = part.called_from;
      parts.back()["seconds"] = part.share * seconds(finding.lost);
    }
    entry["example"] = finding.example ? example_json(*finding.example) : Json();
    Json& spells = entry["spells"] = Json::array();
    for (const Spell& spell : finding.spells) spells.push_back({seconds(spell.from), seconds(spell.to)});
  }
  return findings;
}

Json profile_json(const JobReport& report) {
  Json functions = Json::array();
  for (const ProfileEntry& entry : report.profile) {
    Json lines = Json::array();
    for (const ProfileLine& line : entry.lines) {
      if (line.time > 0ns) lines.push_back({{"file", line.file}, {"line", line.line}, {"seconds", seconds(line.time)}});
    }
    functions.push_back({{"function", entry.function},
                         {"file", entry.lines.at(0).file},
                         {"line", entry.lines.at(0).line},
                         {"seconds", seconds(entry.own)},
                         {"blocked_seconds", seconds(entry.blocked)},
                         {"total_seconds", seconds(entry.total)},
                         {"least_seconds", seconds(entry.least)},
                         {"most_seconds", seconds(entry.most)},
                         {"most_on_rank", entry.most_on},
                         {"named_caller", entry.named_caller},
                         {"lines", lines}});
  }
  return functions;
}

Json call_tree_json(const JobReport& report) {
  constexpr auto kKinds = std::to_array<const char*>({"function", "call", "region", "stretch", "line"});
  Json nodes = Json::array();
  for (const auto& [own, depth, all] : call_tree(report)) {
    const Site& site = own->site;
    nodes.push_back(
        {{"depth", depth},
         {"name", site.name},
         {"kind", kKinds.at(raw(site.kind))},
         {"file", site.file},
         {"line", site.line},
         {"calls", own->totals.calls},
         {"seconds", seconds(all.time)},
         {"waiting_seconds", seconds(all.metrics.waiting())},
         {"caused_seconds", seconds(all.metrics[Metric::kDelayDirect] + all.metrics[Metric::kDelayIndirect])},
         {"critical_path_seconds", seconds(all.metrics[Metric::kCriticalPath])},
         {"messages", all.sent.messages},
         {"bytes", all.sent.bytes},
         {"peers", peers_of(all.sent_to, report.job.ranks)}});
  }
  return nodes;
}

Json matrix_json(const JobReport& report) {
  const RankGroups groups(report.job.ranks);
  Json messages = Json::array();
  Json bytes = Json::array();
  for (std::size_t cell = 0; cell < report.matrix.size(); ++cell) {
    messages[cell / groups.count()].push_back(report.matrix[cell].messages);
    bytes[cell / groups.count()].push_back(report.matrix[cell].bytes);
  }
  return {{"ranks_per_group", groups.size()}, {"messages", messages}, {"bytes", bytes}};
}

Json history_json(const JobReport& report) {
  const auto ranks_seen = static_cast<double>(report.ranks_seen());
  Json efficiency = Json::array();
  Json waiting = Json::array();
  Json parts = Json::object();
  for (const std::vector<HistoryCell>& interval : report.history.cells) {
    HistoryCell all;
    Json& column = waiting.emplace_back(Json::array());
    for (const HistoryCell& cell : interval) {
      all += cell;
      column.push_back(share_of(cell.waiting, cell.known));
    }
    // Of the latest intervals, the ranks that are known so far are no fair sample.
    const bool is_partial =
        report.state == JobState::kRunning && ratio(all.known, report.history.interval) < 0.9 * ranks_seen;
    efficiency.push_back(is_partial ? Json() : share_of(all.known - all.communicating, all.known));
    for (const TimeShare& part : breakdown(all))
      parts[std::string(part.name)].push_back(is_partial ? Json() : share_of(part.time, all.known));
  }
  return {{"start_seconds", seconds(report.history.start)},
          {"interval_seconds", seconds(report.history.interval)},
          {"ranks_per_group", RankGroups(report.job.ranks).size()},
          {"efficiency", efficiency},
          {"waiting", waiting},
          {"breakdown", parts}};
}

}  // namespace waitline
