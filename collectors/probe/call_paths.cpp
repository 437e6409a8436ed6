#include "collectors/probe/call_paths.hpp"

#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <cstdio>
#include <cstring>
#include <span>

#include "collectors/loader/object_list.hpp"
#include "collectors/openmp/gnu_runtime.hpp"
#include "collectors/probe/python_caller.hpp"
#include "wire/ring/build_id.hpp"

namespace waitline::probe {
namespace {

/// Recursion and alloca can make every call a new path. Beyond a start-up allowance, unwinding gets 1/512 of the time.
constexpr std::uint64_t kFreeTicks = 200'000'000;
constexpr std::uint64_t kShareOfTime = 512;
/// Paths that differ only in outer frames share a cell. Beyond this many, a new one replaces an old one.
constexpr std::uint32_t kLongestSearch = 64;
constexpr ring::Frame kUnknownFrame = ring::Frame{0xffff} << ring::kFrameModuleShift;

/// x86 keeps a return address just below the caller's stack pointer; other processors, somewhere in the callee's frame.
const std::uintptr_t* find_place(const std::uintptr_t* callee_stack, const std::uintptr_t* stack,
                                 std::uintptr_t value) {
  constexpr std::ptrdiff_t kWordsSearched = 512;
  for (const std::uintptr_t* place = stack - 1; place >= callee_stack && stack - place < kWordsSearched; --place) {
    if (*place == value) return place;
  }
  return nullptr;
}

void unwind(StackTrace& trace) {
  struct Walk {
    StackTrace& trace;
    const std::uintptr_t* stack;
  } walk{trace, trace.caller.stack};
  const auto visit = [](_Unwind_Context* context, void* data) {
    auto& state = *static_cast<Walk*>(data);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers
    const auto* stack = reinterpret_cast<const std::uintptr_t*>(_Unwind_GetCFA(context));
    if (stack <= state.stack) return state.trace.depth == 1 ? _URC_NO_REASON : _URC_END_OF_STACK;
    const std::uintptr_t address = _Unwind_GetIP(context);
    const std::uintptr_t* place =
        address == 0 ? nullptr : find_place(std::exchange(state.stack, stack), stack, address);
    if (place == nullptr) return _URC_END_OF_STACK;
    state.trace.frames[state.trace.depth++] = {place, address};
    return state.trace.depth == ring::kMaxDepth ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(visit, &walk);
}

struct Module {
  std::uintptr_t address;
  std::uintptr_t base = 0;
  const char* name = nullptr;
  std::uint64_t build = 0;
};

int find_module(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  auto& module = *static_cast<Module*>(data);
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || module.address - (object->dlpi_addr + segment.p_vaddr) >= segment.p_memsz)
      continue;
    module.base = object->dlpi_addr;
    module.name = object->dlpi_name;
    for (const auto& notes : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (notes.p_type != PT_NOTE || module.build != 0) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
      module.build = ring::hash_of_build({reinterpret_cast<const char*>(module.base + notes.p_vaddr), notes.p_filesz},
                                         notes.p_align);
    }
    return 1;
  }
  return 0;
}

/// 0 unless the interpreter is among its callers.
std::uint8_t frames_below_python(const StackTrace& trace) {
  Module python{code_of_python(trace.unloads)};
  if (python.address == 0 || dl_iterate_phdr(find_module, &python) == 0) return 0;
  for (std::uint32_t level = 0; level < trace.depth; ++level) {
    Module caller{trace.frames[level].return_address};
    if (dl_iterate_phdr(find_module, &caller) != 0 && caller.name == python.name)
      return static_cast<std::uint8_t>(level);
  }
  return 0;
}

/// The collector has another working folder, and the program itself has no name in the loader's list.
void write_full_name(const char* name, ring::Text<1024>& full) {
  if (*name == '\0' && readlink("/proc/self/exe", full.data(), full.size() - 1) > 0) return;
  ring::Text<512> folder{};
  const bool relative = *name != '/' && getcwd(folder.data(), folder.size()) != nullptr;
  std::snprintf(full.data(), full.size(), "%s%s%s", folder.data(), relative ? "/" : "", name);
}

}  // namespace

