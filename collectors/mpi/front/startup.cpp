// What the probe does when it is loaded. That happens inside the loader, so nothing here calls the loader.
#include "collectors/mpi/front/loader_entries.hpp"
#include "collectors/mpi/front/routing.hpp"
#include "collectors/mpi/ring_setup.hpp"
#include "collectors/openmp/gnu_runtime.hpp"

namespace waitline::probe {
namespace {

bool begins_task() {
  return std::ranges::any_of(std::array{"SLURM_TASK_PID", ring::kTaskVariable}, [](const char* name) {
    const char* id = std::getenv(name);
    return id != nullptr && std::strtol(id, nullptr, 10) == getpid();
  });
}

void greet() {
  const bool is_task = begins_task();
  if (!is_task && !find_first_at_startup("Py_Initialize")) return;
  const FileDescriptor connection = ring::connect_to(socket_name());
  if (std::getenv("WAITLINE_SOCKET") != nullptr) ring::let_collector_read(connection);
  if (!ring::send_with_file(connection, is_task ? ring::kTaskGreeting : ring::kPythonGreeting, -1)) return;
  const auto say_goodbye = [](int status, void*) {
    ring::hand_over(socket_name(), (status & 0xff) == 0 ? ring::kSuccess : ring::kFailure);
  };
  on_exit(say_goodbye, nullptr);
}

/// From now on, the loader binds every name as if the probe were not there.
void withdraw_everything() {
  static constexpr std::array<SymbolName, 3> kOthers{"dlsym", "dlclose", "ompt_start_tool"};
  const LoadedObject probe(probe_object());
  probe.withdraw(entry_names());
  probe.withdraw(kOthers);
}

void begin_preloaded(const AllObjects& objects) {
  clear_weak_imports(objects);
  if (is_switched_off() || is_behind_other_probe()) return withdraw_everything();
  adopt_startup_library();
  withdraw_missing_entries();
  openmp::follow_gnu_runtime_without_mpi(objects);
  greet();
}

/// The call that was under way at the injection is not wrapped, so its inner calls would pass for the program's.
bool is_part_of_mpi(const link_map& map) {
  return std::ranges::any_of(
      std::array{"/libmpi.so", "/libmpich.so", "/libmpi_cray.", "/libopen-", "/mca_", "/libmca_"},
      [&](const char* part) { return std::strstr(map.l_name, part) != nullptr; });
}

void* wrapper_for(const AllObjects& objects, const LoadedObject& importer, const Import& import) {
  const std::optional<Entry> entry = entry_named(import.name);
  if (!entry && !is_same_text(import.name, "dlclose")) return nullptr;
  void* function = objects.target_of(importer, import);
  if (function == nullptr) return nullptr;
  if (!entry) return function == find_at_startup("dlclose").address ? reinterpret_cast<void*>(close_library) : nullptr;
  if (entry->initialises()) note_if_unwatched(objects, function);
  void* wrapper = wrapper_or(*entry, function);
  return wrapper != function ? wrapper : nullptr;
}

/// `waitline attach` loads the probe into a job that runs, at any point in it. So this calls nothing that touches MPI's
/// state, and the watching starts in the program's next call.
void begin_injected(const AllObjects& objects) {
  is_injected = true;
  if (is_switched_off()) return;
  objects.for_each(adopt_library);
  objects.for_each([&](const link_map& map) {
    if (is_part_of_mpi(map)) return;
    const LoadedObject importer(map);
    importer.for_each_import([&](const Import& import) {
      if (void* wrapper = wrapper_for(objects, importer, import)) import.redirect(wrapper);
    });
  });
}

[[gnu::constructor]] void begin() {
  const KeptErrno kept;
  is_preloaded() ? begin_preloaded(AllObjects::in_constructor()) : begin_injected(AllObjects::in_constructor());
}

}  // namespace

/// AddressSanitizer stops a program that has any preload, unless it has this option. It asks before the C library
/// works.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming, cert-dcl37-c, cert-dcl51-cpp)
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  static constinit std::array<char, 4096> options{"verify_asan_link_order=0:"};
  constexpr std::size_t kOwnLength = sizeof "verify_asan_link_order=0:" - 1;
  const auto next = reinterpret_cast<const char* (*)()>(find_at_startup("__asan_default_options").address);
  const char* others = next != nullptr ? next() : nullptr;
  for (std::size_t length = kOwnLength; others != nullptr && *others != '\0' && length + 1 < options.size(); ++length)
    options[length] = *others++;
  return options.data();
}

}  // namespace waitline::probe
