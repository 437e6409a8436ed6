// The extension waitline._probe. waitline/_probe.pyi describes its functions.
#include <Python.h>

#include <memory>

#include "collectors/jupyter/kernel_probe.hpp"
#include "collectors/jupyter/signals.hpp"
#include "collectors/jupyter/tracer.hpp"

namespace waitline::jupyter {
namespace {

/// Never destroyed by the C++ runtime, since Python is gone by then. A forked child just forgets them.
struct Instruments {
  KernelProbe* probe = nullptr;
  Tracer* tracer = nullptr;
  const PyThreadState* traced = nullptr;
};

Instruments& instruments() {
  static Instruments all;
  return all;
}

int on_profile_event(PyObject* /*self*/, PyFrameObject* frame, int what, PyObject* callee) {
  Instruments& all = instruments();
  // A forked worker has the hook, but no tracer, and must not stay slow for it.
  if (all.tracer == nullptr) PyEval_SetProfile(nullptr, nullptr);
  try {
    if (all.tracer != nullptr) all.tracer->on_event(frame, what, callee);
  } catch (const std::bad_alloc&) {
    delete std::exchange(all.tracer, nullptr);
  }
  return 0;
}

PyObject* stop_tracing(PyObject* /*module*/, PyObject* keep) {
  Instruments& all = instruments();
  if (std::exchange(all.traced, nullptr) == PyThreadState_Get()) PyEval_SetProfile(nullptr, nullptr);
  const std::unique_ptr<Tracer> tracer(std::exchange(all.tracer, nullptr));
  return tracer && keep == Py_True ? tracer->result() : Py_BuildValue("");
}

PyObject* start_tracing(PyObject* /*module*/, PyObject* arguments) {
  Instruments& all = instruments();
  PyObject* keeps = nullptr;
  int lists_events = 0;
  if (PyArg_ParseTuple(arguments, "Op", &keeps, &lists_events) == 0) return nullptr;
  if (all.probe == nullptr || all.tracer != nullptr) Py_RETURN_NONE;
  all.tracer = new Tracer(all.probe->cells(), keeps, lists_events != 0);
  all.traced = PyThreadState_Get();
  PyEval_SetProfile(on_profile_event, Py_None);
  Py_RETURN_NONE;
}

PyObject* open(PyObject* /*module*/, PyObject* arguments) {
  const char* job_id = nullptr;
  const char* program = nullptr;
  if (PyArg_ParseTuple(arguments, "ss", &job_id, &program) == 0) return nullptr;
  if (instruments().probe == nullptr) instruments().probe = new KernelProbe(job_id, program);
  Py_RETURN_NONE;
}

PyObject* close(PyObject* module, PyObject* /*nothing*/) {
  PyObject* none = stop_tracing(module, Py_False);
  delete std::exchange(instruments().probe, nullptr);
  return none;
}

PyObject* hand_over(PyObject* /*module*/, PyObject* name) {
  const char* text = PyUnicode_AsUTF8(name);
  return text == nullptr
             ? nullptr
             : PyBool_FromLong(instruments().probe != nullptr && instruments().probe->hand_over(text) ? 1 : 0);
}

using Kind = ring::KernelRecord::Kind;

PyObject* write(const ring::KernelRecord& record, std::string_view text = {}) {
  if (KernelProbe* probe = instruments().probe) probe->write(record, text);
  Py_RETURN_NONE;
}

PyObject* say_hello(PyObject* /*module*/, PyObject* arguments) {
  ring::KernelRecord record{.kind = Kind::kHello, .memory_limit = 0};
  if (PyArg_ParseTuple(arguments, "K", &record.memory_limit) == 0) return nullptr;
  return write(record);
}

PyObject* begin_cell(PyObject* /*module*/, PyObject* arguments) {
  ring::KernelRecord record{.kind = Kind::kCellBegin, .cell = {}};
  auto& [cpu, peak, read, written] = record.cell.usage;
  const char* source = nullptr;
  Py_ssize_t size = 0;
  if (PyArg_ParseTuple(arguments, "(KKKK)Iy#", &cpu, &peak, &read, &written, &record.cell.execution_count, &source,
                       &size) == 0)
    return nullptr;
  return write(record, {source, static_cast<std::size_t>(size)});
}

PyObject* end_cell(PyObject* /*module*/, PyObject* arguments) {
  ring::KernelRecord record{.kind = Kind::kCellEnd, .cell = {}};
  auto& [cpu, peak, read, written] = record.cell.usage;
  return PyArg_ParseTuple(arguments, "(KKKK)b", &cpu, &peak, &read, &written, &record.cell.outcome) == 0
             ? nullptr
             : write(record);
}

PyObject* begin_region(PyObject* /*module*/, PyObject* name) {
  const char* text = PyBytes_AsString(name);
  return text == nullptr ? nullptr
                         : write({.kind = Kind::kRegionBegin}, {text, static_cast<std::size_t>(PyBytes_Size(name))});
}

PyObject* end_region(PyObject* /*module*/, PyObject* /*nothing*/) { return write({.kind = Kind::kRegionEnd}); }

PyObject* await_at(PyObject* /*module*/, PyObject* frames) {
  const char* text = PyBytes_AsString(frames);
  return text == nullptr ? nullptr
                         : write({.kind = Kind::kAwait}, {text, static_cast<std::size_t>(PyBytes_Size(frames))});
}

PyObject* watch_interrupts(PyObject* /*module*/, PyObject* wanted) {
  if (wanted == Py_True) begin_watching_interrupts();
  return PyBool_FromLong(wanted != Py_True && end_watching_interrupts() ? 1 : 0);
}

PyObject* name_cell(PyObject* /*module*/, PyObject* arguments) {
  const char* file = nullptr;
  ring::CellPart part;
  if (PyArg_ParseTuple(arguments, "sI|HH", &file, &part.execution_count, &part.lines_before, &part.lines) == 0)
    return nullptr;
  if (KernelProbe* probe = instruments().probe) probe->name_cell(file, part);
  Py_RETURN_NONE;
}

PyObject* mark_region(PyObject* /*module*/, PyObject* name) {
  const Instruments& all = instruments();
  if (all.tracer != nullptr && all.traced == PyThreadState_Get()) all.tracer->mark_region(name);
  Py_RETURN_NONE;
}

template <PyCFunction kFunction>
PyObject* guarded(PyObject* module, PyObject* argument) {
  try {
    return kFunction(module, argument);
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_OSError, error.what());
    return nullptr;
  }
}

}  // namespace
}  // namespace waitline::jupyter