template <class WriteName>
ring::Frame PathTable::name_frame(std::uint64_t key, WriteName write_name) {
  std::uint32_t* number = module_count_ < ring::kMaxModules ? modules_.try_emplace(key) : modules_.find(key);
  if (number == nullptr) return kUnknownFrame;
  if (*number == 0) {
    write_name(header_.modules[module_count_]);
    *number = ++module_count_;
    header_.module_count.store(module_count_, std::memory_order_release);
  }
  return ring::Frame{*number - 1} << ring::kFrameModuleShift;
}

template <class Fill>
ring::PathIndex PathTable::find_or_add(std::uint64_t key, ring::PathIndex otherwise, Fill fill) {
  std::uint32_t* index = path_count_ < ring::kMaxPaths ? paths_.try_emplace(key) : paths_.find(key);
  if (index == nullptr) return otherwise;
  if (*index == 0) {
    fill(header_.paths[path_count_]);
    *index = ring::kMaxCalls + path_count_++;
    header_.path_count.store(path_count_, std::memory_order_release);
  }
  return ring::PathIndex{*index};
}

ring::Frame PathTable::locate(std::uintptr_t address) {
  if (const ring::Frame* known = frames_.find(address)) return *known;
  Module module{address};
  if (dl_iterate_phdr(find_module, &module) == 0) return kUnknownFrame;
  const auto describe = [&](auto& text) {
    write_full_name(module.name, text);
    header_.module_marks[module_count_] = {module.build, address};
  };
  const ring::Frame frame =
      name_frame(combine(combine(module.base, module.name), module.build), describe) | (address - module.base);
  if (ring::Frame* entry = frames_.try_emplace(address)) *entry = frame;
  return frame;
}

void PathTable::forget_stale_addresses(std::uint32_t unloads) {
  if (std::exchange(unloads_known_, unloads) == unloads && by_addresses_.size() + frames_.size() <= 4 * ring::kMaxPaths)
    return;
  by_addresses_.clear();
  frames_.clear();
}

void PathTable::note_unload(TickSource clock) {
  // After Finalize, the library unloads its own parts, and nothing is named any more.
  if (header_.finalize_enter.load() != Ticks{}) return;
  header_.last_unload.store(read_ticks(clock));
  header_.unloads.store(++unloads_);
}

ring::PathIndex PathTable::intern(const StackTrace& trace) {
  const auto frames = std::span(trace.frames).first(trace.depth);
  std::uint64_t addresses = raw(trace.call);
  for (const StackTrace::Frame& frame : frames) addresses = combine(addresses, frame.return_address);
  lock_.lock();
  forget_stale_addresses(trace.unloads);
  ring::PathIndex index{raw(trace.call)};
  if (const ring::PathIndex* known = by_addresses_.find(addresses)) {
    index = *known;
  } else {
    ring::Path found{raw(trace.call), trace.depth};
    std::uint64_t key = found.call;
    for (std::uint32_t level = 0; level < trace.depth; ++level)
      key = combine(key, found.frames[level] = locate(frames[level].return_address));
    index = find_or_add(key, index, [&](ring::Path& path) { path = found; });
    if (ring::PathIndex* entry = by_addresses_.try_emplace(addresses)) *entry = index;
  }
  lock_.unlock();
  return index;
}

