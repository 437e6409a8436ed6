#include "collectors/node/python/thread_watch.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include "collectors/node/sampling/sleeper.hpp"
#include "collectors/node/sampling/stack_reading.hpp"
#include "collectors/node/symbols/libraries.hpp"

namespace waitline {
namespace {

FileDescriptor open_of_thread(pid_t process, pid_t thread, const char* name) {
  return FileDescriptor(open(fmt::format("/proc/{}/task/{}/{}", process, thread, name).c_str(), O_RDONLY | O_CLOEXEC));
}

pid_t innermost_id(const std::string& status, pid_t otherwise) {
  const std::size_t line = status.find("\nNSpid:");
  if (line == std::string::npos) return otherwise;
  return static_cast<pid_t>(number_after(status.substr(status.rfind('\t', status.find('\n', line + 1))), ""));
}

const CodePlace& outer_place(const CodeAddress& frame) { return frame.module->symbols().resolve(frame.address).back(); }

/// The innermost one with a name, or else the library.
std::optional<CodePlace> native_function(std::span<const CodeAddress> frames) {
  std::optional<CodePlace> library;
  for (const CodeAddress& frame : frames) {
    if (is_runtime(frame.module->path())) continue;
    const CodePlace& place = outer_place(frame);
    if (place.function.find("+0x") == std::string::npos) return place.line > 0 ? place : CodePlace{place.function};
    if (!library) library = {printable(base_name(frame.module->path()))};
  }
  return library;
}

bool is_in_distributed(const CodeAddress& frame) {
  return is_one_of(frame.module->path(), {"libtorch"}) && outer_place(frame).function.starts_with("c10d::");
}

}  // namespace

ThreadWatch::ThreadWatch(pid_t process, pid_t parent, pid_t thread)
    : counters_(open_of_thread(process, thread, "schedstat")),
      system_call_(open_of_thread(process, thread, "syscall")),
      sight_{thread, process, parent, innermost_id(read_short(open_of_thread(process, thread, "status")), thread)} {}

bool ThreadWatch::read_counters(NodeTime now) {
  constexpr double kMemory = 0.9;
  const std::string text = read_short(counters_);
  std::string_view fields = text;
  const Duration ran{take_number(fields)};
  const Duration queued{take_number(fields)};
  sight_.ran_unseen = last_counters_.empty() ? ran : 0ns;
  // A kernel that keeps no counters gives zeros.
  sight_.has_run = text != std::exchange(last_counters_, text) || ran == 0ns;
  if (sight_.has_run) sight_.last_ran = now;
  recent_ran_ = kMemory * recent_ran_ + seconds(ran - std::exchange(ran_, ran));
  recent_queued_ = kMemory * recent_queued_ + seconds(queued - std::exchange(queued_, queued));
  if (recent_ran_ > 0) sight_.cpu_share = recent_ran_ / (recent_ran_ + std::max(recent_queued_, 0.0));
  return !text.empty();
}

void ThreadWatch::trigger_native() {
  try {
    if (!native_ && std::exchange(may_sample_, false)) native_.emplace(sight_.id, CpuSampler::kOnDemand);
  } catch (const std::exception&) {
    return;  // Python's frames need none of this
  }
  if (!native_) return;
  for (; native_->next_time(); is_triggered_ = false) native_->skip();
  if (!std::exchange(is_triggered_, true)) native_->trigger();
}

void ThreadWatch::look(PythonProcess& process, python::Address state, NodeTime now) {
  using enum ThreadSight::State;
  const bool slept = std::exchange(is_valid_, false) && !sight_.runs() && (state == 0) == sight_.python.empty();
  if (!read_counters(now)) return;
  is_valid_ = true;
  if (slept && !sight_.has_run) return;

  const std::string system_call = read_short(system_call_);
  const std::optional<Sleeper> sleeper = Sleeper::parse(system_call);
  sight_.state = !sleeper                                                                                   ? kRunning
                 : sleeper->call == SYS_futex && process.interpreter.is_in_runtime(sleeper->first_argument) ? kAwaitsGil
                 : sleeper->is_in_io()                                                                      ? kInIo
                                                                                                            : kAsleep;
  if (!sleeper) trigger_native();
  sight_.python.clear();
  is_valid_ = state == 0 || process.interpreter.read_stack(state, sight_.python) ||
              process.interpreter.read_stack(state, sight_.python);
  // A process that may not be read would seem to run all the time.
  is_valid_ = is_valid_ && !(system_call.empty() && sight_.python.empty());
  if (*process.rename) std::ranges::for_each(sight_.python, *process.rename);
  sight_.meaning = StackMeaning::take_from(sight_.python);
  sight_.native.reset();
  sight_.interprets = sight_.in_mpi_or_openmp = sight_.below_openmp = false;
  if (!sleeper || !is_valid_ || state == 0 || !sight_.sleeps()) return;
  if (sight_.meaning.awaits != StackMeaning::Wait::kNothing || sight_.meaning.lacks_task) return;
  if (sleeper->call == SYS_wait4 || sleeper->call == SYS_waitid) sight_.meaning.awaits = StackMeaning::Wait::kCommand;
  std::vector<char> room;
  take_native(process, sleeper->copy_stack(sight_.id, room));
}

void ThreadWatch::finish(PythonProcess& process) {
  if (!is_valid_ || !sight_.runs() || !native_ || !native_->next_time()) return;
  is_triggered_ = false;
  take_native(process, native_->take());
}

void ThreadWatch::take_native(PythonProcess& process, const StackCopy& stack) {
  if (!process.space) process.space = std::make_unique<AddressSpace>(process.id, *process.modules);
  std::vector<CodeAddress> frames = unwind(stack, *process.space, JobTime::max()).frames;
  const auto python = std::ranges::find(frames, process.interpreter.module(), &CodeAddress::module);
  const bool reaches_python = python != frames.end();
  frames.erase(python, frames.end());
  const StackReading reading(frames);
  sight_.in_mpi_or_openmp = reading.in_mpi || reading.in_openmp;
  sight_.below_openmp = reading.below_openmp;
  // What an import runs is the import's.
  const bool imports = !sight_.python.empty() && sight_.python.front().file.empty();
  if (imports || sight_.in_mpi_or_openmp) return;
  sight_.native = native_function(frames);
  sight_.interprets = reaches_python && !sight_.native;
  if (!sight_.sleeps() || std::ranges::none_of(frames, is_in_distributed) ||
      std::ranges::count(sight_.python, "init_process_group", &CodePlace::function) > 0)
    return;
  sight_.meaning.awaits = StackMeaning::Wait::kPeers;
  if (sight_.meaning.call.empty()) sight_.meaning.call = "wait";
}

}  // namespace waitline
