// Reads NVIDIA GPUs through NVML, where the driver has installed it.
#pragma once

#include <sys/types.h>

#include <span>

#include "core/gauge.hpp"

namespace waitline {

/// The gauges of the GPUs that these processes use: the mean use, and their memory on them. None without NVML.
std::vector<Gauge> measure_gpus(std::span<const pid_t> processes);

}  // namespace waitline
