#include "exporters/text/holdup_text.hpp"

#include <fmt/core.h>

#include "core/text.hpp"

namespace waitline {
namespace {

std::string at(const CodePlace& place) { return place.line > 0 ? " at " + place.location() : ""; }

/// " in Pool.map at train.py:29", or as much of that as helps.
std::string in_call(const Bottleneck& waits) {
  if (waits.where.line == 0) return "";
  return (waits.call.empty() ? "" : " in " + waits.call) + at(waits.where);
}

std::string quoted(const std::string& command) { return "\"" + command + "\""; }

/// A command's own code says little if it has no lines, and nothing if it is only the program's name.
std::string culprit(const Bottleneck& waits, const std::string& otherwise, const std::string& code) {
  const std::string& command = waits.circumstances.command;
  if (command.empty()) return otherwise + " " + code;
  const std::string& function = waits.cause.place.function;
  return quoted(command) + (function.starts_with(kCommandMark) || is_nameless(function) ? "" : ", " + code);
}

std::string stall_summary(const Bottleneck& waits, const std::string& code, bool past) {
  const std::string start = fmt::format("Stalled: the program {}{}", past ? "waited" : "waits", in_call(waits));
  if (waits.worker != 0)
    return fmt::format("{} for the worker {}, which vanished during a task. It was last seen {}.", start, waits.worker,
                       code);
  return fmt::format("{}, none of its threads {} at work, and some {} for a lock {}.", start, past ? "was" : "is",
                     past ? "waited" : "wait", code);
}

std::string uneven_advice(const Circumstances& facts) {
  const std::string task = facts.command.empty() ? "task" : "command";
  switch (facts.hint) {
    case Hint::kHoldsGil:
      return "The long task holds the GIL, so other threads cannot share it. Make it faster, or split it among "
             "processes.";
    case Hint::kBeganFirst:
      return fmt::format(
          "The long {} began with the first ones, so neither another order nor more workers will help. "
          "Split it, or make it faster.",
          task);
    case Hint::kBeganLate:
      return fmt::format("The long {} began late. Start it first, or split it.", task);
    case Hint::kLastRound:
      return fmt::format(
          "The last {}s are no longer than the others, but too few for {}. Use {}, or split the work "
          "into more and smaller {}s.",
          task, counted(facts.workers, "worker"),
          facts.enough > facts.workers ? counted(facts.enough, "worker") : "a number of workers that divides theirs",
          task);
    case Hint::kFewTasks:
      return fmt::format("There are fewer tasks at a time than the {}. Hand out more before you wait, or split them.",
                         counted(facts.workers, "worker"));
    default:
      return "Share the work more evenly: split the long tasks, or use smaller chunks.";
  }
}

std::string stage_advice(const Bottleneck& waits) {
  const Circumstances& facts = waits.circumstances;
  const CodePlace& next = waits.next_stage;
  const std::string name = next.line > 0 ? next.text() : next.function;
  const std::string limit =
      name.empty() || is_nameless(name) ? "" : " After that, " + name + " would hold up the rest.";
  if (facts.hint == Hint::kLacksCores)
    return "Make this stage faster; the cores leave little room for more workers." + limit;
  if (!facts.command.empty())
    return "Give this command cheaper options, or use a parallel one in its place. Faster neighbours will not help." +
           limit;
  return fmt::format("Make this stage faster, or give it {} in place of {}{}.{}",
                     facts.enough > 0 ? counted(facts.enough, "worker") : "more workers", facts.workers,
                     facts.hint == Hint::kHoldsGil ? ", as processes, since it holds the GIL" : "", limit);
}

std::string loader_advice(const Circumstances& facts) {
  switch (facts.hint) {
    case Hint::kStartsWorkers:
      return "The time goes into starting and ending the workers. Keep them with persistent_workers=True.";
    case Hint::kLacksCores:
      return "The cores are full, so more workers will not help. Ask for more cores, make this code faster, or "
             "prepare the samples once and store them.";
    default:
      return fmt::format("Give the DataLoader num_workers={}; it has {}. Or make this code faster.", facts.enough,
                         facts.workers);
  }
}

}  // namespace

bool has_holdup_words(const Finding& finding) {
  if (finding.resource() != nullptr) return false;
  const Metric wait = finding.waits().wait;
  return info(finding.reason).subject == ReasonInfo::kHoldup || wait == Metric::kWaitLock ||
         wait == Metric::kWorkersIdle;
}

std::string holdup_summary(const Finding& finding, const std::string& amount, const std::string& code, bool past) {
  const Bottleneck& waits = finding.waits();
  const auto verb = [&](const char* now, const char* then) { return past ? then : now; };
  const std::string loses = fmt::format("{} {}", verb("loses", "lost"), amount);
  const char* is = verb("is", "was");
  switch (finding.reason) {
    case Reason::kStall:
      return stall_summary(waits, code, past);
    case Reason::kGil:
    case Reason::kLock:
      return fmt::format("Threads {} {} waiting for {}, which {} held {}.", verb("lose", "lost"), amount,
                         finding.reason == Reason::kGil ? "the GIL" : "a lock" + at(waits.where), is, code);
    case Reason::kUnfedWorkers:
      if (waits.circumstances.hint == Hint::kPickles)
        return fmt::format("The pool {}{} because its tasks and results {} pickled and sent, {}.", loses,
                           in_call(waits), verb("are", "were"), code);
      return fmt::format("The pool {}{} because its workers {} for tasks while the time {} spent {}.", loses,
                         in_call(waits), verb("wait", "waited"), is, code);
    case Reason::kSlowStage:
      return fmt::format("The pipeline {}{} because it {} for its slowest stage, {}.", loses, in_call(waits),
                         verb("waits", "waited"), culprit(waits, fmt::format("which {} busy", is), code));
    case Reason::kStarved:
      return fmt::format("The loop{} {} waiting for its DataLoader, which {} busy {}.", at(waits.where), loses, is,
                         code);
    case Reason::kBlockedLoop:
      return fmt::format("The event loop {} because a task{} {} it {}, while others {} to run.", loses, at(waits.where),
                         verb("blocks", "blocked"), code, verb("wait", "waited"));
    case Reason::kGpuIdle:
      if (waits.waiting.size() > 1)
        return fmt::format("The GPUs {} idle for {} while their hosts {} {}.", verb("are", "were"), amount,
                           verb("are", "were"), code);
      return fmt::format("The GPU {} idle for {} while the host {} {}.", is, amount, is, code);
    case Reason::kGarbageCollection:
      return fmt::format("The program {} to Python's garbage collector, which {} set off {}.", loses, is, code);
    default:
      if (!waits.circumstances.command.empty())
        return fmt::format("The parallel commands {} {} because they {} for {}.", verb("lose", "lost"), amount,
                           verb("wait", "waited"), culprit(waits, "", code));
      return fmt::format(
          "The pool {}{} because it {} for {} {}.", loses, in_call(waits), verb("waits", "waited"),
          waits.worker != 0 ? fmt::format("one worker, with the id {},", waits.worker) : "its last tasks", code);
  }
}

std::string holdup_advice(const Finding& finding) {
  const Circumstances& facts = finding.waits().circumstances;
  switch (finding.reason) {
    case Reason::kStall:
      if (finding.waits().worker == 0)
        return "The threads may wait for each other. \"waitline stacks\" shows them all; take locks in one order "
               "everywhere.";
      return "Its result will not come, so end the job. See whether the worker was killed for memory or has crashed. "
             "ProcessPoolExecutor raises an error in this case.";
    case Reason::kGil:
      return "Only one thread at a time runs Python code. Use processes, or code that releases the GIL, as NumPy does.";
    case Reason::kLock:
      return "Only one thread at a time can run this code. Do it before or after the locked part, or use a lock for "
             "each piece of the data.";
    case Reason::kUnfedWorkers:
      if (facts.hint == Hint::kPickles)
        return "Send less: give large data to the workers once, with an initializer or in shared memory, and hand out "
               "tiny tasks in larger chunks.";
      if (facts.hint == Hint::kStartsWorkers) return "The pool is made anew each time. Make it once, and keep it.";
      return "More workers will not help. Move this code into the tasks, or run it while they work.";
    case Reason::kSlowStage:
      return stage_advice(finding.waits());
    case Reason::kStarved:
      return loader_advice(facts);
    case Reason::kBlockedLoop:
      return facts.hint == Hint::kComputes
                 ? "This code computes for long without an await. Make it faster, or give it to a "
                   "ProcessPoolExecutor with loop.run_in_executor."
                 : "This call sleeps without an await. Use its asynchronous form, or asyncio.to_thread.";
    case Reason::kGpuIdle:
      return "Give the GPU its next work before this code runs, and wait for its results later. Or make this code "
             "faster, "
             "or move it to the GPU. If it only launches small kernels, use larger batches or a CUDA graph.";
    case Reason::kGarbageCollection:
      return "Each collection visits the objects that stay alive. Call gc.disable around this code, raise "
             "gc.set_threshold, or keep the data in arrays. If the line calls gc.collect, call it less often.";
    default:
      return uneven_advice(facts);
  }
}

std::string holdup_saving(const Finding& finding, const std::string& if_spread, const std::string& if_removed) {
  const auto both = [&](std::string_view spread, std::string_view removed) {
    if (if_spread == if_removed) return fmt::format("The run would be shorter by {} with {}.", if_spread, spread);
    return fmt::format("The run would be shorter by {} with {}, and by {} with {}.", if_spread, spread, if_removed,
                       removed);
  };
  const Hint hint = finding.waits().circumstances.hint;
  switch (finding.reason) {
    case Reason::kLock:
      return both("this code outside the lock", "the code gone");
    case Reason::kSlowStage:
    case Reason::kStarved:
      if (hint == Hint::kStartsWorkers) break;
      return both("enough workers for this code", "the code gone");
    case Reason::kUnfedWorkers:
      if (hint == Hint::kPickles || hint == Hint::kStartsWorkers) break;
      return both("this code in the tasks", "the code gone");
    case Reason::kGpuIdle:
      return both("this code beside the GPU's work", "the code gone");
    case Reason::kUnevenWorkers:
      return both("the work spread evenly", hint == Hint::kLastRound ? "the last round gone" : "the extra removed");
    default:
      break;
  }
  return fmt::format("Mended, the run would be shorter by {}.", if_removed);
}

}  // namespace waitline
