#include "collectors/node/gpu/gpu_call.hpp"

#include <fmt/core.h>

#include "collectors/node/sampling/sleeper.hpp"
#include "collectors/node/symbols/libraries.hpp"
#include "os/proc_files.hpp"
#include "os/process_tree.hpp"

namespace waitline {
namespace {

constexpr const char* kUnknownCall = "the GPU's driver";

/// The beginnings of the calls that return only once the GPU has done something, or that a loop asks until it has.
/// An "asynchronous" copy blocks too, unless its memory is pinned, and then it is too brief to be sampled.
constexpr auto kWaitingCalls = std::to_array<std::string_view>({"cudaDeviceSynchronize",
                                                                "cudaThreadSynchronize",
                                                                "cudaStreamSynchronize",
                                                                "cudaEventSynchronize",
                                                                "cudaStreamQuery",
                                                                "cudaEventQuery",
                                                                "cudaMemcpy",
                                                                "cuCtxSynchronize",
                                                                "cuStreamSynchronize",
                                                                "cuEventSynchronize",
                                                                "cuStreamQuery",
                                                                "cuEventQuery",
                                                                "cuMemcpy",
                                                                "hipDeviceSynchronize",
                                                                "hipStreamSynchronize",
                                                                "hipEventSynchronize",
                                                                "hipStreamQuery",
                                                                "hipEventQuery",
                                                                "hipMemcpy",
                                                                "zeCommandQueueSynchronize",
                                                                "zeCommandListHostSynchronize",
                                                                "zeEventHostSynchronize",
                                                                "zeFenceHostSynchronize",
                                                                "zeEventQueryStatus",
                                                                "zeFenceQueryStatus",
                                                                "clFinish",
                                                                "clWaitForEvents",
                                                                "clEnqueueRead",
                                                                "clEnqueueWrite",
                                                                "clEnqueueMap",
                                                                "clEnqueueSVMMap",
                                                                "clEnqueueSVMMemcpy"});

const std::string& function_of(const CodeAddress& frame) { return frame.module->symbols().function_at(frame.address); }

bool is_waiting_call(std::string_view name) {
  return std::ranges::any_of(kWaitingCalls, [&](std::string_view call) { return name.starts_with(call); });
}

/// As "cudaMemcpy", "cuInit" and "clFinish" are.
bool is_named_as_entry(std::string_view name) {
  return std::ranges::any_of(std::array<std::string_view, 5>{"cuda", "cu", "hip", "ze", "cl"},
                             [&](std::string_view api) {
                               return name.size() > api.size() && name.starts_with(api) &&
                                      std::isupper(static_cast<unsigned char>(name[api.size()])) != 0;
                             });
}

/// CUDA's runtime is linked statically unless the user says otherwise. Its functions then lie in the caller's file.
std::size_t frames_of_static_runtime(std::span<const CodeAddress> callers) {
  constexpr std::size_t kMostFrames = 8;
  for (std::size_t index = 0; index < std::min(callers.size(), kMostFrames); ++index) {
    const CodePlace& place = callers[index].module->symbols().resolve(callers[index].address).back();
    if (place.line > 0 && !is_runtime(callers[index].module->path())) break;
    if (place.function.starts_with("cuda") && is_named_as_entry(place.function)) return index + 1;
  }
  return 0;
}

/// Where the call's name is unknown, the C library's function may show that it waits for the device, and not for a
/// file or a compiler.
bool ends_in_wait(const CodeAddress& innermost, bool is_asleep) {
  // A driver that spins reads the clock, to know when to give up.
  if (innermost.module->path() == FrameRules::kKernelLibrary) return true;
  if (!is_c_library(innermost.module->path())) return false;
  const std::string& name = function_of(innermost);
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  // Without its debug file, the C library has no name for the function that sleeps on a futex.
  return has("sched_yield") || has("clock_gettime") ||
         (is_asleep && (is_nameless(name) || has("futex") || has("pthread") || has("syscall") || has("poll") ||
                        has("ioctl") || has("sleep")));
}

}  // namespace

std::optional<GpuCall> GpuCall::in(std::span<const CodeAddress> stack, bool is_asleep) {
  const auto outermost = std::find_if(stack.rbegin(), stack.rend(),
                                      [](const CodeAddress& frame) { return is_gpu_library(frame.module->path()); });
  if (outermost == stack.rend()) return std::nullopt;
  GpuCall call{.frames = static_cast<std::size_t>(stack.rend() - outermost)};
  if (std::ranges::all_of(stack.subspan(call.frames),
                          [](const CodeAddress& frame) { return is_runtime(frame.module->path()); }))
    return std::nullopt;
  call.frames += frames_of_static_runtime(stack.subspan(call.frames));
  call.frames = std::min(call.frames, stack.size() - 1);
  const CodeAddress& caller = stack[call.frames];
  // The loaders of OpenCL and Level Zero only jump to their drivers, whose entries have no names.
  call.name = caller.module->rules().import_before(caller.address + 1);
  for (std::size_t index = call.frames; index-- > 0 && !is_named_as_entry(call.name);)
    call.name = function_of(stack[index]);
  const bool is_known = is_named_as_entry(call.name);
  call.waits = is_known ? is_waiting_call(call.name) : ends_in_wait(stack.front(), is_asleep);
  call.name = is_known ? call.name.substr(0, call.name.find('_')) : kUnknownCall;
  return call;
}

bool runs_kernels(std::span<const CodeAddress> stack) {
  const auto own = std::find_if(stack.rbegin(), stack.rend(),
                                [](const CodeAddress& frame) { return !is_c_library(frame.module->path()); });
  // A kernel has no table by which its callers could be found.
  return own != stack.rend() &&
         (is_one_of(own->module->path(), {"libpocl"}) || function_of(*own).starts_with("_pocl_kernel_"));
}

bool has_nccl_threads(pid_t process, AddressSpace& space) {
  std::vector<char> room;
  return std::ranges::any_of(threads_of(process), [&](pid_t thread) {
    const std::optional<Sleeper> sleeper =
        Sleeper::parse(read_short(fmt::format("/proc/{}/task/{}/syscall", process, thread)));
    return sleeper && std::ranges::any_of(unwind(sleeper->copy_stack(thread, room), space, JobTime::max()).frames,
                                          [](const CodeAddress& frame) {
                                            return is_one_of(frame.module->path(), {"libnccl", "librccl"});
                                          });
  });
}

}  // namespace waitline
