// A group of torch.distributed, as the threads that Gloo keeps for it reveal it, however its ranks were started.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace waitline {

struct TorchGroup {
  static constexpr std::string_view kThreadName = "pt_gloo_runloop";

  /// Nothing unless the thread is idle, and so sleeps on a condition within the group's object.
  static std::optional<TorchGroup> around(pid_t thread, std::uint64_t futex);

  /// The first one that a program makes has all its ranks.
  [[nodiscard]] bool is_world() const { return id == 1; }
  [[nodiscard]] bool is_idle_on(std::uint64_t futex) const;

  std::uint64_t id = 0;  // the same on all its members, and never 0
  std::uint32_t rank = 0;
  std::uint32_t size = 0;
  std::uint64_t condition = 0;
};

}  // namespace waitline
