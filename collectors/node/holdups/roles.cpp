#include "collectors/node/holdups/roles.hpp"

#include <set>

namespace waitline {
namespace {

using Team = StackMeaning::Team;

std::uint64_t team_of(const ThreadSight& worker) {
  const pid_t owner = worker.meaning.team == Team::kThreads ? worker.process : worker.parent;
  return combine(worker.meaning.kind + raw(worker.meaning.team), static_cast<std::uint64_t>(owner));
}

/// Which thread of a compiled program stands for it.
int telling(const ThreadSight& thread) {
  return thread.runs() ? 3 : thread.blockage.pipe != 0 ? 2 : thread.id == thread.process ? 1 : 0;
}

}  // namespace

std::vector<Part> Roles::cast(const Moment& moment) {
  std::vector<Part> parts;
  std::map<pid_t, const ThreadSight*> processes;
  std::map<pid_t, std::uint64_t> queues;
  std::map<std::uint64_t, std::set<std::uint64_t>> queues_of_teams;
  for (const ThreadSight* one : moment.threads) {
    if (one->of->is_launcher || one->meaning.team == Team::kLoaders) continue;
    if (one->is_worker()) {
      parts.push_back({one, Part::Kind::kWorker, team_of(*one)});
      // In a process that is no fork, the same queue has another address.
      const bool shares_addresses = one->meaning.team == Team::kThreads || one->of->is_fork;
      const std::uint64_t queue = queues[one->id] = one->meaning.queue != 0 ? one->meaning.queue : queues_[one->id];
      if (queue != 0 && shares_addresses && !one->meaning.is_of_library) queues_of_teams[team_of(*one)].insert(queue);
    } else if (one->start != 0) {
      parts.push_back({one, Part::Kind::kThread, combine(one->start, static_cast<std::uint64_t>(one->process))});
    } else if (!one->of->python || one->id == one->process) {
      const ThreadSight*& known = processes[one->process];
      if (known == nullptr || telling(*one) > telling(*known)) known = one;
    }
  }
  // One function may run all stages of a pipeline, each with a queue of its own.
  for (Part& part : parts) {
    if (queues_of_teams[part.role].size() > 1) part.role = combine(part.role, queues[part.thread->id]);
  }
  queues_ = std::move(queues);
  for (const auto& [id, one] : processes) {
    parts.push_back({one, Part::Kind::kProcess,
                     combine(combine(static_cast<std::uint64_t>(one->parent), one->of->program), one->of->input)});
  }
  return parts;
}

}  // namespace waitline
