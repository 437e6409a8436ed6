// Reads a Python thread's stack from another thread, without the GIL.
//
// The thread runs on meanwhile, so any pointer may be stale. Every read goes through the kernel, and can only fail.
#pragma once

#include <Python.h>

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>

#include "core/kernel.hpp"

namespace waitline::jupyter {

/// Execution counts, by the file name that a cell was compiled under.
using CellFiles = std::unordered_map<std::string, std::uint32_t>;

class StackReader {
 public:
  /// Why it cannot work here, or null.
  static const char* problem();

  /// The innermost frame first, up to the cell that runs. False if the stack changed underneath.
  bool read(const PyThreadState* thread, const CellFiles& cells, std::vector<PythonPlace>& stack);
  void forget() { codes_.clear(); }

 private:
  struct Code {
    std::array<const void*, 3> parts{};  // to notice that another code object has taken its address
    int first_line = 0;
    std::string function;
    std::string file;
    std::string line_table;
  };

  const Code* code_at(const void* address);

  std::unordered_map<const void*, Code> codes_;
};

}  // namespace waitline::jupyter
