#include "collectors/mpi/front/routing.hpp"

#include "collectors/loader/scope.hpp"
#include "collectors/mpi/ring_setup.hpp"

namespace waitline::probe {
namespace {

/// The objects whose calls lead to the watched library. Readers take no lock, so each range is a single word.
class KnownCallers {
 public:
  [[nodiscard]] bool holds(const void* code) const {
    const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(code) >> kPageBits;
    return std::ranges::any_of(std::span(ranges_).first(count_.load()), [&](const std::atomic<std::uint64_t>& packed) {
      const std::uint64_t range = packed.load(std::memory_order_relaxed);
      return page - (range >> kLengthBits) < range % (1U << kLengthBits);
    });
  }
  [[nodiscard]] bool holds(const link_map& map) const { return holds(map.l_ld); }

  /// The caller holds the lock on the loader's list.
  void add(const link_map& map) {
    const std::uintptr_t first = map.l_addr >> kPageBits;
    const std::uintptr_t pages = (reinterpret_cast<std::uintptr_t>(map.l_ld) >> kPageBits) + 1 - first;
    std::size_t count = count_.load();
    if (count == ranges_.size() || pages >> kLengthBits != 0) return;
    ranges_[count].store(first << kLengthBits | pages);
    count_.compare_exchange_strong(count, count + 1);
  }
  void clear() { count_.store(0); }

 private:
  static constexpr unsigned kPageBits = 12;
  static constexpr unsigned kLengthBits = 24;
  /// Any further ones are found anew in each call, which is only slower.
  static constexpr std::size_t kMostCallers = 256;

  std::array<std::atomic<std::uint64_t>, kMostCallers> ranges_{};
  std::atomic<std::size_t> count_ = 0;
};

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables): entries have no other way to their state
constinit KnownCallers known_callers;
constinit EntryTable routes_of_known_callers;
/// Of the loader's list, when all importers were last found to lead to the watched library.
constinit std::atomic<std::uint64_t> uniform_generation = 0;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

/// Without the probe, the loader would have refused the caller. This is an error in every MPI.
int no_such_function() { return 1; }

bool leads_to_probe(const Import& import) { return may_hold(probe_object(), import.target()); }

/// Finds the object whose import a call has come through, and gives the other libraries' callers their own functions.
class Survey {
 public:
  Survey(const AllObjects& objects, const Providers& providers) : objects_(objects), providers_(providers) {}

  void* function_for(Entry entry, const void* caller) {
    const link_map* importer = objects_.holder_of(caller);
    void* function = importer != nullptr ? imported_by(*importer, entry, false) : nullptr;
    // After a tail call, the return address is in another object. A new importer is then likelier than a known one.
    objects_.for_each([&](const link_map& map) {
      if (function == nullptr && !known_callers.holds(map)) function = imported_by(*(importer = &map), entry, true);
    });
    if (function == nullptr) {
      importer = nullptr;
      function = next_functions[entry] != nullptr ? next_functions[entry] : objects_.find(entry.name());
    }
    if (const link_map* holder = objects_.holder_of(function)) adopt_library(*holder);
    if (entry.initialises()) note_if_unwatched(objects_, function);
    withdraw_missing_entries();
    settle_all(importer);
    return function;
  }

 private:
  void* imported_by(const link_map& map, Entry entry, bool must_be_bound) {
    const LoadedObject object(map);
    void* function = nullptr;
    object.for_each_import([&](const Import& import) {
      if (function == nullptr && is_same_text(import.name, entry.name()) && (!must_be_bound || leads_to_probe(import)))
        function = Scope(objects_, providers_, map).find(object, import);
    });
    return function;
  }

  void settle_all(const link_map* running) {
    const bool has_seen_all = objects_.for_each_finished([&](const link_map& map) { settle(map); }, running);
    uniform_generation.store(has_seen_all && !has_met_other_library_ && has_library() ? objects_.generation() : 0);
  }

  void settle(const link_map& map) {
    if (known_callers.holds(map)) return;
    const LoadedObject object(map);
    Scope scope(objects_, providers_, map);
    const auto for_each_call = [&](auto visit) {
      object.for_each_import([&](const Import& import) {
        if (const std::optional<Entry> entry = entry_named(import.name))
          visit(import, *entry, scope.find(object, import));
      });
    };
    bool is_known = false;
    for_each_call([&](const Import&, Entry entry, void* function) {
      is_known = is_known || (function != nullptr && function == next_functions[entry]);
    });
    for_each_call([&](const Import& import, Entry entry, void* function) {
      if (function == nullptr && import.is_weak && leads_to_probe(import)) import.redirect(nullptr);
      const Definition fixed = find_first_at_startup(import.name);
      if (function == nullptr || (fixed && !fixed.is_versioned) || may_be_watched(objects_, entry, function)) return;
      has_met_other_library_ = true;
      if (entry.initialises()) note_if_unwatched(objects_, function);
      // A known caller gets no second look, so its lazy imports cannot wait for their first call.
      if (leads_to_probe(import) || (is_known && !fixed && object.is_lazy(import))) import.redirect(function);
    });
    if (is_known) known_callers.add(map);
  }

  const AllObjects& objects_;
  const Providers& providers_;
  bool has_met_other_library_ = false;
};

[[gnu::noinline]] void* route_for_all(Entry entry, void* function) {
  adopt_startup_library();
  if (entry.initialises() && backend() == nullptr && !is_switched_off() && collector_listens())
    AllObjects::with_lock([&](const AllObjects& objects) { note_if_unwatched(objects, function); });
  return wrapper_or(entry, function);
}

[[gnu::noinline]] void* function_for_new_caller(Entry entry, const void* caller) {
  bool is_uniform = false;
  AllObjects::with_lock([&](const AllObjects& objects) { is_uniform = objects.generation() == uniform_generation; });
  if (is_uniform && next_functions[entry] != nullptr) return next_functions[entry];
  check_library_is_loaded();
  const Providers providers(entry_names());
  void* function = nullptr;
  AllObjects::with_lock(
      [&](const AllObjects& objects) { function = Survey(objects, providers).function_for(entry, caller); });
  return function;
}

}  // namespace

void* route(Entry entry, const void* caller) {
  if (void* target = routes_of_known_callers[entry]; target != nullptr && known_callers.holds(caller)) return target;
  const KeptErrno kept;
  if (const Definition fixed = find_at_startup(entry.name()); fixed && !fixed.is_versioned) {
    void* target = route_for_all(entry, fixed.address);
    fixed_routes.set(entry, target);
    return target;
  }
  void* function = function_for_new_caller(entry, caller);
  if (function == nullptr) return reinterpret_cast<void*>(no_such_function);
  void* target = wrapper_or(entry, function);
  if (function == next_functions[entry]) routes_of_known_callers.set(entry, target);
  return target;
}

void forget_callers() {
  known_callers.clear();
  uniform_generation.store(0);
}

void clear_weak_imports(const AllObjects& objects) {
  objects.for_each([](const link_map& map) {
    LoadedObject(map).for_each_import([](const Import& import) {
      if (import.is_weak && is_mpi_name(import.name) && leads_to_probe(import) && !find_at_startup(import.name))
        import.redirect(nullptr);
    });
  });
}

}  // namespace waitline::probe
