#include "exporters/text/text_report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/breakdown.hpp"
#include "core/text.hpp"
#include "exporters/call_places.hpp"
#include "exporters/text/course_text.hpp"
#include "exporters/text/finding_text.hpp"
#include "exporters/text/gpu_text.hpp"
#include "exporters/text/note_text.hpp"
#include "exporters/text/profile_text.hpp"
#include "exporters/text/resource_text.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

constexpr std::size_t kFindingsShown = 3;
constexpr std::size_t kRanksShown = 5;
constexpr std::size_t kCellsShown = 20;
constexpr std::size_t kKindsShown = 4;
constexpr std::size_t kPlacesShown = 5;
/// Below this share of the job's time, a kind of wait is not worth advice.
constexpr double kWorthAdvice = 0.02;

std::string heading(const JobReport& report) {
  const std::string program = report.job.program.empty() ? "" : " (" + printable(report.job.program, 40) + ")";
  const std::string size =
      report.job.is_single() ? ""
                             : ", " + counted(report.job.ranks, report.job.kind == JobKind::kProgram ? "task" : "rank");
  const std::string nodes = report.nodes.size() > 1 ? " on " + counted(report.nodes.size(), "node") : "";
  return fmt::format("Waitline: job {}{}{}{}, {} {} {}\n", printable(report.job.id, 60), program, size, nodes,
                     report.state == JobState::kLost ? "lost from sight" : name_of(report.state),
                     report.state == JobState::kRunning ? "for" : "after", format_time(report.elapsed));
}

std::string pointer_to_manual(const Finding& finding) {
  return fmt::format("See 'waitline explain {}'.", name_of(finding.reason));
}

std::string findings(const JobReport& report) {
  std::string text;
  for (std::size_t index = 0; index < std::min(report.findings.size(), kFindingsShown); ++index) {
    const Finding& finding = report.findings[index];
    text += "\n" + wrap(index == 0 ? "Finding      " : "Also         ", summary(finding, &report));
    for (const StuckCall& call : stuck_calls(finding)) text += wrap("               ", describe(call));
    for (const std::string& line : {index == 0 ? parts_text(finding) : "", index == 0 ? advice(finding) : "",
                                    saving_text(finding), pointer_to_manual(finding)})
      text += line.empty() ? "" : wrap("             ", line);
  }

  if (report.findings.size() > kFindingsShown)
    text += "             The JSON report has " + counted(report.findings.size() - kFindingsShown, "smaller finding") +
            ".\n";
  return text;
}

std::string efficiency(const JobReport& report) {
  if (!report.efficiency)
    return has_only_samples(report.job.kind) && report.job.ranks < 2 ? "" : "Efficiency   unknown\n";
  const Efficiency& value = *report.efficiency;
  const std::optional<ThreadEfficiency> threads = thread_efficiency(report);
  std::string text = report.job.kind == JobKind::kProgram || report.job.is_single()
                         ? ""
                         : fmt::format("Efficiency   {} = load balance {} x communication {}{}\n",
                                       format_percent(overall_efficiency(report).value_or(0)),
                                       format_percent(value.load_balance), format_percent(value.communication),
                                       threads ? " x threads " + format_percent(threads->both()) : "");
  if (threads)
    text += fmt::format("Threads      {} = serialisation {} x load balance {}\n", format_percent(threads->both()),
                        format_percent(threads->serialisation), format_percent(threads->load_balance));
  if (report.ranks_seen() < 2 || report.job.kind == JobKind::kProgram) return text;
  const auto useful = [](Duration otherwise) {
    return [=](const RankReport& rank) { return rank.seen ? rank.useful : otherwise; };
  };
  const auto most = std::ranges::max_element(report.ranks, {}, useful(Duration::min()));
  const auto least = std::ranges::min_element(report.ranks, {}, useful(Duration::max()));
  return text + fmt::format("{}  most on rank {} ({}), least on rank {} ({})\n",
                            report.job.kind == JobKind::kMpi ? "Outside MPI" : "Own work   ",
                            most - report.ranks.begin(), format_time(most->useful), least - report.ranks.begin(),
                            format_time(least->useful));
}

