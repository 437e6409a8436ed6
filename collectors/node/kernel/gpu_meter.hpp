// Reads NVIDIA GPUs through NVML, where the driver has installed it.
#pragma once

#include <sys/types.h>

#include <span>

#include "core/kernel.hpp"

namespace waitline {

/// Of the GPUs that these processes use: the mean use, and their memory on them. Does nothing without NVML.
void measure_gpus(std::span<const pid_t> processes, KernelState& state);

}  // namespace waitline
