#include "collectors/node/python/stack_meaning.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "collectors/node/python/interpreter.hpp"
#include "collectors/node/symbols/python_stack.hpp"
#include "core/python_files.hpp"

namespace waitline {
namespace {

using Team = StackMeaning::Team;
using Awaited = StackMeaning::Wait;

struct Start {
  std::string_view file;
  std::string_view function;
  Team team;
  bool is_loop = true;
};

constexpr auto kStarts = std::to_array<Start>({
    {"/multiprocessing/pool.py", "worker", Team::kProcesses},
    {"/multiprocess/pool.py", "worker", Team::kProcesses},
    {"/concurrent/futures/process.py", "_process_worker", Team::kProcesses},
    {"/loky/process_executor.py", "_process_worker", Team::kProcesses},
    {"/concurrent/futures/thread.py", "_worker", Team::kThreads},
    {"/distributed/threadpoolexecutor.py", "_worker", Team::kThreadsOfSiblings},
    {"/torch/utils/data/_utils/worker.py", "_worker_loop", Team::kLoaders},
    {"/threading.py", "Thread._bootstrap_inner", Team::kThreads, false},
    {"/multiprocessing/process.py", "BaseProcess._bootstrap", Team::kProcesses, false},
    {"/multiprocess/process.py", "BaseProcess._bootstrap", Team::kProcesses, false},
});

constexpr auto kFeeders = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"/pool.py", "Pool._handle_tasks"},
    {"/pool.py", "Pool._handle_results"},
    {"/queues.py", "Queue._feed"},
    {"/process.py", "_queue_management_worker"},
    {"/futures/process.py", "_ExecutorManagerThread.run"},
    {"/process_executor.py", "_ExecutorManagerThread.run"},
});

/// The first that fits a frame of the library's decides.
constexpr auto kWaits = std::to_array<std::pair<std::string_view, Awaited>>({
    {"/torch/distributed/distributed_c10d.py", Awaited::kPeers},
    {"/subprocess.py", Awaited::kCommand},
    {"/IPython/core/magics/script.py", Awaited::kCommand},
    {"/torch/utils/data/dataloader.py", Awaited::kWorkers},
    {"/IPython/utils/_process", Awaited::kCommand},
    {"/multiprocess", Awaited::kWorkers},
    {"/concurrent/futures/", Awaited::kWorkers},
    {"/joblib/", Awaited::kWorkers},
    {"/dask/", Awaited::kWorkers},
    {"-packages/distributed/", Awaited::kWorkers},
    {"/threading.py", Awaited::kWorkers},
    {"/queue.py", Awaited::kWorkers},
});

struct Blocking {
  std::string_view file;
  std::string_view function;
  Blocker blocker;
};

/// The outermost of these in a library's frames decides. Any other wait for workers is one for their end.
constexpr auto kBlockings = std::to_array<Blocking>({
    {"/queue.py", "Queue.get", Blocker::kInput},
    {"/queue.py", "Queue.put", Blocker::kOutput},
    {"/queue.py", "Queue.join", Blocker::kEnd},
    {"/queues.py", "Queue.get", Blocker::kInput},
    {"/queues.py", "Queue.put", Blocker::kOutput},
    {"/queues.py", "SimpleQueue.get", Blocker::kInput},
    {"/queues.py", "SimpleQueue.put", Blocker::kOutput},
    {"/queues.py", "JoinableQueue.put", Blocker::kOutput},
    {"/queues.py", "JoinableQueue.join", Blocker::kEnd},
    {"/connection.py", "_ConnectionBase.recv", Blocker::kInput},
    {"/connection.py", "_ConnectionBase.recv_bytes", Blocker::kInput},
    {"/connection.py", "_ConnectionBase.poll", Blocker::kInput},
    {"/connection.py", "_ConnectionBase.send", Blocker::kOutput},
    {"/connection.py", "_ConnectionBase.send_bytes", Blocker::kOutput},
    {"/threading.py", "Condition.__enter__", Blocker::kLock},
    {"/threading.py", "Event.wait", Blocker::kEnd},
    {"/threading.py", "Barrier.wait", Blocker::kEnd},
    {"/threading.py", "Semaphore.acquire", Blocker::kOutput},
    {"/threading.py", "Condition.wait", Blocker::kInput},
    {"/synchronize.py", "SemLock.__enter__", Blocker::kLock},
    {"/futures/_base.py", "Future.result", Blocker::kEnd},
    {"/socketserver.py", "BaseServer.serve_forever", Blocker::kWorld},
    {"/socket.py", "socket.accept", Blocker::kWorld},
});

