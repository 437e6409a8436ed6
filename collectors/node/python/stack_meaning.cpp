#include "collectors/node/python/stack_meaning.hpp"

#include <algorithm>
#include <array>
#include <span>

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
    {"/IPython/utils/_process", Awaited::kCommand},
    {"/multiprocess", Awaited::kWorkers},
    {"/concurrent/futures/", Awaited::kWorkers},
    {"/joblib/", Awaited::kWorkers},
    {"/dask/", Awaited::kWorkers},
    {"-packages/distributed/", Awaited::kWorkers},
    {"/threading.py", Awaited::kWorkers},
    {"/queue.py", Awaited::kWorkers},
});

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

void find_wait(std::span<const CodePlace> library, StackMeaning& meaning) {
  if (library.empty()) return;
  meaning.call = library.back().function;
  for (const auto& [file, awaited] : kWaits) {
    const auto outermost = std::find_if(library.rbegin(), library.rend(), [file = file](const CodePlace& frame) {
      return frame.file.find(file) != std::string::npos;
    });
    if (outermost == library.rend()) continue;
    // The ranks' start is no finding.
    if (outermost->function == "init_process_group") return;
    if (awaited == Awaited::kPeers) meaning.call = outermost->function;
    meaning.awaits = awaited;
    return;
  }
}

}  // namespace

StackMeaning StackMeaning::take_from(std::vector<CodePlace>& stack) {
  StackMeaning meaning;
  // A forked worker has its parent's frames too.
  const auto begun = std::ranges::find_if(stack, start_at);
  const Start* start = begun == stack.end() ? nullptr : start_at(*begun);
  if (start != nullptr && start->is_loop) {
    meaning.lacks_task = begun == stack.begin() || takes_from_queue(begun[-1]);
    meaning.team = start->team;
    meaning.kind = combine(0, start->file);
    const auto outer = std::find_if(begun + 1, stack.end(), start_at);
    if (meaning.team == Team::kProcesses && outer != stack.end()) meaning.team = start_at(*outer)->team;
  }
  stack.erase(begun == stack.begin() && start != nullptr ? begun + 1 : begun, stack.end());
  meaning.hands_out_tasks = std::ranges::any_of(stack, feeds_pool);
  tidy_python_stack(stack);

  const auto own = std::ranges::find_if(stack, is_users_python, &CodePlace::file);
  meaning.has_users_code = own != stack.end();
  meaning.library_frames = static_cast<std::size_t>(own - stack.begin());
  find_wait({stack.begin(), own}, meaning);
  // Threads or processes that run the same function of the user's are a pool too.
  if (start != nullptr && !start->is_loop && meaning.has_users_code && !meaning.hands_out_tasks) {
    meaning.team = start->team;
    meaning.kind = combine(combine(0, stack.back().function), stack.back().file);
    meaning.lacks_task = own != stack.begin() && takes_from_queue(own[-1]);
  }
  return meaning;
}

}  // namespace waitline
