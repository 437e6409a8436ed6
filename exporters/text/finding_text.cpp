#include "exporters/text/finding_text.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/breakdown.hpp"
#include "core/text.hpp"
#include "exporters/text/course_text.hpp"
#include "exporters/text/finding_traits.hpp"
#include "exporters/text/holdup_text.hpp"
#include "exporters/text/placement_text.hpp"
#include "exporters/text/profile_text.hpp"
#include "exporters/text/resource_text.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

constexpr std::size_t kNameBytes = 160;
constexpr std::size_t kThreadsNamed = 4;
constexpr std::size_t kPartNameBytes = 60;
constexpr std::size_t kPartsShown = 5;
constexpr double kMainPart = 0.6;

/// Some ranks, and verbs that agree with them.
struct Subject {
  const std::vector<WorldRank>& ranks;
  bool past = false;
  std::string_view name;  // in place of their numbers, in a job that has no ranks

  [[nodiscard]] std::string with(std::string_view one, std::string_view many, std::string_view then) const {
    return (name.empty() ? describe_ranks(ranks) : std::string(name)) + " " +
           std::string(past                ? then
                       : ranks.size() == 1 ? one
                                           : many);
  }
  [[nodiscard]] std::string is() const { return with("is", "are", ranks.size() == 1 ? "was" : "were"); }
};

std::string call_at(const std::string& call, const CodePlace& place) {
  if (place.line > 0) return "in " + call + " at " + place.location();
  const std::string caller = place.function.empty() ? "" : " from " + short_name(place.function, kNameBytes);
  return "in " + call + caller;
}

std::string in_calls(const Bottleneck& waits) {
  if (waits.wait == Metric::kOmpIdle) return "to idle threads";
  if (waits.wait == Metric::kBlockedInIo || waits.wait == Metric::kInFileCalls || waits.wait == Metric::kInMpiFile)
    return "to input and output";
  if (waits.wait == Metric::kOffCpu) return "waiting for a CPU";
  return call_at(waits.call, waits.where) + (waits.in_other_calls ? " and other calls" : "");
}

std::string name_of(const CodePlace& code, const std::string& called_from, std::size_t bytes) {
  const CodePlace place{short_name(code.function, bytes), code.file, code.line};
  // Beside a name, a library's offset says nothing more.
  if (!is_nameless(place.function)) return place.line == 0 ? place.function : place.text();
  return place.text() +
         (called_from.empty() || is_nameless(called_from) ? "" : " below " + short_name(called_from, bytes));
}

std::string in_cause(const Cause& cause) {
  if (cause.is_stretch) return cause.place.function;
  if (cause.place.function.empty()) return "in code that is unknown";
  const std::string name = name_of(cause.place, cause.called_from, kNameBytes);

  const bool has_more = cause.parts.size() > 1 && cause.parts.front().share < kMainPart;
  return "in " + name + (has_more ? " and other code" : "") +
         (cause.region.empty() ? "" : ", in the region " + printable(cause.region, kNameBytes));
}

