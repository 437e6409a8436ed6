#include "collectors/node/holdups/moment.hpp"

namespace waitline {

Moment::Moment(NodeTime at, Duration span, double all_cores, std::span<const ThreadSight* const> all,
               const ThreadSight& leader, Informant& asked)
    : time(at),
      length(span),
      cores(all_cores),
      threads(all),
      main(leader),
      informant(asked),
      usual_cpu_share_(std::min(cores / std::max<double>(std::ranges::count_if(all, &ThreadSight::runs), 1), 1.0)) {
  for (const ThreadSight* one : threads) {
    if (!by_process_.contains(one->process)) children_.emplace(one->parent, one->process);
    by_process_.emplace(one->process, one);
  }
}

bool Moment::is_at_work(const ThreadSight& thread) const {
  if (thread.of->is_launcher || thread.state == ThreadSight::State::kAwaitsGil) return false;
  if (thread.runs()) return true;
  if (!thread.is_blocked_by(Blocker::kNone) || thread.in_mpi_or_openmp || thread.is_sampled_elsewhere) return false;
  if (thread.of->python) return thread.meaning.has_users_code || thread.has_task();
  // A parent that sleeps mostly watches its children.
  return thread.start != 0 || (thread.id == thread.process && !children_.contains(thread.process));
}

double Moment::cpu_of(const ThreadSight& thread) const {
  return thread.runs() ? thread.cpu_share.value_or(usual_cpu_share_) : 0;
}

double Moment::cpu_of(std::span<const ThreadSight* const> some) const {
  double cpu = 0;
  for (const ThreadSight* one : some) cpu += cpu_of(*one);
  return cpu;
}

Demand Moment::demand() const {
  Demand all{.cpu = cpu_of(threads)};
  for (const ThreadSight* one : sights_where(threads, &ThreadSight::runs)) {
    ++all.threads;
    all.ordinary += one->library == ThreadLibrary::kNone ? 1 : 0;
  }
  return all;
}

Sights Moment::below(pid_t process) const {
  Sights found;
  std::vector<pid_t> pending{process};
  // The parents were read at different times, so they could form a circle.
  for (std::size_t index = 0; index < pending.size() && index <= threads.size(); ++index) {
    for (auto [one, end] = by_process_.equal_range(pending[index]); one != end; ++one) found.push_back(one->second);
    for (auto [one, end] = children_.equal_range(pending[index]); one != end; ++one) pending.push_back(one->second);
  }
  return found;
}

Sights Moment::at_work_below(pid_t process) const {
  const Sights all = below(process);
  const Sights running = sights_where(all, &ThreadSight::runs);
  return running.empty() ? sights_where(all, [&](const ThreadSight& one) { return is_at_work(one); }) : running;
}

const ThreadSight* Moment::first_thread_of(pid_t process) const {
  const auto [begin, end] = by_process_.equal_range(process);
  const auto first = std::find_if(begin, end, [&](const auto& entry) { return entry.second->id == process; });
  return first != end ? first->second : nullptr;
}

}  // namespace waitline
