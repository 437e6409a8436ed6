#include "collectors/node/tree/family.hpp"

#include <sys/wait.h>

#include "collectors/node/symbols/libraries.hpp"
#include "collectors/node/tree/blockage.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostWatched = 1024;
constexpr std::size_t kMostAncestors = 64;
/// Beyond so many new ids on the node, only the latest are tried. The others are gone or will be found by a survey.
constexpr pid_t kMostNewIds = 128;
/// For so long after an exec, a process is likely to load libraries or to exec again.
constexpr Duration kLoading = 300ms;
/// A program may load Python at any time, but to read its mappings is dear.
constexpr Duration kBetweenSearches = 500ms;

std::string proc_file(pid_t process, const char* name) { return "/proc/" + std::to_string(process) + "/" + name; }

pid_t latest_id(const FileDescriptor& load) {
  const std::string text = read_short(load);
  return static_cast<pid_t>(number_after(text.substr(text.rfind(' ') + 1), ""));
}

/// A service may read more than the job's user, who must not learn of a setuid program's insides through it.
bool may_show(pid_t process, uid_t user) {
  struct stat file{};
  return user == geteuid() || (stat(proc_file(process, "auxv").c_str(), &file) == 0 && file.st_uid == user);
}

Duration all_time(const ProcessStat& stat) { return stat.in_user + stat.in_kernel + stat.of_children; }

}  // namespace

Family::Family(pid_t root, Modules& modules)
    : modules_(modules), root_(root), load_(open("/proc/loadavg", O_RDONLY | O_CLOEXEC)), last_id_(latest_id(load_)) {
  for (pid_t above = parent_of(root); above > 0 && reapers_.size() < kMostAncestors; above = parent_of(above))
    reapers_.insert(above);
}

void Family::note_end(Relative& relative, NodeTime now) {
  if (!relative.handle || !relative.handle->has_ended()) return;
  const int status = relative.handle->wait_status().value_or(0);
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  // The others are mostly ended because of the first.
  const bool is_first = !casualty_ || now > casualty_->at + kLoading;
  if (is_first && signal != 0 && signal != SIGTERM && signal != SIGINT && signal != SIGHUP && signal != SIGPIPE)
    casualty_ = {relative.handle->id(), relative.process->program, status, now};
  relative.handle.reset();
}

void Family::note_ends(NodeTime now) {
  for (auto& [id, relative] : relatives_) note_end(relative, now);
}

void Family::forget(pid_t process) {
  const auto found = relatives_.find(process);
  if (found == relatives_.end()) return;
  if (found->second.is_top) of_ended_ += all_time(found->second.stat);
  threads_ -= found->second.threads.size();
  relatives_.erase(found);
}

void Family::give_up(pid_t process) {
  has_lost_root_ = has_lost_root_ || process == root();
  for (const pid_t one : family_of(process)) forget(one);
  if (foreigners_.size() < kMostWatched) foreigners_.try_emplace(process, process);
}

bool Family::includes(pid_t process) const {
  for (std::size_t count = 0; process > 1 && count < kMostAncestors && !foreigners_.contains(process); ++count) {
    if (relatives_.contains(process)) return true;
    process = parent_of(process);
  }
  return false;
}

std::optional<NodeTime> Family::begin_of(pid_t process) const {
  const auto found = relatives_.find(process);
  return found != relatives_.end() ? std::optional(found->second.process->begun) : std::nullopt;
}

bool Family::has_python(pid_t process) const {
  return relatives_.contains(process) && relatives_.at(process).process->python;
}

bool Family::is_below_python(pid_t process) const {
  return std::ranges::any_of(mapped_files(process), is_interpreter_file, &MappedFile::name) &&
         has_python(parent_of(process));
}

bool Family::runs_python(pid_t thread) const {
  return std::ranges::any_of(relatives_, [&](const auto& entry) {
    const auto found = entry.second.threads.find(thread);
    return found != entry.second.threads.end() && found->second.runs_python();
  });
}

std::string Family::command_below(pid_t process) const {
  const SampledProcess* latest = nullptr;
  for (const auto& [id, relative] : relatives_) {
    if (relative.stat.parent == process && (latest == nullptr || relative.process->begun >= latest->begun))
      latest = relative.process.get();
  }
  return latest != nullptr ? latest->command : "";
}

bool Family::holds_pipe(pid_t process, std::uint64_t pipe, NodeTime now) {
  const auto found = relatives_.find(process);
  if (found == relatives_.end()) return false;
  Relative& relative = found->second;
  if (now >= relative.next_pipe_search && !std::ranges::binary_search(relative.pipes, pipe)) {
    relative.pipes = pipes_of(process);
    relative.next_pipe_search = now + kBetweenSearches;
  }
  return std::ranges::binary_search(relative.pipes, pipe);
}