std::string because(const Finding& finding, bool past, bool is_single) {
  const Subject culprits{finding.waits().causing, past, is_single ? "it" : ""};
  const std::string threads = is_single ? "some threads" : "threads of " + describe_ranks(culprits.ranks);
  switch (finding.reason) {
    case Reason::kUnevenThreads: {
      const std::vector<std::uint32_t>& slow = finding.waits().slow_threads;
      const std::string of_ranks = is_single ? "" : " of " + describe_ranks(culprits.ranks);
      const bool is_one = slow.size() == 1;
      return fmt::format("{} {} more work than the rest of {} team {}",
                         slow.empty() || slow.size() > kThreadsNamed
                             ? threads
                             : fmt::format("thread{} {}{}", is_one ? "" : "s", fmt::join(slow, ", "), of_ranks),
                         past     ? "had"
                         : is_one ? "has"
                                  : "have",
                         is_one ? "its" : "their", in_cause(finding.waits().cause));
    }
    case Reason::kSerial:
      return fmt::format(
          "{} {} {}", culprits.with("works", "work", "worked"),
          finding.waits().variant == Bottleneck::Variant::kSmallTeam ? "with a smaller team" : "on one thread",
          in_cause(finding.waits().cause));
    case Reason::kSlowCore:
      return fmt::format("{} on a slower core{}", culprits.with("runs", "run", "ran"),
                         culprits.ranks.size() > 1 ? " at times" : "");
    case Reason::kSlowRank:
      return fmt::format("{} longer than others for the same code, mostly {}", culprits.with("takes", "take", "took"),
                         in_cause(finding.waits().cause));
    case Reason::kNoProgress:
      return fmt::format("large messages {} not move while {} outside MPI, {}", past ? "did" : "do", culprits.is(),
                         in_cause(finding.waits().cause));
    case Reason::kLock:
      if (is_ordered_loop(finding))
        return fmt::format("a loop's iterations {} one after another {}", past ? "ran" : "run",
                           in_cause(finding.waits().cause));
      return fmt::format("{} {} a lock {}", threads, past ? "held" : "hold", in_cause(finding.waits().cause));
    case Reason::kSmallIo:
      return fmt::format("{} very many tiny reads, writes or opens {}, on {}", culprits.with("makes", "make", "made"),
                         in_cause(finding.waits().cause),
                         printable(base_name(finding.waits().circumstances.command), kNameBytes));
    case Reason::kAllInIo:
      if (finding.waits().wait != Metric::kBlockedInIo)
        return fmt::format("{}{} {}", culprits.with("reads or writes", "read or write", "read or wrote"),
                           culprits.ranks.size() > 1 ? ", all alike," : "", in_cause(finding.waits().cause));
      return fmt::format("{} blocked {}",
                         culprits.ranks.size() == 1 ? culprits.is()
                         : past                     ? "all were"
                                                    : "all are",
                         in_cause(finding.waits().cause));
    case Reason::kOffCpu:
      if (finding.waits().placement.is_crowded()) return placement_cause(finding.waits().placement, past);
      if (!finding.waits().circumstances.command.empty())
        return fmt::format("{} kept off the CPU by other processes: {}", culprits.is(),
                           finding.waits().circumstances.command);
      return fmt::format("{} kept off the CPU {}", culprits.is(), in_cause(finding.waits().cause));
    case Reason::kBlocked:
      return fmt::format("{} blocked {}", culprits.is(), in_cause(finding.waits().cause));
    case Reason::kSlowRankVaries:
      return fmt::format("one rank after another {} slow {}", past ? "was" : "is", in_cause(finding.waits().cause));
    case Reason::kSerialised:
      return fmt::format("{} one after another {}", culprits.with("works", "work", "worked"),
                         in_cause(finding.waits().cause));
    case Reason::kIdleRanks:
      return fmt::format("{} all the work, {}", culprits.with("does", "do", "did"), in_cause(finding.waits().cause));
    case Reason::kNoSingleCause:
      return "of many small delays, or of some that could not be traced";
    case Reason::kWrongOrder:
      return past ? "messages were received in another order than they were sent"
                  : "messages are received in another order than they were sent";
    case Reason::kTinyMessages:
      return culprits.with("sends", "send", "sent") + " very many tiny messages";
    default:
      return culprits.with("spends", "spend", "spent") + " it " + in_cause(finding.waits().cause);
  }
}

std::string hang_summary(const Finding& finding, bool past) {
  const std::string where = in_calls(finding.waits());
  if (!finding.hang()->is_cycle()) {
    return fmt::format(
        "Stalled: {} {} for {}, which {} {}.", Subject{finding.waits().waiting, past}.with("waits", "wait", "waited"),
        where, describe_ranks(finding.waits().causing),
        past                                  ? "stayed"
        : finding.waits().causing.size() == 1 ? "stays"
                                              : "stay",
        finding.hang()->stuck.empty() || !finding.hang()->stuck.back().call.empty() ? in_cause(finding.waits().cause)
                                                                                    : "in different code");
  }
  std::vector<WorldRank> victims;
  std::ranges::set_difference(finding.waits().waiting, finding.waits().causing, std::back_inserter(victims));
  return fmt::format("{}: {} for {} {}{}.", finding.reason == Reason::kDeadlock ? "Deadlock" : "Stalled",
                     Subject{finding.waits().causing, past}.with("waits", "wait", "waited"),
                     finding.waits().causing.size() == 1 ? "itself" : "each other", where,
                     victims.empty() ? "" : ", and " + Subject{victims, past}.is() + " stuck behind them");
}

std::string sentence(const Finding& finding, const JobReport* report, bool is_single) {
  const bool past = !finding.active || (report != nullptr && report->state != JobState::kRunning);
  if (const ResourceUse* use = finding.resource())
    return use->is_of_job ? course_summary(finding, past) : resource_summary(finding);
  if (has_holdup_words(finding)) {
    const TimeSum each = finding.lost / std::max<std::int64_t>(std::ssize(finding.waits().waiting), 1);
    return holdup_summary(finding, past ? format_time(each) : format_percent(finding.waits().share) + " of the time",
                          in_cause(finding.waits().cause), past);
  }
  if (finding.hang() != nullptr) return hang_summary(finding, past);
  std::string amount =
      format_percent(finding.waits().share) + (finding.waits().waiting.size() == 1 ? " of its time" : " of their time");
  if (past) amount = format_time(finding.lost);
  if (past && report != nullptr)
    amount += ", " + format_percent(std::min(1.0, ratio(finding.lost, report->rank_time()))) + " of the job's time,";
  const Subject waiters{finding.waits().waiting, past, is_single ? "the program" : ""};
  return capital(fmt::format("{} {} {} because {}.", waiters.with("loses", "lose", "lost"), amount,
                             in_calls(finding.waits()), because(finding, past, is_single)));
}

}  // namespace

std::string summary(const Finding& finding, const JobReport* report) {
  return sentence(finding, report, report != nullptr && report->job.is_single());
}

