// What a job has of GPUs, as their driver tells it. Each collector tells that of its own node.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>

#include "core/time.hpp"

namespace waitline {

/// An instance of MIG counts as a GPU. Times are summed over the GPUs.
struct Gpus {
  /// Those of another node.
  Gpus& operator+=(const Gpus& other) {
    if (other.free > 0 && other.crowd > (free > 0 ? crowd : 0))
      std::tie(crowd, free) = std::pair(other.crowd, other.free);
    steady_for = used + unused == 0               ? other.steady_for
                 : other.used + other.unused == 0 ? steady_for
                                                  : std::min(steady_for, other.steady_for);
    used += other.used;
    unused += other.unused;
    held_seconds += other.held_seconds;
    idle_seconds += other.idle_seconds;
    measured_seconds += other.measured_seconds;
    busy_seconds += other.busy_seconds;
    measured_now += other.measured_now;
    busy_now += other.busy_now;
    memory += other.memory;
    if (other.peak_memory > peak_memory)
      std::tie(peak_memory, memory_limit) = std::pair(other.peak_memory, other.memory_limit);
    return *this;
  }

  [[nodiscard]] std::uint32_t held() const { return used + unused; }
  /// The share of the time in which the job's kernels ran on the GPUs that it was on, where that is known.
  [[nodiscard]] std::optional<double> mean_use() const {
    return measured_seconds > 0 ? std::optional(std::min(busy_seconds / measured_seconds, 1.0)) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> use_now() const {
    return measured_now > 0 ? std::optional(std::min(busy_now / measured_now, 1.0)) : std::nullopt;
  }

  std::uint32_t used = 0;    // at some time
  std::uint32_t unused = 0;  // although it holds them
  std::uint32_t crowd = 0;   // the most ranks on one GPU
  std::uint32_t free = 0;    // on that one's node: it may use them, and nobody has
  Duration steady_for{};     // since it last began to use another
  double held_seconds = 0;
  double idle_seconds = 0;      // a part of that
  double measured_seconds = 0;  // in which it was on a GPU whose use is known
  double busy_seconds = 0;      // a part of that
  std::uint32_t measured_now = 0;
  double busy_now = 0;
  std::uint64_t memory = 0;        // now
  std::uint64_t peak_memory = 0;   // on one GPU
  std::uint64_t memory_limit = 0;  // of that one

  template <class Archive>
  void serialize(Archive& archive) {
    archive(used, unused, crowd, free, steady_for, held_seconds, idle_seconds, measured_seconds, busy_seconds,
            measured_now, busy_now, memory, peak_memory, memory_limit);
  }
};

}  // namespace waitline
