// Says for an address in one executable or library how to get from its frame to the caller's, on x86-64 and 64-bit ARM.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/containers/flat_map.hpp"
#include "os/file_descriptor.hpp"

struct Elf;
struct Dwarf_CFI_s;

namespace waitline {

struct FrameRule {
  bool known = false;
  bool from_frame_pointer = false;  // what `caller_stack` is added to; otherwise the stack pointer
  std::int32_t caller_stack = 0;
  std::int32_t return_address =
      0;  // these two are added to the caller's stack pointer; 0 while it is in ARM's link register
  std::int32_t frame_pointer = 0;  // 0 if the function leaves it alone
  bool is_outermost = false;
};

class FrameRules {
 public:
  static constexpr const char* kKernelLibrary = "[vdso]";

  /// Of the kernel's library, which has no file.
  FrameRules();
  explicit FrameRules(const FileDescriptor& file);

  /// Turns a position in the file into an address as its symbols count them.
  [[nodiscard]] std::uint64_t address_at(std::uint64_t file_offset) const;
  FrameRule rule(std::uint64_t address);
  /// The machine code between two addresses, or nothing.
  [[nodiscard]] std::string_view code(std::uint64_t from, std::uint64_t to) const;
  /// The other library's function that the call before this address has gone to, if the code shows that.
  const std::string& import_before(std::uint64_t return_address);

 private:
  [[nodiscard]] FrameRule look_up(std::uint64_t address) const;

  std::vector<char> image_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_;
  std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> table_;
  FlatMap<FrameRule> known_;
  std::unordered_map<std::uint64_t, std::string> imports_;
};

}  // namespace waitline
