// What to do about a finding, and what that would save.
#include <fmt/core.h>

#include "core/text.hpp"
#include "exporters/text/course_text.hpp"
#include "exporters/text/finding_text.hpp"
#include "exporters/text/finding_traits.hpp"
#include "exporters/text/holdup_text.hpp"
#include "exporters/text/note_text.hpp"
#include "exporters/text/placement_text.hpp"
#include "exporters/text/resource_text.hpp"

namespace waitline {
namespace {

constexpr std::string_view kCannotTell =
    "The evidence cannot tell whether that is more work or slower cores, so there is no advice.";

}  // namespace

std::string advice(const Finding& finding) {
  if (const ResourceUse* use = finding.resource())
    return use->is_of_job ? course_advice(finding) : resource_advice(finding);
  if (has_holdup_words(finding)) return holdup_advice(finding);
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
        if (finding.waits().variant == Bottleneck::Variant::kSmallTeam)
          return "The other threads are idle meanwhile. Give this region all threads.";
        return "The other threads are idle meanwhile. Make this code parallel, or make it faster.";
      case Reason::kLock:
        if (is_ordered_loop(finding))
          return "Each iteration waits for an earlier one. Move work out of the ordered part, or let an iteration "
                 "depend on less.";
        return "Only one thread at a time can run this code. Move work out of the locked part, or use a reduction, "
               "atomics or a copy for each thread.";
      case Reason::kSmallIo:
        return "Each call has a fixed cost, and on a shared file system a large one. Keep files open, gather the data "
               "in "
               "a buffer, and use a few large files in place of many small ones.";
      case Reason::kAllInIo:
        return "Nothing computes meanwhile. Read or write less or less often, in larger pieces, or "
               "while the job goes on. The saving leaves out the work of preparing the data, so it may be larger.";
      case Reason::kOffCpu:
        if (finding.waits().placement.is_crowded()) return placement_advice(finding.waits().placement);
        if (!finding.waits().circumstances.command.empty())
          return "The program is not to blame. End or move those processes, or ask for cores of your own, as with "
                 "sbatch --exclusive.";
        return "The late code was ready to run, but had no core. Check the number of processes and threads on the "
               "node, "
               "their binding, and other processes there, also those that the job starts. Give each a core of its "
               "own.";
      case Reason::kSlowRankVaries:
        if (finding.waits().variant == Bottleneck::Variant::kMayBeCores) return std::string(kCannotTell);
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
  if (finding.reason == Reason::kSlowingDown)
    return fmt::format("At the earlier pace, the run would be shorter by about {}.",
                       format_time(finding.saving->if_removed));
  const Duration if_spread = finding.saving->if_spread;
  const Duration if_removed = finding.saving->if_removed;
  const auto about = [&](Duration saving) -> std::string {
    if (saving < finding.lost / 200.0 / std::max<std::size_t>(finding.waits().waiting.size(), 1))
      return "next to nothing";
    const auto [least, most] = finding.saving_range(saving);
    return least == most ? "about " + format_time(saving) : format_time(least) + " to " + format_time(most);
  };
  if (has_holdup_words(finding)) return holdup_saving(finding, about(if_spread), about(if_removed));
  if (info(finding.reason).remedy == ReasonInfo::kSpreadOrRemove) {
    return fmt::format("The run would be shorter by {} with the extra spread evenly, and by {} with it removed.",
                       about(if_spread), about(if_removed));
  }
  return fmt::format(
      "{}, the run would be shorter by {}.",
      finding.reason == Reason::kOffCpu || finding.reason == Reason::kSlowCore ? "Without these waits" : "Mended",
      about(if_removed));
}

}  // namespace waitline
