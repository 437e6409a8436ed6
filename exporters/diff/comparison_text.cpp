#include <fmt/core.h>

#include <cmath>

#include "core/text.hpp"
#include "exporters/diff/comparison.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

constexpr std::size_t kRowsShown = 6;
constexpr std::size_t kFunctionBytes = 48;

std::string run_line(const Digest& run) {
  const std::string program = run.program.empty() ? "" : " (" + printable(run.program, 40) + ")";
  return fmt::format("job {}{}, {}{}", printable(run.id, 60), program,
                     run.has_ranks ? counted(run.ranks, "rank") + ", " : "", format_seconds(run.length));
}

std::string length_lines(const Comparison& runs) {
  const Digest& before = runs.before;
  const Digest& after = runs.after;
  std::string text = "Length       " + format_change(before.length, after.length, "shorter", "longer") + "\n";
  if (before.ranks != after.ranks)
    text += "Rank time    " + format_change(before.length * before.ranks, after.length * after.ranks, "less", "more") +
            ", over all ranks\n";
  if (const std::optional<Digest::Finding>& finding = runs.foreseen) {
    std::string functions;
    for (const std::string& function : runs.mended)
      functions += (functions.empty() ? "" : " and ") + short_name(function, kFunctionBytes);
    const std::string spread = format_seconds(finding->if_spread);
    const bool differ = finding->if_removed && format_seconds(*finding->if_removed) != spread;
    const std::string removed = format_seconds(finding->if_removed.value_or(0));
    const std::string saving =
        !differ ? spread + " shorter,"
        : before.has_ranks
            ? fmt::format("{} shorter with the extra spread evenly, and {} with it removed,", spread, removed)
            : fmt::format("{} to {} shorter,", spread, removed);
    text += wrap(
        "Foreseen     ",
        saving + (runs.mended.size() > 1 ? " as the sum for the findings in " : " for the finding in ") + functions);
  }
  std::string efficiencies;
  for (const char* name : {"parallel", "load_balance", "communication", "threads"}) {
    if (!before.efficiencies.contains(name) || !after.efficiencies.contains(name)) continue;
    if (!before.has_ranks && !after.has_ranks && name != std::string_view("threads")) continue;
    efficiencies +=
        fmt::format("{:13}{:14}{:>5} -> {}\n", efficiencies.empty() ? "Efficiency" : "",
                    name == std::string_view("load_balance") ? "load balance" : name,
                    format_percent(before.efficiencies.at(name)), format_percent(after.efficiencies.at(name)));
  }
  return text + efficiencies;
}

std::string course_lines(const Comparison& runs) {
  std::string text;
  const auto add = [&](std::string_view label, const std::string& name, auto format) {
    if (runs.before.course.contains(name) && runs.after.course.contains(name))
      text += fmt::format("{:13}{} -> {}\n", label, format(runs.before.course.at(name)),
                          format(runs.after.course.at(name)));
  };
  add("Steps", "steps", [](double count) { return fmt::format("{:.0f}", count); });
  add("Last steps", "step_seconds", format_seconds);
  add("Peak memory", "peak_memory_bytes",
      [](double bytes) { return format_bytes(static_cast<std::uint64_t>(std::clamp(bytes, 0.0, 1e18))); });
  add("In files", "file_seconds", format_seconds);
  return text;
}

std::string finding_lines(const Comparison& runs) {
  std::string text = runs.findings.empty() ? "Neither run has a finding.\n" : "";
  for (std::size_t index = 0; index < std::min(runs.findings.size(), kRowsShown); ++index) {
    const Comparison::Findings& pair = runs.findings[index];
    std::string line = (pair.after != nullptr ? pair.after : pair.before)->summary;
    if (pair.before != nullptr && pair.after != nullptr)
      line += fmt::format(" Before, it was {}, {}{}.", format_seconds(pair.before->seconds),
                          format_percent(pair.share_before),
                          pair.before->reason != pair.after->reason ? ", as " + pair.before->reason : "");
    text += wrap(fmt::format("{:13}", capital(std::string(pair.change()))), line);
  }
  if (runs.findings.size() > kRowsShown)
    text += fmt::format("{:13}--json has {}.\n", "", counted(runs.findings.size() - kRowsShown, "more finding"));
  return text;
}

std::string function_lines(const Comparison& runs, bool gained) {
  const bool has_ranks = runs.before.has_ranks || runs.after.has_ranks;
  std::string text;
  std::size_t shown = 0;
  for (const Comparison::Function& function : runs.functions) {
    if ((function.change() < 0) != gained || shown++ >= kRowsShown) continue;
    const auto pair = [](double before, double after) {
      return fmt::format("{:>9} -> {:9}", format_seconds(before), format_seconds(after));
    };
    const std::string slowest = function.before.most ? pair(*function.before.most, *function.after.most) : "";
    text += fmt::format("  {}  {}{}\n", pair(function.before.mean, function.after.mean),
                        has_ranks ? fmt::format("{:22}  ", slowest) : "", short_name(function.name, kFunctionBytes));
  }
  const std::string columns =
      has_ranks ? fmt::format("  {:^22}  {:^22}  in\n", "mean of the ranks", "slowest rank") : "";
  return text.empty() ? "" : fmt::format("\n{}\n{}{}", gained ? "Less time" : "More time", columns, text);
}

}  // namespace

std::string comparison_text(const Comparison& comparison) {
  std::string text =
      "Before       " + run_line(comparison.before) + "\nAfter        " + run_line(comparison.after) + "\n";
  for (const std::string& note : comparison.notes) text += wrap("Note: ", note);
  return text + length_lines(comparison) + course_lines(comparison) + "\n" + finding_lines(comparison) +
         function_lines(comparison, true) + function_lines(comparison, false);
}

}  // namespace waitline
