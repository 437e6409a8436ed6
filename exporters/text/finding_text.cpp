#include "exporters/text/finding_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/openmp_names.hpp"
#include "core/text.hpp"
#include "exporters/text/note_text.hpp"
#include "exporters/text/placement_text.hpp"
#include "exporters/text/pool_text.hpp"
#include "exporters/text/resource_text.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

constexpr std::size_t kNameBytes = 160;
constexpr std::size_t kPartNameBytes = 60;
constexpr std::size_t kPartsShown = 5;
constexpr double kMainPart = 0.6;

constexpr std::string_view kCannotTell =
    "The evidence cannot tell whether that is more work or slower cores, so there is no advice.";

using Variant = Bottleneck::Variant;

bool names_code(const Finding& finding) {
  return finding.reason != Reason::kSlowCore && !finding.waits().placement.is_crowded();
}

bool is_ordered_loop(const Finding& finding) {
  return finding.waits().call == kOmpOrdered || finding.waits().call == kOmpOrderedDepend;
}

/// Some ranks, and verbs that agree with them.
struct Subject {
  const std::vector<WorldRank>& ranks;
  bool past = false;

  [[nodiscard]] std::string with(std::string_view one, std::string_view many, std::string_view then) const {
    return describe_ranks(ranks) + " " + std::string(past ? then : ranks.size() == 1 ? one : many);
  }
  [[nodiscard]] std::string is() const { return with("is", "are", ranks.size() == 1 ? "was" : "were"); }
};

std::string call_at(const std::string& call, const CodePlace& place) {
  if (place.line > 0) return "in " + call + " at " + place.location();
  const std::string caller = place.function.empty() ? "" : " from " + printable(place.function, kNameBytes);
  return "in " + call + caller;
}

std::string in_calls(const Bottleneck& waits) {
  if (waits.wait == Metric::kOmpIdle) return "to idle threads";
  if (waits.wait == Metric::kBlockedInIo) return "to input and output";
  if (waits.wait == Metric::kOffCpu) return "waiting for a CPU";
  return call_at(waits.call, waits.where) + (waits.in_other_calls ? " and other calls" : "");
}

std::string name_of(const CodePlace& code, const std::string& called_from, std::size_t bytes) {
  const CodePlace place{printable(code.function, bytes), code.file, code.line};
  const auto is_nameless = [](const std::string& function) { return function.find("+0x") != std::string::npos; };
  // Beside a name, a library's offset says nothing more.
  if (!is_nameless(place.function)) return place.line == 0 ? place.function : place.text();
  return place.text() +
         (called_from.empty() || is_nameless(called_from) ? "" : " below " + printable(called_from, bytes));
}

std::string in_cause(const Cause& cause) {
  if (cause.is_stretch) return cause.place.function;
  if (cause.place.function.empty()) return "in code that is unknown";
  const std::string name = name_of(cause.place, cause.called_from, kNameBytes);

  const bool has_more = cause.parts.size() > 1 && cause.parts.front().share < kMainPart;
  return "in " + name + (has_more ? " and other code" : "") +
         (cause.region.empty() ? "" : ", in the region " + printable(cause.region, kNameBytes));
}

std::string because(const Finding& finding, bool past) {
  const Subject culprits{finding.waits().causing, past};
  switch (finding.reason) {
    case Reason::kUnevenThreads:
      return fmt::format("threads of {} {} more work than the rest of their team {}", describe_ranks(culprits.ranks),
                         past ? "had" : "have", in_cause(finding.waits().cause));
    case Reason::kSerial:
      return fmt::format("{} {} {}", culprits.with("works", "work", "worked"),
                         finding.waits().variant == Variant::kSmallTeam ? "with a smaller team" : "on one thread",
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
      return fmt::format("threads of {} {} a lock {}", describe_ranks(culprits.ranks), past ? "held" : "hold",
                         in_cause(finding.waits().cause));
    case Reason::kAllInIo:
      return fmt::format("{} blocked {}",
                         culprits.ranks.size() == 1 ? culprits.is()
                         : past                     ? "all were"
                                                    : "all are",
                         in_cause(finding.waits().cause));
    case Reason::kOffCpu:
      if (finding.waits().placement.is_crowded()) return placement_cause(finding.waits().placement, past);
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
    return fmt::format("Stalled: {} {} for {}, which {} {}.",
                       Subject{finding.waits().waiting, past}.with("waits", "wait", "waited"), where,
                       describe_ranks(finding.waits().causing),
                       past                                  ? "stayed"
                       : finding.waits().causing.size() == 1 ? "stays"
                                                             : "stay",
                       in_cause(finding.waits().cause));
  }
  std::vector<WorldRank> victims;
  std::ranges::set_difference(finding.waits().waiting, finding.waits().causing, std::back_inserter(victims));
  return fmt::format("{}: {} for {} {}{}.", finding.reason == Reason::kDeadlock ? "Deadlock" : "Stalled",
                     Subject{finding.waits().causing, past}.with("waits", "wait", "waited"),
                     finding.waits().causing.size() == 1 ? "itself" : "each other", where,
                     victims.empty() ? "" : ", and " + Subject{victims, past}.is() + " stuck behind them");
}

}  // namespace