std::string parts_text(const Finding& finding) {
  if (finding.resource() != nullptr || finding.hang() != nullptr) return "";
  const std::vector<CausePart>& parts = finding.waits().cause.parts;
  if (parts.size() < 2 || !names_code(finding) || parts.front().share > 0.9) return "";
  std::string text;
  for (const CausePart& part : std::span(parts).first(std::min(parts.size(), kPartsShown))) {
    if (part.share < 0.02) break;
    text += fmt::format("{}{} {}", text.empty() ? "Its parts: " : ", ", format_percent(part.share),
                        name_of(part.place, part.called_from, kPartNameBytes));
  }
  return text.empty() ? "" : text + ".";
}

Duration saving_if_spread(const Finding& finding, std::uint32_t ranks) {
  if (info(finding.reason).remedy == ReasonInfo::kNoRemedy) return 0ns;
  return finding.saving ? finding.saving->if_spread : std::chrono::round<Duration>(finding.lost / std::max(ranks, 1U));
}

Assessment verdict(const JobReport& report) {
  constexpr double kMuchWaiting = 0.1;
  // Every threaded program has a serial start and end.
  constexpr double kMuchIdleness = 0.2;
  const bool running = report.state == JobState::kRunning;
  const double waiting = ratio(report.waiting(), report.rank_time());
  if (const auto copy = std::ranges::find(report.notes, NoteKind::kLoneCopy, &Note::kind); copy != report.notes.end())
    return {fmt::format("This is one of {} copies that each run as a job of one rank.", copy->count), false};
  const double of_threads = 1 - thread_efficiency(report).value_or(ThreadEfficiency{}).both();
  if (report.findings.empty() && of_threads >= std::max(waiting, kMuchIdleness)) {
    return {fmt::format("The threads {} idle or waiting for {} of their time, but no lasting cause {}.",
                        running ? "have been" : "were", format_percent(of_threads),
                        running ? "has been found yet" : "was found"),
            false};
  }
  if (!report.minor_findings.empty() && waiting < kMuchWaiting) {
    const std::string most = costliest_code(report);
    return {fmt::format("No finding: the largest passing cause cost only {} of the job's time.{}",
                        format_percent(ratio(report.minor_findings.front().lost, report.rank_time())),
                        most.empty() ? "" : " Most time went to " + most + ".")};
  }
  if (report.findings.empty() && waiting >= kMuchWaiting) {
    return {fmt::format("The ranks {} {} of their time, but no cause {} enough for a finding{}.",
                        running ? "have waited" : "waited", format_percent(std::min(waiting, 1.0)),
                        running ? "has cost" : "cost", running ? " yet" : ""),
            false};
  }
  const std::string most = costliest_code(report);
  if (most.empty() && !running && report.notes.empty() && has_only_samples(report.job.kind))
    return {"No finding. It ended too soon to say where its time went."};
  if (running && report.notes.empty())
    return {most.empty() ? "Nothing costs much time now." : fmt::format("No finding now. Most time goes to {}.", most)};
  return {fmt::format("No finding{}.{}", report.notes.empty() ? "" : " in what could be seen",
                      most.empty() ? "" : fmt::format(" Most time {} to {}.", running ? "goes" : "went", most))};
}

Bottleneck parties_and_places(const Finding& finding) {
  if (finding.resource() == nullptr) return finding.waits();
  const CodePlace place = as_code_place(finding.resource()->place);
  const WorldRank rank = finding.resource()->rank;
  return {.causing = rank != kNoRank ? std::vector{rank} : std::vector<WorldRank>{}, .cause = {place}, .where = place};
}

std::span<const StuckCall> stuck_calls(const Finding& finding) {
  return finding.hang() != nullptr ? finding.hang()->stuck : std::span<const StuckCall>();
}

std::string describe(const StuckCall& call) {
  if (call.call.empty()) return Subject{call.ranks}.is() + " " + in_cause({.place = call.place});
  return Subject{call.ranks}.is() + " " + call_at(call.call, call.place) +
         (call.waits_for.empty() ? "" : ", waiting for " + describe_ranks(call.waits_for));
}

std::string describe(const News& news) {
  if (!news.message.empty()) return fmt::format("job {}: {}", news.job_id, news.message);
  const ResourceUse* use = news.finding.resource();
  if (!news.finding.active && (use != nullptr ? use->is_of_job : news.finding.lost == 0ns))
    return fmt::format("job {}, finding {} is withdrawn: further evidence does not bear it out.", news.job_id,
                       news.finding.id);
  std::string text =
      fmt::format("job {}, finding {}{}: {}", news.job_id, news.finding.id, news.finding.active ? "" : " has cleared",
                  sentence(news.finding, nullptr, news.is_of_single));
  if (const std::string saving = saving_text(news.finding); !saving.empty() && !news.finding.active)
    text += " " + saving;
  for (const StuckCall& call : news.finding.active ? stuck_calls(news.finding) : std::span<const StuckCall>())
    text += "\n  " + describe(call);
  return text;
}

}  // namespace waitline
