// Records every call that a cell makes, as a tree and, if asked, as a list. It runs under the GIL.
#pragma once

#include <Python.h>

#include <vector>

#include "collectors/jupyter/kernel_probe.hpp"
#include "core/containers/flat_map.hpp"
#include "core/containers/plain_vector.hpp"
#include "wire/ring/ticks.hpp"

namespace waitline::jupyter {

class Tracer {
 public:
  /// `keeps` is called with a module's name, or is None.
  Tracer(const CellFiles& cells, PyObject* keeps, bool lists_events);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  void on_event(PyFrameObject* frame, int what, PyObject* callee);
  /// Puts a region around what the caller of `with` does next, or ends it.
  void mark_region(PyObject* name);
  /// Functions, nodes, events and the number of calls left out, as _probe.pyi describes them.
  PyObject* result();

 private:
  static constexpr std::uint32_t kLeftOut = 0xffffffff;
  /// And so is all that it calls, down to a cell's code.
  static constexpr std::uint32_t kMuted = kLeftOut - 1;

  struct Node {
    std::uint32_t parent;
    std::uint32_t function;
    std::uint64_t calls;
    std::uint64_t ticks;
  };
  struct Level {
    std::uint32_t node;  // if the call is left out, that of its caller
    bool kept;
    bool is_region;
    bool listed;
    std::uint64_t entered;
    bool is_muted;
  };
  struct Event {
    std::uint64_t time;
    std::uint64_t function_and_return;
  };

  template <class Describe>
  void enter(const void* key, Describe describe);
  void leave();
  std::uint32_t add_function(PyObject* owner, PyObject* description);
  std::uint32_t describe_python(PyFrameObject* frame, PyCodeObject* code);
  std::uint32_t describe_builtin(PyObject* callee);
  /// 0 if its calls are kept; else kLeftOut or kMuted.
  [[nodiscard]] std::uint32_t exclusion_of(PyObject* module) const;
  [[nodiscard]] bool is_of_cell(const PyCodeObject* code) const;
  [[nodiscard]] std::uint32_t cell_of(const PyCodeObject* code) const;

  const CellFiles& cells_;
  PyObject* keeps_;
  PyObject* functions_;
  PyObject* owners_;  // whose addresses are keys, and so must not be reused
  bool lists_events_;
  FlatMap<std::uint32_t> function_numbers_;
  FlatMap<std::uint32_t> children_;  // by parent and key
  PlainVector<Node> nodes_;
  PlainVector<Level> stack_;
  PlainVector<Event> events_;
  std::uint64_t over_limit_ = 0;
  Ticks first_tick_;
  Ticks first_time_;
};

}  // namespace waitline::jupyter
