#include "collectors/node/python/family.hpp"

#include "collectors/node/python/launch.hpp"
#include "os/process_tree.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostWatched = 1024;
constexpr std::size_t kMostAncestors = 64;
/// For so long after an exec, the loader may still map the interpreter's library.
constexpr Duration kLoading = 300ms;

std::string folder_of(pid_t process) { return "/proc/" + std::to_string(process); }

}  // namespace

void PythonFamily::add_root(pid_t process) {
  std::erase_if(roots_, [](const auto& root) { return root.second.has_ended(); });
  if (roots_.size() < kMostWatched) roots_.try_emplace(process, process);
  members_.erase(process);
}

void PythonFamily::give_up(pid_t process) {
  roots_.erase(process);
  members_[process] = {.image = read_short(folder_of(process) + "/auxv"), .is_settled = true};
}

bool PythonFamily::has_living_root() const {
  return std::ranges::any_of(roots_, [](const auto& root) { return !root.second.has_ended(); });
}

bool PythonFamily::includes(pid_t process) const {
  for (std::size_t count = 0; process > 1 && count < kMostAncestors; ++count) {
    if (roots_.contains(process) && !roots_.at(process).has_ended()) return true;
    process = static_cast<pid_t>(number_after(read_short(folder_of(process) + "/status"), "\nPPid:"));
  }
  return false;
}

bool PythonFamily::has_worker(pid_t process) const {
  return !is_root(process) && includes(process) &&
         std::ranges::any_of(mapped_files(process), is_interpreter_file, &MappedFile::name);
}

bool PythonFamily::runs_python(pid_t thread) const {
  return std::ranges::any_of(members_, [&](const auto& entry) {
    const auto found = entry.second.threads.find(thread);
    return found != entry.second.threads.end() && found->second.state != 0;
  });
}

std::string PythonFamily::command_below(pid_t process) const {
  const Member* latest = nullptr;
  for (const auto& [id, member] : members_) {
    if (member.parent == process && (latest == nullptr || member.begun >= latest->begun)) latest = &member;
  }
  return latest != nullptr ? latest->command : "";
}

void PythonFamily::examine(pid_t process, NodeTime now) {
  std::string image = read_short(folder_of(process) + "/auxv");
  if (image.empty() && is_root(process) && !roots_.at(process).has_ended() &&
      number_after(read_short(folder_of(process) + "/status"), "\nVmRSS:") > 0)
    notes_.insert({.kind = NoteKind::kNoPythonStacks, .subject = "the collector may not read the process"});
  if (image.empty()) return;
  Member& member = members_[process];
  if (member.image != image) {
    const Launch launch(process);
    member = {std::move(image), now, launch.parent(), launch.mark(), false, launch.command()};
    // The ranks of a job that it has started are that job's.
    if (const auto parent = members_.find(member.parent); !is_root(process) && parent != members_.end()) {
      member.is_settled = member.mark != parent->second.mark && (launch.is_one_of_several() || launch.torch_rank());
      member.mark = parent->second.mark;
    }
  }
  if (!member.is_settled) {
    try {
      if (auto found = Interpreter::find(process, modules_))
        member.python = {process, std::move(*found), &modules_, &rename};
      member.is_settled = member.python || now > member.begun + kLoading;
    } catch (const std::runtime_error& error) {
      member.is_settled = true;
      notes_.insert({.kind = NoteKind::kNoPythonStacks, .subject = error.what()});
    }
  }
  if (member.python) find_threads(process, member);
}

void PythonFamily::find_threads(pid_t process, Member& member) {
  const std::map<pid_t, python::Address> states = member.python.value().interpreter.threads();
  std::map<pid_t, Thread> before = std::exchange(member.threads, {});
  for_each_entry(folder_of(process) + "/task", [&](const std::filesystem::path& folder) {
    const auto id = static_cast<pid_t>(number_after(folder.filename().native(), ""));
    if (++threads_ > kMostWatched && id != process)
      return void(notes_.insert({.kind = NoteKind::kTooManyThreads, .count = kMostWatched}));
    if (auto known = before.extract(id)) {
      member.threads.insert(std::move(known));
    } else {
      member.threads.emplace(id, Thread{ThreadWatch(process, member.parent, id)});
    }
    Thread& thread = member.threads.at(id);
    const auto state = states.find(thread.watch.own_id());
    // After a fork, some versions keep the parent's id in the only state that is left.
    thread.state = state != states.end()              ? state->second
                   : id == process && !states.empty() ? states.begin()->second
                                                      : 0;
  });
}

void PythonFamily::survey(NodeTime now) {
  std::erase_if(roots_, [](const auto& root) { return root.second.has_ended(); });
  std::set<pid_t> seen;
  threads_ = 0;
  for (const auto& [root, handle] : roots_) {
    for (const pid_t process : family_of(root)) {
      if (seen.size() == kMostWatched) notes_.insert({.kind = NoteKind::kTooManyThreads, .count = kMostWatched});
      if (seen.size() < kMostWatched && seen.insert(process).second) examine(process, now);
    }
  }
  std::erase_if(members_, [&](const auto& entry) { return !seen.contains(entry.first); });
}

void PythonFamily::look(NodeTime now) {
  for (auto& [id, member] : members_) {
    for (auto& [thread_id, thread] : member.threads) thread.watch.look(member.python.value(), thread.state, now);
  }
}

std::vector<const ThreadSight*> PythonFamily::finish() {
  std::vector<const ThreadSight*> sights;
  for (auto& [id, member] : members_) {
    for (auto& [thread_id, thread] : member.threads) {
      thread.watch.finish(member.python.value());
      if (thread.watch.sight() != nullptr) sights.push_back(thread.watch.sight());
    }
  }
  return sights;
}

}  // namespace waitline
