#include "collectors/node/tree/thread_watch.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <cmath>

#include "collectors/node/sampling/stack_reading.hpp"
#include "collectors/node/symbols/libraries.hpp"
#include "collectors/node/symbols/site_namer.hpp"
#include "collectors/node/tree/blockage.hpp"
#include "os/process_tree.hpp"

namespace waitline {
namespace {

/// The scheduler's counters lag by a tick, so they say little of a younger thread.
constexpr std::uint32_t kLooksThatTell = 3;
/// Until then, a process may be about to exec. A stop at that moment would cost a setuid program its rights.
constexpr Duration kMayStillExec = 8ms;
/// MPI's start is of no interest, and reading its libraries' symbols is dear.
constexpr Duration kStartOfMpi = 1s;
/// The kernel splits a thread's time by ticks, so that takes a while to tell.
constexpr std::uint32_t kLooksPerKernelShare = 16;
/// The kernel's sample for an ordinary user comes only after a system call, and so may lie in the code that follows it.
constexpr double kMuchKernelTime = 0.2;

/// A thread names itself at its start, but may be seen before that.
constexpr std::uint32_t kTriesForName = 3;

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

/// What a thread without Python's frames waits for.
StackMeaning::Wait awaited_in(const Sleeper& sleeper, Blocker blocker, pid_t thread) {
  if (blocker == Blocker::kEnd && sleeper.call != SYS_futex) return StackMeaning::Wait::kCommand;
  return sleeper.call == SYS_futex || sleeper.is_on_stream(thread) ? StackMeaning::Wait::kWorkers
                                                                   : StackMeaning::Wait::kNothing;
}

/// 0 unless it has source lines, and so is likely the user's. A runtime's own threads are idle by design.
std::uint64_t start_of(const Unwound& stack) {
  const std::vector<CodePlace> places = stack.is_whole ? SiteNamer::resolve(stack.frames) : std::vector<CodePlace>{};
  const auto start = std::find_if(places.rbegin(), places.rend(), [](const CodePlace& place) {
    return !is_system_header(place.file) && place.file.find("libstdc++") == std::string::npos;
  });
  const bool is_users = start != places.rend() && start->line > 0 && !start->function.starts_with("runtime.");
  return is_users ? combine(combine(0, start->function), start->file) : 0;
}

/// What a thread waits for that Python itself has put to sleep on a futex. A library's wait is a part of its work.
Blocker blocker_in_interpreter(std::span<const CodeAddress> stack, const Module* interpreter) {
  // So many frames lie between a lock's system call and the function that takes it.
  constexpr std::size_t kFramesOfLock = 8;
  const auto outer =
      std::ranges::find_if_not(stack, [](const CodeAddress& frame) { return is_runtime(frame.module->path()); });
  if (outer == stack.end() ||
      (outer->module != interpreter && !is_one_of(outer->module->path(), {"_multiprocessing."})))
    return Blocker::kNone;
  // SimpleQueue is compiled, and so waits just as a lock does.
  const bool is_queue =
      std::ranges::any_of(stack.first(std::min(stack.size(), kFramesOfLock)), [](const CodeAddress& frame) {
        return is_one_of(frame.module->path(), {"_queue."}) || outer_place(frame).function.starts_with("_queue_");
      });
  return is_queue ? Blocker::kInput : Blocker::kLock;
}

}  // namespace

AddressSpace& SampledProcess::space() {
  if (!known_space) known_space = std::make_unique<AddressSpace>(id, *modules);
  return *known_space;
}

ThreadWatch::ThreadWatch(SampledProcess& process, pid_t parent, pid_t thread)
    : counters_(open_of_thread(process.id, thread, "schedstat")),
      system_call_(open_of_thread(process.id, thread, "syscall")) {
  const std::string status = read_short(open_of_thread(process.id, thread, "status"));
  const std::size_t name = std::min(status.size(), sizeof "Name:");
  sight_ = {thread,   process.id,
            parent,   innermost_id(status, thread),
            &process, printable(status.substr(name, status.find('\n') - name))};
}

bool ThreadWatch::read_counters(NodeTime now) {
  constexpr double kMemory = 0.9;
  constexpr Duration kLately = 1s;
  const std::string text = read_short(counters_);
  has_ended_ = text.empty();
  if (has_ended_) return false;
  std::string_view fields = text;
  const Duration ran{take_number(fields)};
  const Duration queued{take_number(fields)};
  // A kernel that keeps no counters gives zeros.
  sight_.has_run = text != std::exchange(last_counters_, text) || ran == 0ns;
  if (sight_.has_run) sight_.last_ran = now;
  const double passed = seconds(now - std::exchange(looked_, now));
  if (looks_ > 0 && passed > 0)
    sight_.recent_cores =
        std::lerp(seconds(ran - sight_.ran) / passed, sight_.recent_cores, std::exp(-passed / seconds(kLately)));
  recent_ran_ = kMemory * recent_ran_ + seconds(ran - std::exchange(sight_.ran, ran));
  recent_queued_ = kMemory * recent_queued_ + seconds(queued - std::exchange(queued_, queued));
  if (++looks_ >= kLooksThatTell && recent_ran_ > 0)
    sight_.cpu_share = recent_ran_ / (recent_ran_ + std::max(recent_queued_, 0.0));
  return true;
}

void ThreadWatch::follow_kernel_time(SampledProcess& process) {
  const std::optional<ProcessStat> stat = ProcessStat::of_thread(process.id, sight_.id);
  if (!stat) return;
  sight_.name = printable(stat->name);
  const Duration in_user = stat->in_user - std::exchange(in_user_, stat->in_user);
  const Duration in_kernel = stat->in_kernel - std::exchange(in_kernel_, stat->in_kernel);
  // Python's own frames are right in any case, so only its calls on files are worth the stops.
  const std::string counts = python_states_.empty() ? "" : read_short(open_of_thread(process.id, sight_.id, "io"));
  const std::int64_t bytes = number_after(counts, "rchar:") + number_after(counts, "wchar:");
  const bool may_use_files = python_states_.empty() || (std::exchange(io_bytes_, bytes) != bytes &&
                                                        !sight_.python.empty() && !sight_.python.front().file.empty());
  if (may_use_files && seconds(in_kernel) > kMuchKernelTime * seconds(in_kernel + in_user))
    CpuSampler::include_kernel(native_, sight_.id, process.space());
}

void ThreadWatch::trigger_native(SampledProcess& process, bool may_stop) {
  try {
    // The mappings are read now, since the process may be gone when the sample arrives.
    if (!native_ && may_sample_)
      native_ = CpuSampler::start(sight_.id, CpuSampler::kOnDemand, process.space(), may_stop);
  } catch (const CpuSampler::ThreadHasEnded&) {
    may_sample_ = false;
  } catch (const std::runtime_error& error) {
    may_sample_ = false;
    problem_ = error.what();
  }
  if (++running_looks_ % kLooksPerKernelShare == 0) follow_kernel_time(process);
  // A process that is ending cannot be sampled either, and Python's frames need none of this.
  if (!problem_.empty() && running_looks_ > kLooksThatTell && python_states_.empty())
    process.sampling_problem = problem_;
  if (!native_) return;
  while (native_->next_time()) native_->skip();
  native_->trigger();
}

void ThreadWatch::read_python(SampledProcess& process, const Rename& rename) {
  Interpreter& python = process.python.value();
  sight_.collects_garbage = sight_.runs() && python.is_collecting_garbage();
  is_valid_ = python.read_stack(python_states_, sight_.python) || python.read_stack(python_states_, sight_.python);
  if (rename) std::ranges::for_each(sight_.python, rename);
  sight_.meaning = StackMeaning::take_from(sight_.python, python);
  if (sight_.meaning.is_of_library) follow_tasks(process);
}

void ThreadWatch::follow_tasks(const SampledProcess& process) {
  sight_.has_new_task = std::exchange(task_, sight_.meaning.task) != sight_.meaning.task;
  if (sight_.meaning.team != StackMeaning::Team::kProcesses) return;
  // An executor's next task may take the memory of the last, but only after a result was written and a task read.
  const std::string counts = read_short(open_of_thread(process.id, sight_.id, "io"));
  const auto [reads, writes] =
      std::exchange(reads_and_writes_, {number_after(counts, "syscr:"), number_after(counts, "syscw:")});
  sight_.has_new_task = sight_.has_new_task || (reads != reads_and_writes_.first && writes != reads_and_writes_.second);
}

void ThreadWatch::follow_torch_group(const std::optional<Sleeper>& sleeper) {
  const bool is_on_futex = sleeper && sleeper->call == SYS_futex;
  if (is_on_futex && names_read_++ < kTriesForName)
    sight_.name = printable(ProcessStat::of_thread(sight_.process, sight_.id).value_or(ProcessStat{sight_.name}).name);
  if (is_on_futex && !sight_.torch_group && sight_.name == TorchGroup::kThreadName)
    sight_.torch_group = TorchGroup::around(sight_.id, sleeper->first_argument);
  sight_.serves_group_now =
      sight_.torch_group && !(is_on_futex && sight_.torch_group->is_idle_on(sleeper->first_argument));
}

void ThreadWatch::explain_sleep(const Sleeper& sleeper, const SampledProcess& process) {
  using enum StackMeaning::Wait;
  StackMeaning& meaning = sight_.meaning;
  Blockage& blockage = sight_.blockage = blockage_of(sleeper, sight_.id);
  if (python_states_.empty()) {
    meaning.awaits = awaited_in(sleeper, blockage.blocker, sight_.id);
    return;
  }
  if (meaning.awaits == kNothing && !meaning.lacks_task && (sleeper.call == SYS_wait4 || sleeper.call == SYS_waitid))
    meaning.awaits = kCommand;
  if (meaning.blocker != Blocker::kNone) {
    blockage = {.blocker = meaning.blocker, .is_shared = blockage.is_shared};
  } else if (sleeper.call == SYS_futex) {
    // Whether that is a lock of Python's, only the native stack tells.
    blockage = {.is_shared = blockage.is_shared};
  }
  if (meaning.awaits == kCommand)
    blockage.child =
        static_cast<pid_t>(number_after(read_short(open_of_thread(process.id, sight_.id, "children")), ""));
}

void ThreadWatch::look(SampledProcess& process, Depth depth, const Rename& rename, NodeTime now) {
  using enum ThreadSight::State;
  const bool is_python = !python_states_.empty();
  const bool slept = std::exchange(is_valid_, false) && !sight_.runs() && is_python != sight_.python.empty();
  if (!read_counters(now)) return;
  is_valid_ = true;
  sight_.is_sampled_elsewhere = depth == Depth::kState;
  sight_.has_new_task = false;
  sight_.woken_from = sight_.has_run ? sight_.blockage : Blockage{};
  if (slept && !sight_.has_run) {
    if (sight_.blockage.mutex != 0) sight_.blockage.owner = owner_of(sight_.blockage.mutex, sight_.id);
    return;
  }

  const std::string system_call = read_short(system_call_);
  const std::optional<Sleeper> sleeper = Sleeper::parse(system_call);
  const bool awaits_gil =
      sleeper && sleeper->call == SYS_futex && process.python && process.python->is_in_runtime(sleeper->first_argument);
  sight_.state = !sleeper ? kRunning : awaits_gil ? kAwaitsGil : sleeper->is_in_io() ? kInIo : kAsleep;
  const bool wants_all = depth == Depth::kAllStacks;
  const bool wants_native = wants_all || (depth == Depth::kUsual && !process.is_launcher &&
                                          (is_python || !process.has_mpi || now > process.begun + kStartOfMpi));
  if (wants_native && !sleeper && !system_call.empty())
    trigger_native(process, wants_all || sight_.id != process.id || now > process.begun + kMayStillExec);
  sight_.python.clear();
  sight_.meaning = {};
  sight_.blockage = {};
  sight_.collects_garbage = false;
  if (is_python && depth != Depth::kState) read_python(process, rename);
  // A process that may not be read would seem to run all the time, and one that has ended to sleep.
  is_valid_ = is_valid_ && !(system_call.empty() && sight_.python.empty()) && !(sleeper && sleeper->has_ended());
  sight_.stack.reset();
  sight_.native.reset();
  sight_.file_call.reset();
  sight_.gpu_call.reset();
  sight_.interprets = sight_.in_mpi_or_openmp = sight_.below_openmp = false;
  if (process.python && !is_python) follow_torch_group(sleeper);
  if (!sleeper || !is_valid_) return;
  const StackMeaning& meaning = sight_.meaning;
  const bool is_explained = meaning.awaits != StackMeaning::Wait::kNothing || meaning.lacks_task || awaits_gil;
  if (!awaits_gil) explain_sleep(*sleeper, process);
  const bool may_count = is_python ? !is_explained : !process.python && meaning.awaits != StackMeaning::Wait::kCommand;
  if (std::vector<char> room; wants_all || (wants_native && may_count))
    take_native(process, sleeper->copy_stack(sight_.id, room),
                is_python && !awaits_gil && sleeper->call == SYS_futex && sight_.is_blocked_by(Blocker::kNone));
}

void ThreadWatch::finish(SampledProcess& process) {
  if (is_valid_ && sight_.runs() && native_ && native_->next_time()) take_native(process, native_->take());
}

void ThreadWatch::take_native(SampledProcess& process, const StackCopy& stack, bool is_on_unknown_futex) {
  std::vector<CodeAddress>& frames = sight_.stack.emplace(unwind(stack, process.space(), JobTime::max())).frames;
  const auto python =
      process.python ? std::ranges::find(frames, process.python->module(), &CodeAddress::module) : frames.end();
  const bool reaches_python = python != frames.end();
  // What an import reads is the import's.
  if (sight_.python.empty() ? !process.python || !reaches_python : !sight_.python.front().file.empty())
    sight_.file_call = FileCall::in(*sight_.stack);
  if (is_on_unknown_futex && process.python)
    sight_.blockage.blocker = blocker_in_interpreter(frames, process.python->module());
  if (sight_.id != process.id && python_states_.empty()) {
    if (sight_.library == ThreadLibrary::kNone) sight_.library = starter_of(frames);
    sight_.runs_kernels = sight_.runs_kernels || runs_kernels(frames);
    if (sight_.start == 0 && !process.python && sight_.library == ThreadLibrary::kNone &&
        ++starts_sought_ <= kTriesForName)
      sight_.start = start_of(*sight_.stack);
  }
  sight_.gpu_call = GpuCall::in(frames, sight_.sleeps());
  if (sight_.gpu_call && sight_.gpu_call->waits) {
    // Whatever it sleeps on, it waits for nothing within the job.
    if (sight_.sleeps()) sight_.state = ThreadSight::State::kAsleep;
    std::tie(sight_.meaning.awaits, sight_.blockage) = std::pair(StackMeaning::Wait::kNothing, Blockage{});
  }
  frames.erase(python, frames.end());
  // An interpreter that starts or ends is only its program.
  if (frames.empty() && reaches_python && sight_.python.empty()) return sight_.stack.reset();
  const StackReading reading(frames);
  sight_.in_mpi_or_openmp = reading.in_mpi || reading.in_openmp;
  sight_.below_openmp = reading.below_openmp;
  sight_.spins = reading.in_openmp || waits_in_blas(frames);
  // What an import runs is the import's.
  if (sight_.python.empty() || sight_.python.front().file.empty() || sight_.in_mpi_or_openmp) return;
  sight_.native =
      sight_.gpu_call && sight_.gpu_call->waits ? CodePlace{sight_.gpu_call->name} : native_function(frames);
  sight_.interprets = reaches_python && !sight_.native;
  if (!sight_.sleeps() || std::ranges::none_of(frames, is_in_distributed) ||
      std::ranges::count(sight_.python, "init_process_group", &CodePlace::function) > 0)
    return;
  sight_.meaning.awaits = StackMeaning::Wait::kPeers;
  sight_.blockage = {Blocker::kEnd};
  if (sight_.meaning.call.empty()) sight_.meaning.call = "wait";
}

}  // namespace waitline
