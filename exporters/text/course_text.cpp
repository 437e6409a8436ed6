#include "exporters/text/course_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstring>

#include "core/breakdown.hpp"
#include "core/text.hpp"
#include "exporters/text/gpu_text.hpp"
#include "exporters/text/note_text.hpp"
#include "exporters/text/resource_text.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

constexpr std::size_t kFilesShown = 4;
/// With less of the job's time in all files, their table is left out.
constexpr double kFilesWorthShowing = 0.02;
/// An allocation fits unless less than this share of it was used. What is advised leaves a margin.
constexpr double kFits = 0.6;
constexpr double kMarginOfMemory = 1.25;
constexpr double kMarginOfTime = 1.5;
/// A busy core measures a little more than one.
constexpr double kNoiseInCores = 0.15;

std::string bytes(double amount) { return format_bytes(static_cast<std::uint64_t>(amount)); }
std::string span(double time) { return format_time(time * 1s); }

std::string in_code(const ResourceUse& use) {
  const CodePlace place = as_code_place(use.place);
  return place.line > 0 ? "in " + place.text() : place.function.empty() ? "" : "in " + short_name(place.function, 160);
}

std::string rank_and_node(const ResourceUse& use) {
  return describe_ranks({&use.rank, 1}) + (use.node.empty() ? "" : " on " + printable(use.node));
}

std::string slowing_summary(const Finding& finding, bool past) {
  const ResourceUse& use = *finding.resource();
  const Duration since = finding.spells.empty() ? 0ns : finding.spells.back().from;
  const std::string most = use.rank != kNoRank ? rank_and_node(use) : "";
  const std::string cause =
      !in_code(use).empty()
          ? fmt::format("The time {} has grown{}.", in_code(use), most.empty() ? "" : ", most for " + most)
      : most.empty() ? "No one function has grown more than the rest."
                     : fmt::format("No one function has grown more than the rest, and {} {} longest.", most,
                                   past ? "worked" : "works");
  return fmt::format("The job {} down since {} into its run: a step {} {}, where it took {}. {}",
                     past ? "slowed" : "has slowed", format_time(since), past ? "came to take" : "takes",
                     span(use.amount), span(use.available), cause);
}

std::string death_summary(const Finding& finding) {
  const ResourceUse& use = *finding.resource();
  const NoteKind cause = finding.caveat.value_or(Note{}).kind;
  const std::string seen = in_code(use).empty() ? "" : fmt::format(" It was last seen {}.", in_code(use));
  if (cause == NoteKind::kTimeLimit)
    return fmt::format("The job was ended at its time limit{}.{}", use.time > 0ns ? " of " + format_time(use.time) : "",
                       seen);
  std::string who = use.command.empty() ? "" : printable(use.command);
  if (use.rank != kNoRank) who += (who.empty() ? "" : " of ") + rank_and_node(use);
  who = use.command.empty() ? capital(who.empty() ? "the program" : who) : "A child process, " + who + ",";
  const std::string first = use.rank != kNoRank ? ", before any other rank had ended" : "";
  const std::string signal =
      use.signal != 0 ? fmt::format("signal {} ({})", use.signal, strsignal(static_cast<int>(use.signal))) : "";
  if (finding.reason == Reason::kCrashed) return fmt::format("{} crashed with {}{}.{}", who, signal, first, seen);
  const std::string memory = fmt::format("{} of {} in use", bytes(use.amount), bytes(use.available));
  return fmt::format("{} was killed{}{}. {}{}", who, signal.empty() ? "" : " by " + signal, first,
                     cause == NoteKind::kOutOfMemory ? "It ran out of memory, with at least " + memory + "."
                                                     : "The memory limit was not the cause, with " + memory + ".",
                     seen);
}

}  // namespace