bool Family::has_unreadable() const {
  return std::ranges::any_of(
      relatives_, [](const auto& entry) { return entry.second.image.empty() && !entry.second.stat.has_ended; });
}

Duration Family::cpu_time() const {
  Duration all = of_ended_;
  for (const auto& [id, relative] : relatives_) all += all_time(relative.stat);
  return all;
}

bool Family::begin_image(pid_t process, std::string image, NodeTime now) {
  Relative& relative = relatives_.at(process);
  const Launch launch(process);
  const auto parent = relatives_.find(relative.stat.parent);
  const bool has_parent = parent != relatives_.end();
  // A kernel names its collector only after it has started, so that cannot tell its children from it.
  const std::uint64_t mark = is_command ? launch.mark() : launch.task_mark();
  if (process == root()) std::tie(mark_, collector_) = std::pair(mark, launch.collector());
  // A process whose environment was emptied stays with its parent.
  const bool is_apart = (mark != 0 && mark != mark_) || (is_command && launch.is_switched_off());
  if (is_apart && !keeps_tasks && !launch.is_agent()) {
    // Nodes that are containers of one machine see each other's processes.
    const bool has_other_collector =
        !collector_.empty() && !launch.collector().empty() && launch.collector() != collector_;
    if (launch.task() && !launch.is_switched_off() && !has_other_collector && tasks_.size() < kMostWatched)
      tasks_.push_back(process);
    give_up(process);
    return false;
  }
  threads_ -= std::exchange(relative.threads, {}).size();
  relative.process =
      std::make_unique<SampledProcess>(process, &modules_, now, launch.program(), launch.command(),
                                       has_parent && parent->second.image == image, launch.is_launcher());
  relative.process->input = input_pipe_of(process);
  relative.may_be_in_exec = launch.lacks_environment() && !image.empty() && image != relative.image;
  relative.image = std::move(image);
  relative.next_search = relative.next_pipe_search = {};
  relative.pipes.clear();
  return true;
}

void Family::search_libraries(Relative& relative, NodeTime now) {
  SampledProcess& process = *relative.process;
  const std::vector<MappedFile> files = mapped_files(process.id);
  process.has_mpi = is_command && std::ranges::any_of(files, is_mpi_itself, &MappedFile::name);
  // Most libraries come in a program's first moments, so each pause is as long as it has lived.
  relative.next_search = now + (process.has_mpi ? kBetweenSearches : std::min(now - process.begun, kBetweenSearches));
  try {
    if (!process.python) process.python = Interpreter::find(process.id, files, modules_);
  } catch (const std::runtime_error& error) {
    relative.next_search = NodeTime::max();
    notes_.insert({.kind = NoteKind::kNoPythonStacks, .subject = error.what()});
  }
}

bool Family::examine(pid_t process, NodeTime now) {
  std::optional<ProcessStat> stat = ProcessStat::of(process);
  const bool is_known = relatives_.contains(process);
  if (is_known && (!stat || stat->has_ended)) note_end(relatives_.at(process), now);
  if (!stat || (is_known && relatives_.at(process).stat.started != stat->started)) return forget(process), false;
  if (!is_known && relatives_.size() >= kMostWatched)
    return notes_.insert({.kind = NoteKind::kTooManyThreads, .count = kMostWatched}), false;
  Relative& relative = relatives_[process];
  relative.stat = std::move(*stat);
  relative.is_top = !relatives_.contains(relative.stat.parent);
  std::string image = may_show(process, modules_.user()) ? read_short(proc_file(process, "auxv")) : "";
  // One that is ending has no memory left, and so nothing to read.
  const bool is_refused = image.empty() && number_after(read_short(proc_file(process, "status")), "\nVmRSS:") > 0;
  if (is_refused && now > (is_known ? relative.process->begun : now) + kLoading)
    notes_.insert({.kind = NoteKind::kUnreadableProcess, .subject = printable(relative.stat.name)});
  if (image.empty() && !is_refused) relative.stat.has_ended = true;
  if ((!is_known || ((image != relative.image || relative.may_be_in_exec) && !relative.stat.has_ended)) &&
      !begin_image(process, std::move(image), now))
    return false;
  if (!relative.image.empty() && !relative.stat.has_ended && now >= relative.next_search &&
      !relative.process->is_launcher)
    search_libraries(relative, now);
  return true;
}

void Family::add_thread(Relative& relative, pid_t thread) {
  SampledProcess& process = *relative.process;
  if (relative.threads.contains(thread) || relative.image.empty()) return;
  if (threads_ >= kMostWatched && thread != process.id)
    return void(notes_.insert({.kind = NoteKind::kTooManyThreads, .count = kMostWatched}));
  relative.threads.try_emplace(thread, process, relative.stat.parent, thread);
  ++threads_;
}

