// Finds the callers in a copy of another process's stack.
#pragma once

#include <sys/types.h>

#include <functional>
#include <span>
#include <string_view>

#include "collectors/node/symbols/address_space.hpp"
#include "core/time.hpp"

namespace waitline {

struct StackCopy {
  std::uint64_t instruction = 0;
  std::uint64_t stack_pointer = 0;
  std::uint64_t frame_pointer = 0;  // 0 if unknown
  std::span<const char> bytes;      // from the stack pointer up
  std::uint64_t link = 0;           // ARM's register with the return address, or 0
  std::function<std::optional<std::uint64_t>(std::uint64_t)>
      read_beyond;  // a word that `bytes` lacks, if it can be had
  CallArguments arguments{};

  [[nodiscard]] std::optional<std::uint64_t> word_at(std::uint64_t place) const;
};

/// It ends early where the copy does, and at code that has no unwind table.
Unwound unwind(const StackCopy& stack, AddressSpace& space, JobTime taken);

}  // namespace waitline
