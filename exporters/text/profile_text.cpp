#include "exporters/text/profile_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "core/breakdown.hpp"
#include "core/text.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

constexpr std::size_t kFunctionsShown = 5;
constexpr std::size_t kProfileNameBytes = 60;
constexpr double kLeastShown = 0.01;
/// With fewer, the callers' totals are off by no more than sampling makes them.
constexpr double kManyCutStacks = 0.05;

std::string label_of(std::string_view part, const JobReport& report) {
  if (part == "io") {
    return fmt::format("blocked in I/O ({} read, {} written)", format_bytes(report.over_ranks(&RankReport::read)),
                       format_bytes(report.over_ranks(&RankReport::written)));
  }
  const std::map<std::string_view, const char*> labels{
      {"computing", report.is_of_archive() ? "outside MPI" : "computing"},
      {"blocked", "blocked"},
      {"off_cpu", "kept off the CPU"},
      {"mpi_waiting", report.job.kind == JobKind::kPython ? "waiting in torch.distributed" : "waiting in MPI"},
      {"mpi_other", "other MPI"},
      {"not_seen", "not seen"},
      {"threads_waiting", "threads waiting"},
      {"threads_idle", report.job.kind == JobKind::kPython ? "workers idle" : "threads idle"}};
  return labels.at(part);
}

}  // namespace

std::string breakdown_text(const JobReport& report) {
  std::vector<TimeShare> shares = breakdown(report);
  std::ranges::stable_sort(shares, std::greater{}, &TimeShare::share);
  std::string text;
  for (const TimeShare& part : shares) {
    if (part.share >= kLeastShown)
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", format_percent(part.share), label_of(part.name, report));
  }
  return text;
}

std::string profile_caveat(const JobReport& report) {
  const auto node =
      std::ranges::find_if(report.nodes, [](const NodeReport& one) { return !one.sampling_problem.empty(); });
  if (node != report.nodes.end())
    return "The profile lacks running code, because stacks cannot be sampled: " + printable(node->sampling_problem) +
           ".";
  Duration sampled{};
  for (const ProfileEntry& entry : report.profile) sampled += entry.own;
  const auto cut = std::ranges::find(report.profile, kUnknownCallers, &ProfileEntry::function);
  const double share = cut != report.profile.end() ? std::min(ratio(cut->total, sampled), 1.0) : 0;
  if (share < kManyCutStacks) return "";
  return fmt::format("In {} of the samples, the outer callers could not be found.", format_percent(share));
}

std::string profile_table(const JobReport& report) {
  Duration whole{};
  for (const RankReport& rank : report.ranks) whole += rank.threads * rank.span;
  Duration sampled{};
  for (const ProfileEntry& entry : report.profile) sampled += entry.own;
  std::string text;
  for (const ProfileEntry& entry : std::span(report.profile).first(std::min(report.profile.size(), kFunctionsShown))) {
    // Threads outside a team can add up to more than the ranks' time.
    const double share = ratio(entry.own, std::max(whole, sampled));
    if (share < kLeastShown) break;
    const ProfileLine& line = entry.lines.at(0);
    const CodePlace place{printable(entry.function, kProfileNameBytes), line.line > 0 ? line.file : "", line.line};
    text += fmt::format("  {:>9} {:>5}  {}\n", format_time(entry.own), format_percent(share),
                        line.line > 0 ? place.text() : place.function);
  }
  const std::string caveat = profile_caveat(report);
  text += caveat.empty() ? "" : wrap("  ", caveat);
  const std::string_view over =
      report.job.kind == JobKind::kMpi ? " outside MPI, over all ranks and threads" : ", over all threads";
  return text.empty() ? "" : fmt::format("\nFunctions    own time{}\n{}", over, text);
}

}  // namespace waitline