std::string summary(const Finding& finding, const JobReport* report) {
  if (finding.resource() != nullptr) return resource_summary(finding);
  const bool past = !finding.active || (report != nullptr && report->state != JobState::kRunning);
  if (finding.hang() != nullptr) return hang_summary(finding, past);
  std::string amount =
      format_percent(finding.waits().share) + (finding.waits().waiting.size() == 1 ? " of its time" : " of their time");
  if (past) amount = format_time(finding.lost);
  if (past && report != nullptr)
    amount += ", " + format_percent(std::min(1.0, ratio(finding.lost, report->rank_time()))) + " of the job's time,";
  if (info(finding.reason).subject == ReasonInfo::kPool)
    return pool_summary(finding,
                        past ? format_time(finding.lost) : format_percent(finding.waits().share) + " of the time",
                        in_cause(finding.waits().cause), past);
  return capital(fmt::format("{} {} {} because {}.",
                             Subject{finding.waits().waiting, past}.with("loses", "lose", "lost"), amount,
                             in_calls(finding.waits()), because(finding, past)));
}

std::string advice(const Finding& finding) {
  if (finding.resource() != nullptr) return resource_advice(finding);
  if (info(finding.reason).subject == ReasonInfo::kPool) return pool_advice(finding);
  const std::string culprits = describe_ranks(finding.waits().causing);
  const auto text = [&]() -> std::string {
    switch (finding.reason) {
      case Reason::kMoreWork:
        return "Share this work more evenly: move some of it from " + culprits +
               " to the ranks that wait, or make it faster.";
      case Reason::kUnevenThreads:
        if (finding.waits().call == kOmpDynamicLoop)
          return "The loop's schedule is dynamic already. Split its longest iterations or begin with them, or make its "
                 "chunks smaller.";
        return "Share this work more evenly among the threads. In a loop with a static schedule, try "
               "schedule(dynamic); "
               "otherwise split the longest pieces of work.";
      case Reason::kSlowCore:
        return "The same fixed work took longer on that core, so the program is not to blame. Look for a busy sibling "
               "thread, throttling, a CPU quota or a shared host, and bind each rank to a whole core.";
      case Reason::kSlowRank:
        return std::string(kCannotTell);
      case Reason::kNoProgress:
        return "Both sides had begun, but this MPI library moves a large message only within its calls. Call MPI_Test "
               "now "
               "and then in this code, turn on the library's progress thread, or raise its eager limit above the "
               "message's size.";
      case Reason::kSerial:
        if (finding.waits().variant == Variant::kSmallTeam)
          return "The other threads are idle meanwhile. Give this region all threads, or run more ranks with fewer "
                 "threads each.";
        return "The other threads are idle meanwhile. Make this code parallel, or run more ranks with fewer threads "
               "each.";
      case Reason::kLock:
        if (is_ordered_loop(finding))
          return "Each iteration waits for an earlier one. Move work out of the ordered part, or let an iteration "
                 "depend on less.";
        return "Only one thread at a time can run this code. Move work out of the locked part, or use a reduction, "
               "atomics or a copy for each thread.";
      case Reason::kAllInIo:
        return "No rank waits for another, but none computes. Read or write less or less often, in larger pieces, or "
               "while the job goes on.";
      case Reason::kOffCpu:
        if (finding.waits().placement.is_crowded()) return placement_advice(finding.waits().placement);
        return "A late rank was ready to run, but had no core. Check the number of ranks and threads on the node, "
               "their binding, and other processes there, also those that the job starts. Give each rank a core of its "
               "own.";
      case Reason::kSlowRankVaries:
        if (finding.waits().variant == Variant::kMayBeCores) return std::string(kCannotTell);
        return "Over time the ranks have about the same work, so another fixed share will not help. Share it out step "
               "by step, or synchronise less often, so that the differences even out.";
      case Reason::kSerialised:
        return "Each rank begins this work only when another has finished. Pass on what the next one needs sooner or "
               "in smaller pieces, so that they work at the same time.";
      case Reason::kIdleRanks:
        return "No rank is slow. If those that wait only hand out work, let them take a share of it or a core with a "
               "worker, or use more workers.";
      case Reason::kNoSingleCause:
        return "No single cause stands out. See which call paths cause most waiting; a lower --finding-share shows the "
               "smaller causes.";

      case Reason::kBlocked:
        return "That is I/O, a sleep, a lock or a wait for other threads, not computing. Overlap it with work, do it "
               "less "
               "often, or share it among the ranks.";
      case Reason::kSlowCall:
        return "That call waits for no rank, yet takes longer on " + culprits +
               ". Send less, share its data more evenly, or use its non-blocking form.";
      case Reason::kWrongOrder:
        return std::string(info(Metric::kLateSenderWrongOrder).advice);
      case Reason::kTinyMessages:
        return "Each message has a fixed cost. Pack them into fewer, larger ones, or use a collective.";
      case Reason::kStall:
        return "See whether " + culprits + " should take this long. If not, end the job to save its allocation.";
      case Reason::kDeadlock:
        return "The job cannot go on, so end it. Check that every receive has a send with the same tag and "
               "communicator, that "
               "all ranks call the same collectives in the same order, and that no two ranks both send first.";
      default:
        return {};
    }
  }();
  const std::string names = finding.waits().cause.lacks_names && names_code(finding)
                                ? " Much of this code has no names. To get them, build it with -g and do not strip it, "
                                  "or install its debug symbols."
                                : "";
  return text + names + (finding.caveat ? " " + describe(*finding.caveat) : "");
}

