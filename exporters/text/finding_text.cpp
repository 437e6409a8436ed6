#include "exporters/text/finding_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "exporters/text/kernel_text.hpp"
#include "exporters/text/note_text.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

constexpr std::size_t kNameBytes = 160;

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
  return call_at(waits.call, waits.where) + (waits.in_other_calls ? " and other calls" : "");
}

std::string in_cause(const Cause& cause) {
  if (cause.is_stretch) return cause.place.function;
  if (cause.place.function.empty()) return "in code that is unknown";
  const CodePlace place{printable(cause.place.function, kNameBytes), cause.place.file, cause.place.line};
  // Beside a name, a library's offset says nothing more.
  const std::string name =
      place.line == 0 && place.function.find("+0x") == std::string::npos ? place.function : place.text();
  return "in " + name + (cause.region.empty() ? "" : ", in the region " + printable(cause.region, kNameBytes));
}

std::string because(const Finding& finding, bool past) {
  const Subject culprits{finding.waits().causing, past};
  switch (finding.reason) {
    case Reason::kOffCpu:
      return fmt::format("{} kept off the CPU {}", culprits.is(), in_cause(finding.waits().cause));
    case Reason::kBlocked:
      return fmt::format("{} blocked {}", culprits.is(), in_cause(finding.waits().cause));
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
  if (!finding.hang()->is_knot()) {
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
  if (finding.kernel() != nullptr) return kernel_summary(finding);
  const bool past = !finding.active || (report != nullptr && report->state != JobState::kRunning);
  if (finding.hang() != nullptr) return hang_summary(finding, past);
  std::string amount =
      format_percent(finding.waits().share) + (finding.waits().waiting.size() == 1 ? " of its time" : " of their time");
  if (past) amount = format_time(finding.lost);
  if (past && report != nullptr)
    amount += ", " + format_percent(std::min(1.0, ratio(finding.lost, report->rank_time()))) + " of the job's time,";
  return capital(fmt::format("{} {} {} because {}.",
                             Subject{finding.waits().waiting, past}.with("loses", "lose", "lost"), amount,
                             in_calls(finding.waits()), because(finding, past)));
}

std::string advice(const Finding& finding) {
  if (finding.kernel() != nullptr) return kernel_advice(finding);
  const std::string culprits = describe_ranks(finding.waits().causing);
  const auto text = [&]() -> std::string {
    switch (finding.reason) {
      case Reason::kMoreWork:
        return "Share this work more evenly: move some of it from " + culprits +
               " to the ranks that wait, or make it faster.";
      case Reason::kOffCpu:
        return "The code is not to blame. Give each rank a core of its own: check the number of ranks and threads on "
               "the node, "
               "their binding, and other processes there.";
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
  return finding.caveat ? text + " " + describe(*finding.caveat) : text;
}

Bottleneck parties_and_places(const Finding& finding) {
  if (finding.kernel() == nullptr) return finding.waits();
  const CodePlace place = as_code_place(finding.kernel()->place);
  return {.cause = {place}, .where = place};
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
  std::string text = fmt::format("job {}, finding {}{}: {}", news.job_id, news.finding.id,
                                 news.finding.active ? "" : " has cleared", summary(news.finding, nullptr));
  for (const StuckCall& call : news.finding.active ? stuck_calls(news.finding) : std::span<const StuckCall>())
    text += "\n  " + describe(call);
  return text;
}

}  // namespace waitline