std::string course(const JobReport& report) {
  std::string text;
  for (const auto& [label, line] : {std::pair("Steps        ", steps_text(report)),
                                    {"Memory       ", memory_text(report)},
                                    {"GPUs         ", gpus_text(report)},
                                    {"Last run     ", earlier_run_text(report)},
                                    {"Slurm        ", allocation_text(report)}})
    text += line.empty() ? "" : wrap(label, line);
  for (const std::string& option : fitting_options(report)) text += "             " + option + "\n";
  return text;
}

/// The ranks that waited at least half as long as the one that waited longest.
std::string main_waiters(const JobReport& report, Metric metric) {
  TimeSum longest{};
  for (const RankReport& rank : report.ranks) longest = std::max(longest, rank.metrics[metric]);
  std::vector<WorldRank> ranks;
  for (std::uint32_t rank = 0; rank < report.ranks.size(); ++rank) {
    if (report.ranks[rank].metrics[metric] >= longest / 2.0) ranks.push_back(WorldRank{rank});
  }
  return describe_ranks(ranks);
}

std::string waits(const JobReport& report) {
  const TimeSum whole = report.rank_time();
  std::vector<MetricInfo> kinds;
  for (const MetricInfo& entry : kMetrics) {
    if (!entry.is_lost_time()) continue;
    const bool advisable =
        ratio(report.totals[entry.metric], whole) >= kWorthAdvice && entry.metric != Metric::kInitCompletion;
    if (advisable || (entry.group == MetricGroup::kWait && report.totals[entry.metric] > 0ns)) kinds.push_back(entry);
  }
  std::ranges::stable_sort(kinds, std::greater{}, [&](const MetricInfo& entry) { return report.totals[entry.metric]; });
  kinds.resize(std::min(kinds.size(), kKindsShown));
  const TimeSum waiting = report.waiting();
  std::string text = fmt::format("\nWaiting      {} over all ranks, {} of the job's time\n", format_time(waiting),
                                 format_percent(ratio(waiting, whole)));
  if (std::ranges::any_of(report.findings, [](const Finding& finding) { return !stuck_calls(finding).empty(); }))
    text += "             Waits in calls that have not returned count only in the finding and the first line.\n";
  for (const MetricInfo& kind : kinds) {
    const TimeSum time = report.totals[kind.metric];
    text += fmt::format("  {:>9} {:>5}  {}, mostly on {}\n", format_time(time), format_percent(ratio(time, whole)),
                        kind.name, main_waiters(report, kind.metric));
    if (&kind == &kinds.front() && report.findings.empty() && ratio(time, whole) >= kWorthAdvice) {
      text += wrap("                   ", std::string(kind.meaning) + " " + std::string(kind.advice));
    }
  }
  return text;
}

std::string places(const JobReport& report) {
  constexpr std::size_t kCallWidth = 20;
  constexpr std::size_t kWhereWidth = 66;
  std::string text;
  std::size_t shown = 0;
  for (const CallPlace& place : call_places(report)) {
    const TimeSum waiting = place.totals.metrics.waiting();
    if (shown++ == kPlacesShown || waiting <= report.waiting() / 100) break;
    CodePlace where = place.place;
    if (where.text().size() > kWhereWidth)
      where.function = short_name(where.function, kWhereWidth - std::min(where.location().size() + 3, kWhereWidth / 2));
    text += fmt::format("  {:>9}  {:<{}} {}\n", format_time(waiting), printable(place.call, kCallWidth), kCallWidth,
                        where.text());
    text.erase(text.find_last_not_of(" \n") + 1).push_back('\n');
  }
  return text.empty() ? "" : "\nWhere\n" + text;
}

std::string clocks(const JobReport& report) {
  Duration uncertainty{};
  for (const NodeReport& node : report.nodes) uncertainty = std::max(uncertainty, node.clock_uncertainty.value_or(0ns));
  if (report.nodes.size() < 2 || uncertainty == 0ns) return "";
  return fmt::format("Each node's clock is aligned to within {}.\n", format_time(uncertainty));
}