PyMODINIT_FUNC PyInit__probe() {
  namespace own = waitline::jupyter;
  using own::guarded;
  static auto methods = std::to_array<PyMethodDef>({{"open", guarded<own::open>, METH_VARARGS},
                                                    {"close", guarded<own::close>, METH_NOARGS},
                                                    {"hand_over", guarded<own::hand_over>, METH_O},
                                                    {"say_hello", guarded<own::say_hello>, METH_VARARGS},
                                                    {"begin_cell", guarded<own::begin_cell>, METH_VARARGS},
                                                    {"end_cell", guarded<own::end_cell>, METH_VARARGS},
                                                    {"begin_region", guarded<own::begin_region>, METH_O},
                                                    {"end_region", guarded<own::end_region>, METH_NOARGS},
                                                    {"await_at", guarded<own::await_at>, METH_O},
                                                    {"watch_interrupts", guarded<own::watch_interrupts>, METH_O},
                                                    {"name_cell", guarded<own::name_cell>, METH_VARARGS},
                                                    {"start_tracing", guarded<own::start_tracing>, METH_VARARGS},
                                                    {"stop_tracing", guarded<own::stop_tracing>, METH_O},
                                                    {"mark_region", guarded<own::mark_region>, METH_O},
                                                    {}});
  static PyModuleDef definition{PyModuleDef_HEAD_INIT, "waitline._probe", nullptr, -1, methods.data()};
  pthread_atfork(nullptr, nullptr, [] {
    if (auto* probe = std::exchange(own::instruments().probe, nullptr)) probe->let_collector_read();
    own::instruments().tracer = nullptr;
  });
  return PyModule_Create(&definition);
}
