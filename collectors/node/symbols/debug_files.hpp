// Finds the separate debug file of an executable or library, as gdb would.
#pragma once

#include <string>

#include "collectors/node/symbols/user_files.hpp"

struct Dwfl_Module;

namespace waitline {

struct DebugFiles {
  /// By its build id, or by the name and checksum of its .gnu_debuglink. `link` may be null.
  [[nodiscard]] FileDescriptor find(Dwfl_Module* module, const char* link, std::uint32_t checksum) const;

  std::string path;  // of the binary
  uid_t owner = 0;
  UserFiles files;
};

}  // namespace waitline
