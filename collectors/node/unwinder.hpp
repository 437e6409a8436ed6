// Finds the callers in a copy of another process's stack.
#pragma once

#include <sys/types.h>

#include <map>
#include <span>
#include <string_view>

#include "collectors/node/frame_rules.hpp"
#include "core/time.hpp"

namespace waitline {

/// An instruction, counted as the symbols of its file count it.
struct CodeAddress {
  const std::string* file;
  std::uint64_t address;
};

struct StackCopy {
  std::uint64_t instruction = 0;
  std::uint64_t stack_pointer = 0;
  std::uint64_t frame_pointer = 0;  // 0 if unknown
  std::span<const char> bytes;      // from the stack pointer up
};

/// By file. A job's ranks share it.
using FrameRulesByFile = std::map<std::string, FrameRules>;

class Unwinder {
 public:
  Unwinder(pid_t process, FrameRulesByFile& files) : process_(process), files_(files) {}

  /// The innermost first. It ends early where the copy does, and at code that has no unwind table.
  std::vector<CodeAddress> unwind(const StackCopy& stack, NodeTime now);

 private:
  struct Mapping {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t first_address = 0;
    FrameRulesByFile::value_type* file = nullptr;
  };

  const Mapping* find(std::uint64_t address, NodeTime now);
  void read_mappings();

  pid_t process_;
  FrameRulesByFile& files_;
  std::vector<Mapping> mappings_;
  NodeTime next_reading_{};
};

}  // namespace waitline