ring::PathIndex PathTable::intern_python(const StackTrace& trace) {
  const PythonCallers callers(trace.unloads);
  if (callers.depth() == 0) return trace.index;
  const std::uint64_t key = combine(callers.hash() + reinterpret_cast<std::uintptr_t>(trace.method),
                                    trace.below_python > 0 ? raw(trace.index) : raw(trace.call));
  bool is_new = false;
  lock_.lock();
  forget_stale_addresses(trace.unloads);
  const ring::PathIndex index = find_or_add(key, trace.index, [&](ring::Path& path) {
    is_new = true;
    path = {raw(trace.call), 0};
    for (; path.depth < trace.below_python; ++path.depth)
      path.frames[path.depth] = locate(trace.frames[path.depth].return_address);
    const auto add = [&](std::uint32_t level, const char* method) {
      ring::Text<1024> name{};
      callers.name(level, method, name);
      path.frames[path.depth++] =
          callers.line(level) | name_frame(combine(0, name.data()), [&](auto& text) { text = name; });
    };
    if (trace.method != nullptr) add(0, trace.method);
    for (std::uint32_t level = 0; level < callers.depth() && path.depth < ring::kMaxDepth; ++level) add(level, nullptr);
  });
  lock_.unlock();
  if (is_new) openmp::follow_gnu_runtime();
  return index;
}

ring::PathIndex PathTable::intern_region(ring::PathIndex outer, const char* name) {
  const std::uint64_t name_key = combine(ring::kRegionPath, name);
  const std::uint64_t key = combine(name_key, raw(outer));
  // Names made from a counter must leave room for the program's libraries and call paths.
  if (const bool crowded = module_count_ > ring::kMaxModules * 3 / 4 || path_count_ > ring::kMaxPaths / 2;
      crowded && paths_.find(key) == nullptr) {
    return outer;
  }
  return find_or_add(key, outer, [&](ring::Path& path) {
    path = {ring::kRegionPath, 1};
    path.frames[0] = name_frame(name_key, [&](auto& text) { std::snprintf(text.data(), text.size(), "%s", name); });
    if (outer == kNoRegion) return;
    const ring::Path& around = header_.paths[raw(outer) - ring::kMaxCalls];
    for (; path.depth <= around.depth && path.depth < ring::kMaxDepth; ++path.depth)
      path.frames[path.depth] = around.frames[path.depth - 1];
  });
}

ring::PathIndex PathCache::learn(Call call, Caller caller, PathTable& table, TickSource clock, std::uint32_t start,
                                 std::uint32_t free_cell) {
  const KeptErrno kept;
  const ForkGuard guard;
  const std::uint64_t now = raw(read_ticks(clock));
  if (first_miss_ == 0) first_miss_ = now;
  StackTrace trace{.caller = caller, .call = call, .unloads = table.unloads(), .depth = 1};
  trace.frames[0].return_address = caller.return_address;
  if (ticks_unwinding_ > kFreeTicks + (now - first_miss_) / kShareOfTime) return table.intern(trace);
  // A call from a new place is the probe's only sign that the program may have loaded a library.
  openmp::follow_gnu_runtime();
  Module module{caller.return_address};
  trace.from_python = dl_iterate_phdr(find_module, &module) != 0 && std::strstr(module.name, "/mpi4py/") != nullptr;

  unwind(trace);
  for (std::uint32_t level = 0; trace.from_python && trace.method == nullptr && level < trace.depth; ++level)
    trace.method = compound_method_at(trace.frames[level].return_address);
  if (!trace.from_python) {
    trace.below_python = frames_below_python(trace);
    trace.from_python = trace.below_python > 0;
  }
  trace.index = table.intern(trace);
  if (std::exchange(unloads_, trace.unloads) != trace.unloads) {
    cells_ = {};
    used_ = 0;
    free_cell = start;
  }
  if ((free_cell - start) % kCells >= kLongestSearch) {
    traces_[cells_[(start + mix(now) % kLongestSearch) % kCells]] = trace;
  } else {
    if (used_ == kTraces) {
      cells_ = {};
      used_ = 0;
      free_cell = start;
    }
    traces_[++used_] = trace;
    cells_[free_cell] = static_cast<std::uint16_t>(used_);
  }
  ticks_unwinding_ += raw(read_ticks(clock)) - now;
  return trace.from_python ? table.intern_python(trace) : trace.index;
}

}  // namespace waitline::probe
