#include "collectors/loader/object_list.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

namespace waitline::probe {
namespace {

/// A reader and a fork each give way so often, which is some tens of milliseconds. The bound rules out a deadlock with
/// the program's own fork handlers.
constexpr int kMostYields = 100'000;

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): fork handlers have no other way to their state
constinit std::atomic<int> reading_threads = 0;
constinit std::atomic<int> forking_threads = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local int own_guards = 0;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

int own_readers() { return own_guards > 0 ? 1 : 0; }

void before_fork() {
  ++forking_threads;
  for (int turn = 0; turn < kMostYields && reading_threads.load() > own_readers(); ++turn) sched_yield();
}

void in_child() {
  forking_threads.store(0);
  reading_threads.store(own_readers());
}

struct Landmarks {
  std::atomic<const link_map*> probe;
  std::atomic<bool> is_preloaded;
  std::atomic<const link_map*> last_at_startup;  // it is stored last
};

bool is_loaded_by(const link_map* last, const char* needed) {
  for (const link_map* map = first_object(); map != last->l_next; map = map->l_next) {
    if (LoadedObject(*map).answers_to(needed)) return true;
  }
  return false;
}

/// The loader lists the preloads, and then what is needed, breadth first. It is itself among the latter.
[[gnu::noinline]] void find_landmarks(Landmarks& found) {
  const link_map* last = first_object();
  for (; last->l_addr != _r_debug.r_ldbase && last->l_next != nullptr; last = last->l_next) {
    if (last->l_ld == _DYNAMIC) found.is_preloaded.store(true);
  }
  for (const link_map* map = first_object(); map != last->l_next; map = map->l_next) {
    LoadedObject(*map).for_each_needed([&](const char* needed) {
      if (last->l_next != nullptr && LoadedObject(*last->l_next).answers_to(needed) && !is_loaded_by(last, needed))
        last = last->l_next;
    });
  }
  const link_map* own = first_object();
  while (own->l_ld != _DYNAMIC && own->l_next != nullptr) own = own->l_next;
  found.probe.store(own);
  found.last_at_startup.store(last);
}

/// The probe's constructor asks at the latest, so this runs while the loader keeps the list still.
const Landmarks& landmarks() {
  static constinit Landmarks known{};
  if (known.last_at_startup.load() == nullptr) find_landmarks(known);
  return known;
}

bool is_probe(const link_map& map) { return bool{LoadedObject(map).find("waitline_mark_region")}; }

Definition find_from(const link_map* map, SymbolName name, const char* version) {
  for (;; map = map->l_next) {
    if (const Definition found = LoadedObject(*map).find(name, version); found && !is_probe(*map)) return found;
    if (map == &last_startup_object()) return {};
  }
}

/// The holder is the object whose dynamic section comes first above the address.
const link_map* nearer_holder(const link_map* holder, const link_map& map, const void* address) {
  return may_hold(map, address) && (holder == nullptr || map.l_ld < holder->l_ld) ? &map : holder;
}

}  // namespace

const link_map& probe_object() { return *landmarks().probe.load(); }
const link_map& last_startup_object() { return *landmarks().last_at_startup.load(); }
bool is_preloaded() { return landmarks().is_preloaded.load(); }

bool is_behind_other_probe() {
  const link_map* map = first_object();
  while (!is_probe(*map)) map = map->l_next;
  return map != &probe_object();
}

Definition find_at_startup(SymbolName name, const char* version) {
  return find_from(is_preloaded() ? &probe_object() : first_object(), name, version);
}

Definition find_first_at_startup(SymbolName name, const char* version) {
  return find_from(first_object(), name, version);
}

const link_map* startup_holder_of(const void* address) {
  for (const link_map* map = first_object();; map = map->l_next) {
    if (may_hold(*map, address)) return map;
    if (map == &last_startup_object()) return nullptr;
  }
}

bool is_mapped(const void* address) {
  const auto* byte = static_cast<const char*>(address);
  unsigned char is_resident = 0;
  const char* page = byte - reinterpret_cast<std::uintptr_t>(byte) % static_cast<std::uintptr_t>(getpagesize());
  return mincore(const_cast<char*>(page), 1, &is_resident) == 0 || errno != ENOMEM;
}

ForkGuard::ForkGuard() {
  if (own_guards++ > 0) return;
  if (static constinit std::atomic<bool> has_handlers = false; !has_handlers.exchange(true))
    pthread_atfork(before_fork, [] { --forking_threads; }, in_child);
  for (int turn = 0; ++reading_threads, turn < kMostYields && forking_threads.load() > 0; ++turn) {
    --reading_threads;
    sched_yield();
  }
}

ForkGuard::~ForkGuard() {
  if (--own_guards == 0) --reading_threads;
}

void* AllObjects::find(SymbolName name) const {
  void* found = nullptr;
  for_each([&](const link_map& map) { found = found != nullptr ? found : LoadedObject(map).find(name).address; });
  return found;
}

const link_map* AllObjects::holder_of(const void* code) const {
  const link_map* holder = nullptr;
  for_each([&](const link_map& map) { holder = nearer_holder(holder, map, code); });
  return holder;
}

void* AllObjects::target_of(const LoadedObject& importer, const Import& import) const {
  if (!importer.is_lazy(import)) return import.target();
  const char* version = importer.version_of(import);
  if (const Definition found = find_first_at_startup(import.name, version)) return found.address;
  // Binding to a library that the importer does not need would also keep that library loaded.
  void* target = nullptr;
  int definitions = 0;
  for_each([&](const link_map& map) {
    const LoadedObject library(map);
    const Definition found = library.find(import.name, version);
    definitions += found ? 1 : 0;
    if (found && importer.needs(library)) target = found.address;
  });
  return definitions == 1 ? target : nullptr;
}

}  // namespace waitline::probe