void Family::find_python_threads(Relative& relative) {
  if (!relative.process->python) return;
  const std::map<pid_t, Interpreter::ThreadStates> all = relative.process->python->threads();
  for (auto& [id, thread] : relative.threads) {
    const auto states = all.find(thread.own_id());
    // After a fork, some versions keep the parent's id in the only state that is left.
    const bool is_heir = id == relative.process->id && all.size() == 1 && relative.process->is_fork;
    thread.set_python_states(states != all.end() ? states->second
                             : is_heir           ? all.begin()->second
                                                 : Interpreter::ThreadStates{});
  }
}

void Family::find_threads(Relative& relative) {
  for (const pid_t thread : threads_of(relative.process->id)) add_thread(relative, thread);
  find_python_threads(relative);
}

void Family::survey(NodeTime now) {
  std::erase_if(foreigners_, [](const auto& entry) { return entry.second.has_ended(); });
  std::vector<pid_t> pending;
  for (const auto& [id, relative] : relatives_) pending.push_back(id);
  if (has_living_root() && !relatives_.contains(root())) pending.push_back(root());
  for (std::size_t index = 0; index < pending.size(); ++index) {
    if (foreigners_.contains(pending[index]) || !examine(pending[index], now)) continue;
    find_threads(relatives_.at(pending[index]));
    for (const pid_t child : children_of(pending[index])) {
      if (!relatives_.contains(child) && !foreigners_.contains(child)) pending.push_back(child);
    }
  }
}

bool Family::is_own_orphan(pid_t process, pid_t parent) const {
  return is_command && mark_ != 0 && reapers_.contains(parent) && Launch(process).mark() == mark_;
}

void Family::admit_newcomers(NodeTime now) {
  const pid_t latest = latest_id(load_);
  const pid_t last = std::exchange(last_id_, latest);
  std::set<pid_t> grown;
  // The ids begin again when they run out.
  for (pid_t id = std::max(latest < last ? 0 : last, latest - kMostNewIds) + 1; id <= latest; ++id) {
    const std::string status = read_short(proc_file(id, "status"));
    const auto process = static_cast<pid_t>(number_after(status, "\nTgid:"));
    const auto parent = static_cast<pid_t>(number_after(status, "\nPPid:"));
    const bool is_new_relative = id == process && !relatives_.contains(id) && !foreigners_.contains(id) &&
                                 (relatives_.contains(parent) || is_own_orphan(id, parent));
    if (is_new_relative) examine(id, now);
    if (!relatives_.contains(process)) continue;
    add_thread(relatives_.at(process), id);
    grown.insert(process);
  }
  for (const pid_t process : grown) {
    if (relatives_.contains(process)) find_python_threads(relatives_.at(process));
  }
}

void Family::look(NodeTime now) {
  std::vector<pid_t> young;
  for (const auto& [id, relative] : relatives_) {
    const auto first = relative.threads.find(id);
    const ThreadSight* sight = first != relative.threads.end() ? first->second.sight() : nullptr;
    if (now != relative.process->begun && now < relative.process->begun + kLoading &&
        (sight == nullptr || sight->has_run))
      young.push_back(id);
  }
  // Those may have made an exec, or started their interpreter.
  for (const pid_t id : young) {
    if (!relatives_.contains(id) || !examine(id, now)) continue;
    add_thread(relatives_.at(id), id);
    find_python_threads(relatives_.at(id));
  }
  admit_newcomers(now);
  for (auto& [id, relative] : relatives_) {
    // Only a handle tells how a process has ended. The briefest ones are not worth it.
    if (!relative.handle && id != root() && !relative.stat.has_ended && now > relative.process->begun + kLoading / 2)
      relative.handle.emplace(id);
    for (auto& [thread, watch] : relative.threads)
      watch.look(*relative.process, depth_of ? depth_of(thread) : ThreadWatch::Depth::kUsual, rename, now);
    threads_ -= std::erase_if(relative.threads, [](const auto& entry) { return entry.second.has_ended(); });
  }
}

std::vector<const ThreadSight*> Family::finish() {
  std::vector<const ThreadSight*> sights;
  for (auto& [id, relative] : relatives_) {
    for (auto& [thread, watch] : relative.threads) {
      watch.finish(*relative.process);
      // A script that reads from a command of its own waits for that command, and not for a file.
      if (const ThreadSight* sight = watch.sight();
          sight != nullptr && sight->has_run && sight->blockage.pipe != 0 && watch.runs_python() &&
          std::ranges::any_of(relatives_, [&, own = id](const auto& other) {
            return other.first != own && holds_pipe(other.first, sight->blockage.pipe, sight->last_ran);
          }))
        watch.await_command();
      if (watch.sight() != nullptr) sights.push_back(watch.sight());
    }
  }
  return sights;
}

}  // namespace waitline
