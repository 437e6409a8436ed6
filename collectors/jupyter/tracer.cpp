#include "collectors/jupyter/tracer.hpp"

#include <memory>

namespace waitline::jupyter {
namespace {

constexpr std::size_t kMaxNodes = 1U << 18U;
constexpr std::size_t kMaxEvents = 1U << 25U;

using Owned = std::unique_ptr<PyObject, decltype([](PyObject* object) { Py_DECREF(object); })>;

std::uint64_t now() { return raw(read_ticks(TickSource::kCycleCounter)); }

std::uint64_t key_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

}  // namespace

Tracer::Tracer(const CellFiles& cells, PyObject* keeps, bool lists_events)
    : cells_(cells),
      keeps_(Py_BuildValue("O", keeps)),
      functions_(PyList_New(0)),
      owners_(PyList_New(0)),
      lists_events_(lists_events),
      first_tick_(Ticks{now()}),
      first_time_(read_ticks(TickSource::kMonotonic)) {
  nodes_.push_back({});
}

Tracer::~Tracer() {
  for (PyObject* object : {keeps_, functions_, owners_}) Py_XDECREF(object);
}

std::uint32_t Tracer::cell_of(const PyCodeObject* code) const {
  const char* file = PyUnicode_AsUTF8(code->co_filename);
  if (file == nullptr) PyErr_Clear();
  const auto cell = cells_.find(file == nullptr ? "" : file);
  return cell == cells_.end() ? 0 : cell->second;
}

bool Tracer::is_of_cell(const PyCodeObject* code) const {
  const auto is_named = [&](const char* name) {
    return PyUnicode_CompareWithASCIIString(code->co_filename, name) == 0;
  };
  return cell_of(code) > 0 || is_named("<timed exec>") || is_named("<timed eval>") || is_named("<magic-timeit>");
}

std::uint32_t Tracer::exclusion_of(PyObject* module) const {
  const Owned answer(PyObject_CallOneArg(keeps_, module == nullptr ? Py_None : module));
  // An interrupt that arrives in the filter is the cell's.
  if (!answer && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt) != 0) PyErr_SetInterrupt();
  PyErr_Clear();
  return answer.get() == Py_True ? 0 : answer.get() == Py_None ? kMuted : kLeftOut;
}

std::uint32_t Tracer::add_function(PyObject* owner, PyObject* description) {
  const Owned owned(description);
  if (PyList_Append(owners_, owner) == 0 && owned && PyList_Append(functions_, description) == 0)
    return static_cast<std::uint32_t>(PyList_GET_SIZE(functions_) - 1);
  PyErr_Clear();
  return kLeftOut;
}

std::uint32_t Tracer::describe_python(PyFrameObject* frame, PyCodeObject* code) {
  const std::uint32_t cell = cell_of(code);
  // These two have functions of their own only from Python 3.11 on, and before that no qualified name.
  const Owned globals(PyObject_GetAttrString(reinterpret_cast<PyObject*>(frame), "f_globals"));
  const Owned name(
      PyObject_GetAttrString(reinterpret_cast<PyObject*>(code), PY_MINOR_VERSION < 11 ? "co_name" : "co_qualname"));
  const std::uint32_t exclusion = cell > 0 ? 0 : exclusion_of(PyDict_GetItemString(globals.get(), "__name__"));
  const std::uint32_t number = add_function(
      reinterpret_cast<PyObject*>(code),
      exclusion == 0 ? Py_BuildValue("OOIi", name.get(), code->co_filename, cell, code->co_firstlineno) : nullptr);
  return exclusion == 0 ? number : exclusion;
}

std::uint32_t Tracer::describe_builtin(PyObject* callee) {
  const Owned name(PyObject_GetAttrString(callee, "__qualname__"));
  // A bound method would keep its object alive, and is not the key.
  return add_function(Py_None, name ? Py_BuildValue("OsIi", name.get(), "", 0, 0) : nullptr);
}

