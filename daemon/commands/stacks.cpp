// `waitline stacks`: where every thread of a process and of its descendants is at this moment.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <thread>

#include "collectors/attach/job_processes.hpp"
#include "collectors/node/symbols/site_namer.hpp"
#include "collectors/node/tree/family.hpp"
#include "core/text.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/storage/report_output.hpp"
#include "exporters/text/note_text.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// A running thread's stack arrives once it has had a CPU.
constexpr Duration kWaitForSamples = 20ms;
constexpr int kMostLooks = 10;
constexpr std::size_t kThreadsNamed = 8;

struct Stack {
  std::string program;
  std::string_view state;
  std::vector<std::string> frames;

  auto operator<=>(const Stack&) const = default;
};

Stack stack_of(const ThreadSight& thread) {
  Stack stack{thread.of->program, thread.runs() ? "running" : thread.sleeps() ? "asleep" : "waiting for the GIL"};
  std::vector<CodePlace> places = thread.stack ? SiteNamer::resolve(thread.stack->frames) : std::vector<CodePlace>{};
  if (places.empty() && thread.python.empty()) {
    const std::string& problem = thread.of->sampling_problem;
    places.push_back({thread.stack      ? kGeneratedCode
                      : problem.empty() ? "(no stack could be read)"
                                        : "(no stack could be read: " + problem + ")"});
  }
  places.insert(places.end(), thread.python.begin(), thread.python.end());
  // An offset within a function that has a name would keep equal stacks apart.
  for (const CodePlace& place : places) stack.frames.push_back(place.line > 0 ? place.text() : place.function);
  return stack;
}

struct Threads {
  std::vector<std::string> ids;
  std::set<WorldRank> ranks;
};

std::string text_of(const Stack& stack, const Threads& threads) {
  const std::size_t more = threads.ids.size() - std::min(threads.ids.size(), kThreadsNamed);
  const std::vector<WorldRank> ranks(threads.ranks.begin(), threads.ranks.end());
  return fmt::format("{} of {}{}, {}: {}{}\n    {}\n", counted(threads.ids.size(), "thread"), stack.program,
                     ranks.empty() ? "" : " (" + describe_ranks(ranks) + ")", stack.state,
                     fmt::join(std::span(threads.ids).first(threads.ids.size() - more), ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "", fmt::join(stack.frames, "\n    "));
}

}  // namespace

int show_stacks(pid_t process) {
  check_readable(process);
  raise_file_limit();
  Modules modules;
  Family family(process, modules);
  family.keeps_tasks = true;
  family.depth_of = [](pid_t) { return ThreadWatch::Depth::kAllStacks; };
  family.survey(node_now());
  std::map<pid_t, std::pair<pid_t, Stack>> found;
  std::set<pid_t> settled;
  for (int look = 0; look < kMostLooks && (look == 0 || settled.size() < found.size()); ++look) {
    family.look(node_now());
    std::this_thread::sleep_for(kWaitForSamples);
    for (const ThreadSight* thread : family.finish()) {
      if (settled.contains(thread->id) || thread->process == getpid()) continue;
      found[thread->id] = {thread->process, stack_of(*thread)};
      if (thread->stack || !thread->of->sampling_problem.empty()) settled.insert(thread->id);
    }
  }
  std::map<Stack, Threads> merged;
  for (const auto& [id, entry] : found) {
    Threads& threads = merged[entry.second];
    threads.ids.push_back(std::to_string(id));
    if (const std::optional<Launch::Task> task = Launch(entry.first).task(); task && task->count > 1)
      threads.ranks.insert(task->rank);
  }
  std::vector<std::string> texts;
  for (const bool running : {true, false}) {
    for (const auto& [stack, threads] : merged) {
      if ((stack.state == "running") == running) texts.push_back(text_of(stack, threads));
    }
  }
  for (const Note& note : family.notes()) texts.push_back("Note: " + describe(note) + "\n");
  if (found.empty())
    throw std::runtime_error("no thread of process " + std::to_string(process) +
                             " may be read; see kernel.yama.ptrace_scope");
  write_file("-", fmt::format("{}", fmt::join(texts, "\n")));
  return 0;
}

}  // namespace waitline
