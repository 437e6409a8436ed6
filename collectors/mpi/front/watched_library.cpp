#include "collectors/mpi/front/watched_library.hpp"

#include "collectors/mpi/ring_setup.hpp"

namespace waitline::probe {

// A build has the back ends of the families whose headers it found.
namespace openmpi {
[[gnu::weak, gnu::visibility("hidden")]] extern const Backend kBackend;
}
namespace mpich {
[[gnu::weak, gnu::visibility("hidden")]] extern const Backend kBackend;
}

namespace {

enum class Stage : std::uint8_t { kNone, kChanging, kAdopted, kGone };

struct WatchedLibrary {
  std::atomic<Stage> stage;
  const link_map* object;  // only to be compared, unless a thread is in a call of the library
  const void* dynamic_section;
  bool is_private;
  const Backend* backend;
  std::atomic<bool> has_withdrawn_entries;
};

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): entries have no other way to their state
constinit WatchedLibrary library{};

bool change_stage(Stage from) { return library.stage.compare_exchange_strong(from, Stage::kChanging); }

/// The headers of each family refer to these symbols, so they are part of its binary interface.
const Backend* backend_for(const link_map& object) {
  // Either may be built for the standard's own binary interface, which is a third.
  if (std::strstr(object.l_name, "libmpi_abi") != nullptr) return nullptr;
  if (LoadedObject(object).find("ompi_mpi_comm_world")) return &openmpi::kBackend;
  return LoadedObject(object).find("MPIR_Dup_fn") ? &mpich::kBackend : nullptr;
}

void adopt(const link_map& object, bool is_private) {
  if (is_switched_off() || !change_stage(Stage::kNone)) return;
  library.object = &object;
  library.dynamic_section = object.l_ld;
  library.is_private = is_private;
  library.backend = backend_for(object);
  const LoadedObject tables(object);
  // At start-up, other tools may stand between the probe and the library. They keep their place.
  for_each_entry([&](Entry entry) {
    next_functions.set(entry, (is_private ? tables.find(entry.name()) : find_at_startup(entry.name())).address);
  });
  library.stage.store(Stage::kAdopted);
}

}  // namespace

std::span<const SymbolName> entry_names() {
  // As a constant, the loader would relocate it in every process. Threads that race here write the same values.
  static constinit std::array<SymbolName, kEntryCount> names;
  static constinit std::atomic<bool> is_filled = false;
  for (std::size_t index = 0; index < kEntryCount && !is_filled.load(); ++index)
    names[index] = name_of(static_cast<Call>(index / 2), index % 2 != 0);
  is_filled.store(true);
  return names;
}

void adopt_startup_library() {
  if (library.stage.load() != Stage::kNone) return;
  const Definition mark = find_at_startup(kMarkOfMpi);
  if (const link_map* holder = mark ? startup_holder_of(mark.address) : nullptr) adopt(*holder, false);
}

void adopt_library(const link_map& object) {
  adopt_startup_library();
  if (library.stage.load() == Stage::kNone && LoadedObject(object).find(kMarkOfMpi)) adopt(object, true);
}

const Backend* backend() { return has_library() ? library.backend : nullptr; }
bool has_library() { return library.stage.load() == Stage::kAdopted; }

void* find_in_library(const char* name) {
  // A program may hold its own copy of a predefined object, and then that is the one in use.
  return (library.is_private ? LoadedObject(*library.object).find(name) : find_first_at_startup(name)).address;
}

bool may_be_watched(const AllObjects& objects, Entry entry, void* function) {
  if (library.stage.load() != Stage::kNone) return function == next_functions[entry];
  const link_map* holder = objects.holder_of(function);
  return holder != nullptr && LoadedObject(*holder).find(kMarkOfMpi);
}

void* wrapper_or(Entry entry, void* function) {
  const Backend* family = backend();
  void* wrapper = family != nullptr && function == next_functions[entry] ? family->wrapper(entry) : nullptr;
  return wrapper != nullptr && function != nullptr ? wrapper : function;
}

void withdraw_missing_entries() {
  if (!has_library() || library.has_withdrawn_entries.exchange(true)) return;
  static constinit std::array<SymbolName, kEntryCount> missing;
  std::size_t count = 0;
  for_each_entry([&](Entry entry) {
    if (next_functions[entry] == nullptr) missing[count++] = entry.name();
  });
  LoadedObject(probe_object()).withdraw(std::span(missing).first(count));
}

void check_library_is_loaded() {
  if (!has_library() || !library.is_private || is_mapped(library.dynamic_section) || !change_stage(Stage::kAdopted))
    return;
  const bool was_initialised = library.backend != nullptr && library.backend->stop();
  for_each_entry([](Entry entry) { next_functions.set(entry, nullptr); });
  // A program may try several libraries before it uses one.
  library.stage.store(was_initialised || library.has_withdrawn_entries.load() ? Stage::kGone : Stage::kNone);
}

void note_if_unwatched(const AllObjects& objects, const void* init) {
  const link_map* holder = objects.holder_of(init);
  if (holder == nullptr || is_switched_off()) return;
  const bool is_mpi = bool{LoadedObject(*holder).find(kMarkOfMpi)};
  const bool is_second = is_mpi && (!has_library() || holder != library.object);
  // A tool's function leads on to a library.
  const bool is_unknown = has_library() ? library.backend == nullptr : objects.find(kMarkOfMpi) == nullptr;
  if (static constinit std::atomic<bool> has_noted = false; (!is_second && !is_unknown) || has_noted.exchange(true))
    return;
  step_aside(is_second ? "it has loaded a second MPI library, whose calls are not seen"
                       : "its MPI library is not Open MPI, MPICH or of their kind",
             holder->l_name);
}

}  // namespace waitline::probe
