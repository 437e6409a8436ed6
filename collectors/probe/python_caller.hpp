// Finds the Python lines that have called MPI, through mpi4py or any other compiled code.
#pragma once

#include <span>

#include "collectors/python/frame_reader.hpp"
#include "wire/ring/ring.hpp"

namespace waitline::probe {

/// It reads only the calling thread's own frames, which cannot change meanwhile, so it needs no GIL.
class PythonCallers {
 public:
  /// It has no frames without a Python that the probe knows. `unloads` counts the libraries that have gone.
  explicit PythonCallers(std::uint32_t unloads);

  [[nodiscard]] std::uint32_t depth() const { return depth_; }
  [[nodiscard]] std::uint64_t hash() const { return hash_; }
  [[nodiscard]] std::uint32_t line(std::uint32_t level) const;
  /// Writes a frame's name for the ring. `method` stands in place of its function, unless that is null.
  void name(std::uint32_t level, const char* method, std::span<char> text) const;

 private:
  struct Frame {
    python::Address code;
    std::int64_t instruction;
  };

  std::uint32_t depth_ = 0;
  std::uint64_t hash_ = 0;
  std::array<Frame, ring::kMaxDepth - 1> frames_;
};

/// An address in the interpreter, or 0 without a Python that the probe knows.
std::uintptr_t code_of_python(std::uint32_t unloads);

/// mpi4py makes some collectives of objects out of several calls. If that return address is in one, this is its name.
const char* compound_method_at(std::uintptr_t return_address);

}  // namespace waitline::probe