std::string saving_text(const Finding& finding) {
  if (!finding.saving || finding.hang() != nullptr || info(finding.reason).remedy == ReasonInfo::kNoRemedy) return "";
  const Duration if_spread = finding.saving->if_spread;
  const Duration if_removed = finding.saving->if_removed;
  const auto about = [&](Duration saving) -> std::string {
    if (200 * saving < finding.lost / std::max<std::size_t>(finding.waits().waiting.size(), 1))
      return "next to nothing";
    const auto [least, most] = finding.saving_range(saving);
    return least == most ? "about " + format_time(saving) : format_time(least) + " to " + format_time(most);
  };
  if (info(finding.reason).remedy == ReasonInfo::kSpreadOrRemove) {
    return fmt::format("The run would be shorter by {} with the extra spread evenly, and by {} with it removed.",
                       about(if_spread), about(if_removed));
  }
  return fmt::format(
      "{}, the run would be shorter by {}.",
      finding.reason == Reason::kOffCpu || finding.reason == Reason::kSlowCore ? "Without these waits" : "Mended",
      about(if_removed));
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
  return finding.saving ? finding.saving->if_spread : finding.lost / std::max(ranks, 1U);
}

Assessment verdict(const JobReport& report) {
  constexpr double kMuchWaiting = 0.1;
  const bool running = report.state == JobState::kRunning;
  const double waiting = ratio(report.totals.waiting(), report.rank_time());
  if (!report.minor_findings.empty() && waiting < kMuchWaiting) {
    return {fmt::format("No finding: the largest passing cause cost only {} of the job's time.",
                        format_percent(ratio(report.minor_findings.front().lost, report.rank_time())))};
  }
  if (report.findings.empty() && waiting >= kMuchWaiting) {
    return {fmt::format("The ranks {} {} of their time, but no cause {} enough for a finding{}.",
                        running ? "have waited" : "waited", format_percent(std::min(waiting, 1.0)),
                        running ? "has cost" : "cost", running ? " yet" : ""),
            false};
  }
  return {!report.notes.empty() ? "No finding in what could be seen."
          : running             ? "Nothing costs much time now."
                                : "No finding."};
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
  return Subject{call.ranks}.is() + " " + call_at(call.call, call.place) +
         (call.waits_for.empty() ? "" : ", waiting for " + describe_ranks(call.waits_for));
}

std::string describe(const News& news) {
  if (!news.message.empty()) return fmt::format("job {}: {}", news.job_id, news.message);
  if (!news.finding.active && news.finding.lost == 0ns && news.finding.resource() == nullptr)
    return fmt::format("job {}, finding {} is withdrawn: further evidence does not bear it out.", news.job_id,
                       news.finding.id);
  std::string text = fmt::format("job {}, finding {}{}: {}", news.job_id, news.finding.id,
                                 news.finding.active ? "" : " has cleared", summary(news.finding, nullptr));
  if (const std::string saving = saving_text(news.finding); !saving.empty() && !news.finding.active)
    text += " " + saving;
  for (const StuckCall& call : news.finding.active ? stuck_calls(news.finding) : std::span<const StuckCall>())
    text += "\n  " + describe(call);
  return text;
}

}  // namespace waitline