std::string course_summary(const Finding& finding, bool past) {
  const ResourceUse& use = *finding.resource();
  switch (finding.reason) {
    case Reason::kSlowingDown:
      return slowing_summary(finding, past);
    case Reason::kPastTimeLimit:
      return fmt::format("At its pace, the job {} end {} after its time limit. It {} {:.0f} of {:.0f} steps.",
                         past ? "was to" : "will", format_time(use.time), past ? "made" : "has made", use.amount,
                         use.available);
    case Reason::kGrowingMemory:
      return fmt::format(
          "The memory of {} {} by {} a second{}. With {} of {} in use, that {} {} until the limit.",
          use.rank != kNoRank ? rank_and_node(use) : "the program", past ? "grew" : "grows", bytes(use.rate),
          in_code(use).empty() ? "" : fmt::format(", which {} kept {}", past ? "was" : "is", in_code(use)),
          bytes(use.amount), bytes(use.available), past ? "left" : "leaves", format_time(use.time));
    case Reason::kGpuUnused:
    case Reason::kGpuShared:
      return unused_gpus_summary(finding, past);
    default:
      return death_summary(finding);
  }
}

std::string course_advice(const Finding& finding) {
  const ResourceUse& use = *finding.resource();
  switch (finding.reason) {
    case Reason::kSlowingDown:
      return use.place.function.empty()
                 ? "Look for a slower or shared node or network, and for a problem that grows as a whole."
                 : "See what that code does more of than at first: a list that grows, or output and analysis that "
                   "began later.";
    case Reason::kPastTimeLimit:
      return "Have it write a checkpoint in time, or ask an administrator to raise the limit with scontrol update.";
    case Reason::kGrowingMemory:
      return std::string(use.place.function.empty() ? "The samples cannot tell which line keeps it. " : "") +
             "Free what is no longer needed, or write it out. If it must grow, ask for more memory.";
    case Reason::kGpuUnused:
    case Reason::kGpuShared:
      return unused_gpus_advice(finding);
    case Reason::kCrashed:
      return "Its code has failed. Run it under a debugger, or build it with -g -fsanitize=address, to see the very "
             "line.";
    default:
      if (finding.caveat.value_or(Note{}).kind == NoteKind::kTimeLimit)
        return "Ask for more time, or write checkpoints and go on from the last one.";
      return finding.caveat.value_or(Note{}).kind == NoteKind::kOutOfMemory
                 ? "Ask for more memory, run fewer ranks or workers on a node, or free what is no longer needed."
                 : "A person or a program has sent that signal, or a limit of ulimit was reached. The system's log may "
                   "say which.";
  }
}

std::string steps_text(const JobReport& report) {
  const Steps& steps = report.course.steps;
  if (steps.marks.empty()) return "";
  const bool running = report.state == JobState::kRunning;
  std::string text = fmt::format("{}{}, of {} each at first and {} {}.", steps.count(),
                                 running && steps.time_to_go() ? fmt::format(" of {}", steps.planned) : "",
                                 span(steps.first_pace()), span(steps.latest_pace()), running ? "now" : "at the end");
  if (const std::optional<Duration> to_go = steps.time_to_go(); to_go && running)
    text += fmt::format(" At this pace it ends after {} in all.",
                        format_time(steps.marks.back().at + *to_go - report.began));
  return text;
}

std::string memory_text(const JobReport& report) {
  const NodeMemory& memory = report.course.memory;
  if (memory.peak == 0) return "";
  std::string text = fmt::format(
      "A peak of {}{}, where the {} allows {}.", format_bytes(memory.peak), report.nodes.size() > 1 ? " on a node" : "",
      memory.limit_source == "Slurm" ? "allocation" : printable(memory.limit_source), format_bytes(memory.limit));
  if (report.ranks.size() < 2) return text;
  const auto most = std::ranges::max_element(report.ranks, {}, &RankReport::peak_memory);
  return text + fmt::format(" Rank {} had most: {}.", most - report.ranks.begin(), format_bytes(most->peak_memory));
}

