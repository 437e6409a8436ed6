// What a sampled stack says of its thread's dealings with a GPU. Nothing is injected, so it goes by the libraries'
// names.
#pragma once

#include <span>

#include "collectors/node/symbols/address_space.hpp"

namespace waitline {

/// A call of CUDA, HIP, Level Zero or OpenCL.
struct GpuCall {
  /// Nothing unless other code has called such a library. A driver's own threads are in no call.
  static std::optional<GpuCall> in(std::span<const CodeAddress> stack, bool is_asleep);

  std::string name;
  std::size_t frames = 0;  // the innermost ones, which are the runtime's and the driver's
  bool waits = false;      // for certain. A launch waits too, but only while the GPU's queue is full
};

/// Whether the thread is one of those with which PoCL plays a device on the CPU.
bool runs_kernels(std::span<const CodeAddress> stack);

/// Whether the process has a communicator of NCCL or RCCL. PyTorch loads the library in any case, but only a
/// communicator has threads in it. It reads the stack of every thread that sleeps.
bool has_nccl_threads(pid_t process, AddressSpace& space);

}  // namespace waitline
