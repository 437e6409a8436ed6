#include "exporters/text/profile_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "core/breakdown.hpp"
#include "core/python_files.hpp"
#include "core/text.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

constexpr std::size_t kFunctionsShown = 5;
constexpr std::size_t kProfileNameBytes = 60;
constexpr double kLeastShown = 0.01;
/// With fewer, the callers' totals are off by no more than sampling makes them.
constexpr double kManyCutStacks = 0.05;
/// With fewer, the named functions still tell where the time goes.
constexpr double kManyWithoutNames = 0.3;
constexpr std::size_t kMembersShown = 8;
/// Where no function has this share, a whole program may.
constexpr double kStandsOut = 0.2;
/// Ten samples. Fewer say nothing of where the time goes.
constexpr Duration kLeastProfile = 100ms;

std::string label_of(std::string_view part, const JobReport& report) {
  if (part == "io") {
    return fmt::format("in I/O ({} read, {} written)", format_bytes(report.over_ranks(&RankReport::read)),
                       format_bytes(report.over_ranks(&RankReport::written)));
  }
  const std::map<std::string_view, const char*> labels{
      {"computing", report.is_of_archive() ? "outside MPI" : "computing"},
      {"blocked", "blocked"},
      {"off_cpu", "kept off the CPU"},
      {"mpi_waiting", report.job.kind == JobKind::kPython ? "waiting in torch.distributed" : "waiting in MPI"},
      {"mpi_other", "other MPI"},
      {"gpu_waiting", "waiting for the GPU"},
      {"not_seen", "not seen"},
      {"threads_waiting", "threads waiting"},
      {"threads_idle", report.job.kind == JobKind::kPython ? "workers idle" : "threads idle"}};
  return labels.at(part);
}

/// Threads outside a team can add up to more than the ranks' time.
TimeSum all_time(const JobReport& report) {
  TimeSum whole{};
  for (const RankReport& rank : report.ranks) whole += rank.threads * (rank.span + rank.waiting_at_end());
  TimeSum sampled{};
  for (const ProfileEntry& entry : report.profile) sampled += entry.own;
  // The profile has only the costliest functions.
  TimeSum of_members{};
  for (const Member& member : report.members) of_members += member.running;
  return std::max({whole, sampled, of_members});
}

std::string text_of(const ProfileEntry& entry) {
  const ProfileLine& line = entry.lines.at(0);
  const CodePlace place{short_name(entry.function, kProfileNameBytes), line.file, line.line};
  if (line.line > 0) return place.text();
  const std::string& caller = entry.named_caller;
  if (caller.starts_with(kCommandMark) && entry.function.starts_with(caller.substr(std::strlen(kCommandMark)) + "+"))
    return place.function;
  return place.function + (caller.empty() ? "" : " below " + printable(caller, kProfileNameBytes));
}

std::string text_of(const OwnLine& line) {
  const CodePlace place{short_name(line.place.function, kProfileNameBytes), line.place.file, line.place.line};
  return place.text() + (line.callee.empty() ? "" : ", calling " + short_name(line.callee, kProfileNameBytes));
}

bool is_too_short(const JobReport& report) {
  TimeSum sampled{};
  for (const ProfileEntry& entry : report.profile) sampled += entry.own;
  return sampled < kLeastProfile;
}

/// The time of the functions whose name fits, as a share of the profile.
template <class Fits>
double share_of(const JobReport& report, Fits fits) {
  TimeSum all{};
  TimeSum some{};
  for (const ProfileEntry& entry : report.profile) {
    all += entry.own;
    some += fits(entry) ? entry.own : TimeSum{};
  }
  return ratio(some, all);
}

std::string names_caveat(const JobReport& report) {
  if (is_too_short(report)) return "";
  if (const double share = share_of(report, [](const ProfileEntry& one) { return one.function == kGeneratedCode; });
      share > kManyWithoutNames)
    return fmt::format(
        "{} of the samples lie in code that was compiled at run time, as Java's and Julia's is. Only that language's "
        "own profiler can name it.",
        format_percent(share));
  const std::string file = stripped_file(report);
  if (file.empty()) return "";
  const auto package = std::ranges::find(report.debug_packages, file, &DebugPackage::file);
  return fmt::format("{} is stripped, so its functions are shown as offsets. For their names, {}.", file,
                     package != report.debug_packages.end() ? "install the package " + package->name
                                                            : "install its debug symbols, or build it with -g");
}

}  // namespace

