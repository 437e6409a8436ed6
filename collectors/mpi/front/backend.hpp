// Between the front, which knows no MPI, and the back ends, of which each is compiled with the header of one family.
#pragma once

#include <atomic>

#include "collectors/mpi/calls.hpp"

namespace waitline::probe {

struct Backend {
  /// Null for a call that the family's header does not have.
  void* (*wrapper)(Entry entry);
  void (*mark_region)(const char* name);
  /// Some library has been unloaded, so its addresses may soon be another's.
  void (*note_unload)();
  /// The MPI library itself has been unloaded. Returns whether the program had initialised it.
  bool (*stop)();
};

/// One function for each entry.
class EntryTable {
 public:
  [[nodiscard]] void* operator[](Entry entry) const {
    return functions_[raw(entry.interface)][raw(entry.call)].load(std::memory_order_acquire);
  }
  void set(Entry entry, void* function) {
    functions_[raw(entry.interface)][raw(entry.call)].store(function, std::memory_order_release);
  }

 private:
  std::array<std::array<std::atomic<void*>, kProfilingNames.size()>, 2> functions_{};
};

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): the front sets them before any wrapper runs
/// Where the wrappers go on to. Only a caller that would have reached that very function gets the wrapper.
inline constinit EntryTable next_functions;
/// By `waitline attach`, into a program that was running.
inline constinit bool is_injected = false;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

/// A function or an object of the watched library, or null. Only for a thread that is in a call of that library.
void* find_in_library(const char* name);

}  // namespace waitline::probe