/// Those that cause the most waiting, and of equal ones those that wait most.
std::string worst_ranks(const JobReport& report) {
  const auto harm = [&](std::uint32_t rank) {
    const MetricTimes& metrics = report.ranks[rank].metrics;
    return std::pair(metrics[Metric::kDelayDirect] + metrics[Metric::kDelayIndirect], metrics.waiting());
  };
  std::vector<std::uint32_t> ranks;
  for (std::uint32_t rank = 0; rank < report.ranks.size(); ++rank) {
    if (report.ranks[rank].seen) ranks.push_back(rank);
  }
  std::ranges::stable_sort(ranks, std::greater{}, harm);
  ranks.resize(std::min(ranks.size(), kRanksShown));
  std::string text = fmt::format("  {:>8} {:>16} {:>12} {:>13}\n", "rank", "waiting caused", "waited", "outside MPI");
  for (const std::uint32_t rank : ranks) {
    text += fmt::format("  {:>8} {:>16} {:>12} {:>13}\n", rank, format_time(harm(rank).first),
                        format_time(harm(rank).second),
                        format_percent(ratio(report.ranks[rank].useful, report.ranks[rank].span)));
  }
  return text;
}

}  // namespace

std::string text_status(const JobReport& report) {
  std::string text = heading(report);
  if (report.efficiency && report.job.kind == JobKind::kMpi)
    text.insert(text.size() - 1, ", efficiency " + format_percent(overall_efficiency(report).value_or(0)));
  for (const Note& note : report.notes) text += wrap("  Note: ", describe(note));
  if (const std::string time = breakdown_text(report); !time.empty()) text += wrap("  ", time);
  if (const std::string steps = steps_text(report); !steps.empty()) text += wrap("  Steps: ", steps);
  const bool running = report.state == JobState::kRunning;
  std::size_t shown = 0;
  for (const Finding& finding : report.findings) {
    if ((!finding.active && running) || shown++ >= kFindingsShown) continue;
    text += wrap("  ! ", summary(finding, &report));
    for (const std::string& line : {parts_text(finding), saving_text(finding), pointer_to_manual(finding)})
      text += line.empty() ? "" : wrap("    ", line);
  }
  return text + (shown > 0 ? "" : wrap("  ", verdict(report).text)) +
         (!running                           ? ""
          : report.kernel                    ? cell_table(*report.kernel, kRanksShown)
          : report.job.kind == JobKind::kMpi ? worst_ranks(report)
                                             : profile_table(report));
}

std::string text_report(const JobReport& report) {
  std::string notes;
  for (const Note& note : report.notes) notes += wrap("Note: ", describe(note));
  if (report.job.ranks == 0) return "Waitline: nothing was watched.\n" + notes;
  if (report.kernel)
    return heading(report) + notes + findings(report) + "\n" + cell_table(*report.kernel, kCellsShown) +
           gpu_wait_table(report) + profile_table(report);
  const std::string time = breakdown_text(report);
  const std::string rating = efficiency(report) + course(report);
  const std::string overview =
      heading(report) + notes + (time.empty() ? "" : "\n" + wrap("Time         ", time)) +
      (report.findings.empty() && (!report.profile.empty() || has_only_samples(report.job.kind))
           ? "\n" + wrap("Verdict      ", verdict(report).text)
           : findings(report)) +
      (rating.empty() ? "" : "\n" + rating) + gpu_wait_table(report) + own_lines_table(report) + profile_table(report) +
      file_table(report) + member_table(report);
  if (has_only_samples(report.job.kind)) return overview + (report.job.ranks > 1 ? places(report) : "");
  return overview + waits(report) + places(report) +
         fmt::format("\n{}, {}; {}, {} dropped, {} unmatched\n", counted(report.traffic.messages, "message"),
                     format_bytes(report.traffic.bytes), counted(report.analysed, "event"), report.losses.dropped,
                     report.losses.unmatched) +
         clocks(report);
}

}  // namespace waitline