/// What the user has written, for the functions that a library waits in on its behalf.
constexpr auto kWrittenCalls = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"_chain_from_iterable_of_lists", "Executor.map"},
    {"result_iterator", "Executor.map"},
    {"Executor.map.<locals>.result_iterator", "Executor.map"},
    {"IMapIterator.next", "Pool.imap"},
    {"Pool.imap.<locals>.<genexpr>", "Pool.imap"},
    {"Pool.imap_unordered.<locals>.<genexpr>", "Pool.imap_unordered"},
    {"Executor.__exit__", "the executor's end"},
    {"Parallel.__call__", "Parallel"},
    {"Parallel._get_outputs", "Parallel"},
    {"_ConnectionBase.recv", "Connection.recv"},
    {"_ConnectionBase.send", "Connection.send"},
    {"BaseProcess.join", "Process.join"},
    {"ApplyResult.get", "AsyncResult.get"},
});

constexpr auto kPicklers =
    std::to_array<std::string_view>({"/reduction.py", "/multiprocessing/connection.py", "/multiprocess/connection.py",
                                     "/queues.py", "/cloudpickle.py"});

/// Before 3.11, a method's name lacks its class.
bool is_at(const CodePlace& frame, std::string_view file, std::string_view function) {
  return (frame.function == function || frame.function == function.substr(function.rfind('.') + 1)) &&
         frame.file.ends_with(file);
}

const Start* start_at(const CodePlace& frame) {
  const auto* found =
      std::ranges::find_if(kStarts, [&](const Start& start) { return is_at(frame, start.file, start.function); });
  return found == kStarts.end() ? nullptr : found;
}

bool feeds_pool(const CodePlace& frame) {
  return std::ranges::any_of(kFeeders, [&](const auto& feeder) { return is_at(frame, feeder.first, feeder.second); });
}

bool takes_from_queue(const CodePlace& frame) {
  return frame.function.ends_with("Queue.get") || is_at(frame, "/queue.py", "get") || is_at(frame, "/queues.py", "get");
}

bool is_in(const CodePlace& frame, std::string_view file) { return frame.file.find(file) != std::string::npos; }

bool is_of_loader(const CodePlace& frame) { return frame.file.ends_with("/torch/utils/data/dataloader.py"); }

bool starts_or_ends_workers(const CodePlace& frame) {
  return is_at(frame, "/process.py", "BaseProcess.start") || is_at(frame, "/pool.py", "Pool._terminate_pool") ||
         is_at(frame, "/dataloader.py", "_MultiProcessingDataLoaderIter._shutdown_workers");
}

std::string written_call(std::span<const CodePlace> library) {
  // A progress bar only passes the items on.
  const auto outermost =
      std::find_if(library.rbegin(), library.rend(), [](const CodePlace& frame) { return !is_in(frame, "/tqdm/"); });
  const std::string& name = (outermost != library.rend() ? *outermost : library.back()).function;
  const auto* known = std::ranges::find(kWrittenCalls, name, [](const auto& entry) { return entry.first; });
  return known != kWrittenCalls.end() ? std::string(known->second) : name;
}

Blocker blocker_in(std::span<const CodePlace> library) {
  for (auto frame = library.rbegin(); frame != library.rend(); ++frame) {
    for (const Blocking& known : kBlockings) {
      if (is_at(*frame, known.file, known.function)) return known.blocker;
    }
  }
  return Blocker::kNone;
}

void find_wait(std::span<const CodePlace> library, StackMeaning& meaning) {
  if (library.empty()) return;
  meaning.call = written_call(library);
  meaning.blocker = blocker_in(library);
  for (const auto& [file, awaited] : kWaits) {
    const auto outermost = std::find_if(library.rbegin(), library.rend(),
                                        [file = file](const CodePlace& frame) { return is_in(frame, file); });
    if (outermost == library.rend()) continue;
    // The ranks' start is no finding.
    if (outermost->function == "init_process_group") return;
    if (awaited == Awaited::kPeers) meaning.call = outermost->function;
    meaning.awaits = awaited;
    // A framework waits for its results on queues and conditions of its own.
    const bool is_frameworks = awaited != Awaited::kWorkers || file.ends_with('/') || is_of_loader(*outermost) ||
                               outermost->file.ends_with("/pool.py");
    if (meaning.blocker == Blocker::kNone || is_frameworks) meaning.blocker = Blocker::kEnd;
    return;
  }
  if (library.front().file.ends_with("/selectors.py")) meaning.blocker = Blocker::kWorld;
}

