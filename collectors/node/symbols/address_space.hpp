// Says which module an address of one process lies in.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "collectors/node/symbols/modules.hpp"
#include "core/time.hpp"
#include "wire/ring/reader.hpp"

namespace waitline {

/// An instruction, counted as the symbols of its module count it.
struct CodeAddress {
  Module* module;
  std::uint64_t address;
};

/// The registers that have the first three arguments of a system call, while the thread is in it or just after it.
using CallArguments = std::array<std::uint64_t, 3>;

struct Unwound {
  std::vector<CodeAddress> frames;           // the innermost first
  std::vector<std::uint64_t> frame_ends;     // by frame, its caller's stack pointer, or 0
  bool is_whole = false;                     // it reaches the start of its thread
  std::optional<std::uint64_t> lacked_word;  // its place, if that has cut the stack
  CallArguments arguments{};
};

struct AddressRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] bool contains(std::uint64_t address) const { return address >= begin && address < end; }
};

class AddressSpace {
 public:
  /// Opens all that is mapped now.
  AddressSpace(pid_t process, Modules& modules) : process_(process), modules_(modules) { read_mappings(); }

  /// Takes how many libraries the process has unloaded so far, and when the last.
  void follow_unloads(std::uint32_t count, JobTime last);

  /// For code that ran at that time. Nothing where it is in no file, or it is unclear in which.
  std::optional<CodeAddress> find(std::uint64_t address, JobTime time);

  /// Of the code that is known so far. It is for words that may be anything.
  [[nodiscard]] bool is_code(std::uint64_t address) const { return search(mappings_, address) != nullptr; }
  [[nodiscard]] bool has_file(bool (*has_name)(std::string_view)) const {
    return std::ranges::any_of(mappings_, [&](const Mapping& one) { return has_name(one.module->path()); });
  }

  /// Both are empty where no file has such a name.
  [[nodiscard]] AddressRange code_of(bool (*has_name)(std::string_view)) const;
  [[nodiscard]] AddressRange function_in(bool (*has_name)(std::string_view), const std::string& function) const;

  /// The module of a frame of a call path.
  Module& module_of(const ring::Reader& ring, ring::Frame frame);

 private:
  struct Mapping {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    std::uint64_t offset = 0;
    Module* module = nullptr;
    bool operator==(const Mapping&) const = default;
  };
  using Mappings = std::vector<Mapping>;

  static const Mapping* search(const Mappings& mappings, std::uint64_t address);
  bool read_mappings();

  pid_t process_;
  Modules& modules_;
  Mappings mappings_;
  Mappings before_unload_;
  std::uint32_t unloads_ = 0;
  JobTime last_unload_ = JobTime::min();
  NodeTime next_reading_{};
  std::map<std::uint64_t, Module*> by_ring_index_;
};

}  // namespace waitline