template <class Describe>
void Tracer::enter(const void* key, Describe describe) {
  const std::uint32_t parent = stack_.empty() ? 0 : stack_.back().node;
  const std::uint64_t child_key = key_of(key) ^ std::uint64_t{parent} << 46U;
  const std::uint32_t* known = children_.find(child_key);
  std::uint32_t node = known != nullptr ? *known : kLeftOut;
  if (known == nullptr && children_.size() == kMaxNodes) {
    ++over_limit_;
  } else if (known == nullptr) {
    const std::uint32_t* number = function_numbers_.find(key_of(key));
    const std::uint32_t function = number != nullptr ? *number : describe();
    function_numbers_[key_of(key)] = function;
    if (function >= kMuted) {
      node = function;
    } else {
      node = static_cast<std::uint32_t>(nodes_.size());
      nodes_.push_back({parent, function});
    }
    children_[child_key] = node;
  }
  if (node >= kMuted) return stack_.push_back({.node = parent, .is_muted = node == kMuted});
  const bool listed = lists_events_ && events_.size() < kMaxEvents;
  over_limit_ += lists_events_ && !listed ? 1 : 0;
  const std::uint64_t time = now();
  if (listed) events_.push_back({time, 2ULL * nodes_[node].function});
  stack_.push_back({node, true, false, listed, time});
}

void Tracer::leave() {
  const Level& level = stack_.back();
  if (level.kept) {
    const std::uint64_t time = now();
    Node& node = nodes_[level.node];
    ++node.calls;
    node.ticks += time - std::min(time, level.entered);
    if (level.listed) events_.push_back({time, 2ULL * node.function + 1});
  }
  stack_.shorten(stack_.size() - 1);
}

void Tracer::on_event(PyFrameObject* frame, int what, PyObject* callee) {
  if (what == PyTrace_CALL) {
    PyCodeObject* code = PyFrame_GetCode(frame);
    // Between a cell's statements, IPython's own code runs.
    if (!stack_.empty() && stack_.back().is_muted && !is_of_cell(code)) {
      stack_.push_back(stack_.back());
    } else if (!stack_.empty() || cell_of(code) > 0) {
      enter(code, [&] { return describe_python(frame, code); });
    }
    Py_DECREF(code);
  } else if (stack_.empty()) {
    return;
  } else if (what != PyTrace_C_CALL) {
    // A generator may yield from within a region.
    while (stack_.back().is_region) leave();
    leave();
  } else if (stack_.back().kept && PyCFunction_Check(callee)) {
    enter(reinterpret_cast<PyCFunctionObject*>(callee)->m_ml, [&] { return describe_builtin(callee); });
  } else {
    stack_.push_back({.node = stack_.back().node, .is_muted = stack_.back().is_muted});
  }
}

void Tracer::mark_region(PyObject* name) {
  // On top are the calls of Waitline's own that lead here, and they are left out.
  std::size_t own = 0;
  for (; !stack_.empty() && !stack_.back().kept; ++own) leave();
  if (stack_.empty()) return;
  if (name != Py_None) {
    enter(name, [&] { return add_function(name, Py_BuildValue("OsIi", name, "region", 0, 0)); });
    stack_.back().is_region = true;
  } else if (stack_.back().is_region) {
    leave();
  }
  for (; own > 0; --own) stack_.push_back({stack_.back().node});
}

PyObject* Tracer::result() {
  while (!stack_.empty()) leave();
  const double nanoseconds_per_tick = static_cast<double>(raw(read_ticks(TickSource::kMonotonic)) - raw(first_time_)) /
                                      static_cast<double>(std::max<std::uint64_t>(1, now() - raw(first_tick_)));
  const Owned nodes(PyList_New(0));
  for (const Node& node : nodes_) {
    const Owned entry(Py_BuildValue("IIKd", node.parent, node.function, node.calls,
                                    static_cast<double>(node.ticks) * nanoseconds_per_tick / 1e9));
    if (!nodes || !entry || PyList_Append(nodes.get(), entry.get()) != 0) return nullptr;
  }
  for (Event& event : events_)
    event.time = static_cast<std::uint64_t>(static_cast<double>(event.time - std::min(event.time, raw(first_tick_))) *
                                            nanoseconds_per_tick);
  const auto bytes = static_cast<Py_ssize_t>(events_.size() * sizeof(Event));
  return Py_BuildValue("OONK", functions_, nodes.get(),
                       PyBytes_FromStringAndSize(reinterpret_cast<const char*>(events_.begin()), bytes), over_limit_);
}

}  // namespace waitline::jupyter