StackMeaning::Callback callback_in(std::span<const CodePlace> stack, const Interpreter& python) {
  const auto run = std::ranges::find_if(
      stack, [](const CodePlace& frame) { return is_at(frame, "/asyncio/events.py", "Handle._run"); });
  // A kernel runs each cell as a callback.
  if (run == stack.begin() || stack.end() - run < 2 ||
      std::any_of(stack.begin(), run, [](const CodePlace& frame) { return is_in(frame, "/ipykernel/"); }))
    return {};
  const auto frames = static_cast<std::size_t>(run - stack.begin());
  // Of the variables of _run_once, the second counts the timers. Those from the sixth on differ between versions, and
  // the largest integer among them counts the callbacks.
  const Interpreter::Locals turn = python.locals_at(frames + 1);
  StackMeaning::Callback callback{
      .task = python.address_at(frames - 1), .timers = python.count_in(turn[1]), .frames = frames};
  for (const python::Address object : std::span(turn).subspan(5, 5)) {
    callback.ready = std::max(callback.ready, python.count_in(object));
    callback.mark = combine(callback.mark, object);
  }
  callback.mark = combine(callback.mark, callback.task);
  return callback;
}

std::uint64_t task_in(std::size_t loop, const Interpreter& python) {
  std::uint64_t mark = 0;
  // A loop has fewer variables than are read, but what lies above them stays the same during a call.
  for (const python::Address object : python.locals_at(loop)) mark = combine(mark, object);
  return mark;
}

}  // namespace

StackMeaning StackMeaning::take_from(std::vector<CodePlace>& stack, const Interpreter& python) {
  StackMeaning meaning;
  // A forked worker has its parent's frames too.
  const auto begun = std::ranges::find_if(stack, start_at);
  const auto level_of = [&](auto frame) { return static_cast<std::size_t>(frame - stack.begin()); };
  const Start* start = begun == stack.end() ? nullptr : start_at(*begun);
  const auto users = std::ranges::find_if(stack.begin(), begun, is_users_python, &CodePlace::file);
  const bool is_in_queue = users != stack.begin() && users != begun && takes_from_queue(users[-1]);
  if (is_in_queue) meaning.queue = python.locals_at(level_of(users) - 1)[0];
  meaning.callback = callback_in({stack.begin(), begun}, python);
  meaning.hands_out_tasks = std::any_of(stack.begin(), begun, feeds_pool);
  meaning.starts_workers = std::any_of(stack.begin(), users, starts_or_ends_workers);
  const auto is_pickler = [](const CodePlace& frame) {
    return std::ranges::any_of(kPicklers, [&](std::string_view file) { return frame.file.ends_with(file); });
  };
  meaning.pickles = meaning.hands_out_tasks && is_pickler(stack.front());
  if (start != nullptr && start->is_loop) {
    meaning.pickles =
        begun != stack.begin() && users == begun && (is_pickler(begun[-1]) || begun[-1].function == "_sendback_result");
    meaning.lacks_task = begun == stack.begin() || takes_from_queue(begun[-1]) || meaning.pickles;
    meaning.team = start->team;
    meaning.kind = combine(0, start->file);
    meaning.is_of_library = true;
    if (!meaning.lacks_task) meaning.task = task_in(level_of(begun), python);
    const auto outer = std::find_if(begun + 1, stack.end(), start_at);
    if (meaning.team == Team::kProcesses && outer != stack.end()) meaning.team = start_at(*outer)->team;
  }
  stack.erase(begun == stack.begin() && start != nullptr ? begun + 1 : begun, stack.end());
  tidy_python_stack(stack);

  const auto own = std::ranges::find_if(stack, is_users_python, &CodePlace::file);
  meaning.has_users_code = own != stack.end();
  meaning.library_frames = level_of(own);
  meaning.loader_frames =
      static_cast<std::size_t>(stack.rend() - std::find_if(stack.rbegin(), stack.rend(), is_of_loader));
  meaning.callback.frames = std::min(meaning.callback.frames, stack.size());
  find_wait({stack.begin(), own}, meaning);
  // Threads or processes that run the same function of the user's are a pool too.
  if (start != nullptr && !start->is_loop && meaning.has_users_code && !meaning.hands_out_tasks) {
    meaning.team = start->team;
    meaning.kind = combine(combine(0, stack.back().function), stack.back().file);
    meaning.lacks_task = is_in_queue;
  }
  if (meaning.lacks_task) meaning.blocker = Blocker::kInput;
  return meaning;
}

}  // namespace waitline