std::vector<std::string> fitting_options(const JobReport& report) {
  const Course& course = report.course;
  const Allocation& granted = course.allocation;
  std::vector<std::string> options;
  if (report.state != JobState::kFinished) return options;
  std::size_t tasks = 1;
  for (const NodeReport& node : report.nodes) tasks = std::max(tasks, node.ranks.size());
  const double each = std::max(std::ceil(course.peak_cores / static_cast<double>(tasks) - kNoiseInCores), 1.0);
  if (course.peak_cores > 0 && each * static_cast<double>(tasks) < kFits * granted.cores)
    options.push_back(fmt::format("#SBATCH --ntasks-per-node={} --cpus-per-task={:.0f}", tasks, each));
  constexpr double kMemoryStep = 100;
  const double mebibytes =
      std::ceil(kMarginOfMemory * static_cast<double>(course.memory.peak >> 20U) / kMemoryStep + 0.5) * kMemoryStep;
  if (course.memory.peak > 0 && mebibytes < kFits * static_cast<double>(granted.memory >> 20U))
    options.push_back(fmt::format("#SBATCH --mem={:.0f}M", mebibytes));
  // The script may have done other things before.
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(
      scaled(report.began + report.elapsed - granted.begins, kMarginOfTime) + 1min);
  if (granted.time_limit() > 0ns && minutes < scaled(granted.time_limit(), kFits))
    options.push_back(fmt::format("#SBATCH --time={}:{:02}:00", minutes / 1h, (minutes % 1h).count()));
  return options;
}

std::string allocation_text(const JobReport& report) {
  const Course& course = report.course;
  const Allocation& granted = course.allocation;
  std::vector<std::string> parts;
  if (granted.cores > 0 && course.peak_cores > 0)
    parts.push_back(fmt::format("up to {:.1f} of {}", course.peak_cores, counted(granted.cores, "core")));
  if (granted.memory > 0)
    parts.push_back(fmt::format("{} of {}", format_bytes(course.memory.peak), format_bytes(granted.memory)));
  if (granted.time_limit() > 0ns)
    parts.push_back(fmt::format("{} of {}",
                                format_time(std::max(report.began + report.elapsed - granted.begins, report.elapsed)),
                                format_time(granted.time_limit())));
  if (parts.empty()) return "";
  return fmt::format(
      "It {} {}{}.{}", report.state == JobState::kRunning ? "has used" : "used", fmt::join(parts, ", "),
      report.nodes.size() > 1 ? " on its fullest node" : "",
      fitting_options(report).empty() ? "" : " If the batch script runs nothing larger, these would fit:");
}

std::string earlier_run_text(const JobReport& report) {
  if (!report.earlier) return "";
  const EarlierRun& run = *report.earlier;
  const std::optional<double> efficiency = overall_efficiency(report);
  const bool has_changed = efficiency && run.efficiency && report.job.kind == JobKind::kMpi &&
                           format_percent(*efficiency) != format_percent(*run.efficiency);
  return fmt::format("The last run like it, job {} of {}, took {}. This one was {}.{}", printable(run.id, 60),
                     format_date(run.started_at), format_time(run.elapsed),
                     format_change(seconds(run.elapsed), seconds(report.elapsed), "shorter", "longer"),
                     has_changed ? fmt::format(" The efficiency went from {} to {}.", format_percent(*run.efficiency),
                                               format_percent(*efficiency))
                                 : "");
}

std::string file_table(const JobReport& report) {
  constexpr std::size_t kPathWidth = 40;
  const std::vector<FileUse>& files = report.course.files;
  TimeSum all{};
  for (const FileUse& file : files) all += file.time;
  if (ratio(all, report.rank_time()) < kFilesWorthShowing) return "";
  std::string text = "\nFiles        time in their calls; the counts are estimates\n";
  for (const FileUse& file : std::span(files).first(std::min(files.size(), kFilesShown))) {
    if (file.time < all / 20) break;
    const std::string path =
        file.path.size() > kPathWidth ? ".../" + printable(base_name(file.path), kPathWidth) : file.path;
    const std::string amounts =
        file.calls > 0 ? fmt::format(", {} in {}", format_bytes(file.bytes), counted(file.calls, "call")) : "";
    const std::string place = file.place.line > 0 ? file.place.text() : short_name(file.place.function, kPathWidth);
    text += wrap(fmt::format("  {:>9}  ", format_time(file.time)),
                 path + amounts + (place.empty() ? "" : ", mostly from " + place));
  }
  return text;
}

}  // namespace waitline