std::string stripped_file(const JobReport& report) {
  const auto lacks_name = [](const ProfileEntry& one) { return is_nameless(one.function) && one.own > one.blocked; };
  if (share_of(report, lacks_name) <= kManyWithoutNames) return "";
  const std::string& function = std::ranges::find_if(report.profile, lacks_name)->function;
  return printable(function.substr(0, function.rfind("+0x")), kProfileNameBytes);
}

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
  if (std::string caveat = names_caveat(report); !caveat.empty()) return caveat;
  TimeSum sampled{};
  for (const ProfileEntry& entry : report.profile) sampled += entry.own;
  const auto cut = std::ranges::find(report.profile, kUnknownCallers, &ProfileEntry::function);
  const double share = cut != report.profile.end() ? std::min(ratio(cut->total, sampled), 1.0) : 0;
  if (share < kManyCutStacks) return "";
  return fmt::format("In {} of the samples, the outer callers could not be found.", format_percent(share));
}

std::string costliest_code(const JobReport& report) {
  TimeSum running{};
  for (const ProfileEntry& entry : report.profile) running += entry.own - entry.blocked;
  // While other threads keep the job busy, one that sleeps only waits for them.
  const bool counts_sleep = running < report.rank_time() / 2;
  std::map<std::string, TimeSum> times;
  for (const ProfileEntry& entry : report.profile) {
    const std::string file = printable(entry.function.substr(0, entry.function.rfind("+0x")), kProfileNameBytes);
    times[is_nameless(entry.function) ? file : text_of(entry)] +=
        entry.own - (counts_sleep ? TimeSum{} : entry.blocked);
  }
  if (is_too_short(report)) return "";
  auto [name, time] =
      std::pair<std::string, TimeSum>(*std::ranges::max_element(times, {}, [](const auto& one) { return one.second; }));
  for (const ProfileEntry& entry :
       ratio(time, all_time(report)) < kStandsOut ? std::span(report.profile) : std::span<const ProfileEntry>()) {
    if (entry.function.starts_with(kCommandMark) && entry.total / 2 > time)
      std::tie(name, time) = std::pair(
          printable(entry.function.substr(std::strlen(kCommandMark)), kProfileNameBytes) + ", in many functions",
          entry.total);
  }
  // A line of the user's that calls a library says more than the library's costliest function.
  if (const OwnLine* line = report.own_lines.empty() ? nullptr : &report.own_lines.front();
      line != nullptr && !line->callee.empty() && !line->callee.starts_with(kCommandMark) && line->time >= time &&
      is_python(line->place.file))
    std::tie(name, time) = std::pair(text_of(*line), line->time);
  const double share = ratio(time, all_time(report));
  return share < kLeastShown ? "" : fmt::format("{}: {}", name, format_percent(share));
}

std::string own_lines_table(const JobReport& report) {
  const TimeSum whole = all_time(report);
  std::string text;
  bool calls_libraries = false;
  for (const OwnLine& line : std::span(report.own_lines).first(std::min(report.own_lines.size(), kFunctionsShown))) {
    if (ratio(line.time, whole) < kLeastShown) break;
    calls_libraries = calls_libraries || !line.callee.empty();
    text += fmt::format("  {:>9} {:>5}  {}\n", format_time(line.time), format_percent(ratio(line.time, whole)),
                        text_of(line));
  }
  return calls_libraries && !is_too_short(report) ? "\nYour lines   with the libraries that they call\n" + text : "";
}

std::string member_table(const JobReport& report) {
  std::string text;
  std::size_t shown = 0;
  for (const Member& member : std::span(report.members).first(std::min(report.members.size(), kMembersShown))) {
    if (ratio(member.weight(), report.members.front().weight()) < kLeastShown) break;
    ++shown;
    const std::string name = printable(member.name, kProfileNameBytes);
    text += fmt::format("  {:>9} {:>9}  {}\n", format_time(member.running), format_time(member.alive),
                        member.id == 0 ? fmt::format("{} (brief {}s)", name, name_of(member.kind))
                        : member.kind == MemberKind::kCommand
                            ? name
                            : fmt::format("{} ({} {})", name, name_of(member.kind), member.id));
  }
  return shown > 1 && !is_too_short(report)
             ? fmt::format("\n  {:>9} {:>9}  command, worker or thread\n{}", "CPU time", "alive", text)
             : "";
}

std::string profile_table(const JobReport& report) {
  const TimeSum whole = all_time(report);
  std::string text;
  for (const ProfileEntry& entry : std::span(report.profile).first(std::min(report.profile.size(), kFunctionsShown))) {
    const double share = ratio(entry.own, whole);
    if (share < kLeastShown || is_too_short(report)) break;
    text += fmt::format("  {:>9} {:>5}  {}\n", format_time(entry.own), format_percent(share), text_of(entry));
  }
  const std::string caveat = profile_caveat(report);
  text += caveat.empty() ? "" : wrap("  ", caveat);
  const std::string_view over =
      report.job.kind == JobKind::kMpi ? " outside MPI, over all ranks and threads" : ", over all threads";
  return text.empty() ? "" : fmt::format("\nFunctions    own time{}\n{}", over, text);
}

}  // namespace waitline
