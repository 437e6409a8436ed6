// The loader's list of objects. It begins with the start-up objects: the program, the preloads and all that they need.
// Those never go, so they are read without a lock. The later objects came by dlopen, and another thread may unload
// them.
#pragma once

#include <cerrno>

#include "collectors/loader/loaded_object.hpp"

namespace waitline::probe {

inline const link_map* first_object() { return _r_debug.r_map; }
const link_map& probe_object();
const link_map& last_startup_object();

/// False where `waitline attach` has loaded the probe into a running program. It then hides no function.
bool is_preloaded();

/// A site's prolog and a user may each preload a probe. The first one does the work.
bool is_behind_other_probe();

/// The start-up definition that the probe hides: the one that the loader would bind for a caller that has reached it.
Definition find_at_startup(SymbolName name, const char* version = nullptr);
/// The same, but the program and the earlier preloads count too.
Definition find_first_at_startup(SymbolName name, const char* version = nullptr);
/// Null for an address in a later object.
const link_map* startup_holder_of(const void* address);

/// Tells an object that was unloaded from one that stays, without asking the loader.
bool is_mapped(const void* address);

/// The program must not find an error of the probe's in errno.
class KeptErrno {
 public:
  KeptErrno() = default;
  KeptErrno(const KeptErrno&) = delete;
  KeptErrno& operator=(const KeptErrno&) = delete;
  ~KeptErrno() { errno = error_; }

 private:
  int error_ = errno;
};

/// Holds off a fork while this thread may have the lock on the loader's list. glibc does not release that lock in a
/// child, whose next dlopen would hang.
class ForkGuard {
 public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

/// Whoever has one may read all objects.
class AllObjects {
 public:
  /// Calls `read(objects)` under the lock on the list. It must call no function of the loader's.
  template <class Read>
  static void with_lock(Read read) {
    const ForkGuard guard;
    const auto run = [](dl_phdr_info* first, std::size_t, void* data) {
      (*static_cast<Read*>(data))(AllObjects(first->dlpi_adds + first->dlpi_subs, nullptr));
      return 1;
    };
    dl_iterate_phdr(run, &read);
  }
  /// When the probe is injected, the loader itself keeps the list still. When it is preloaded, an earlier constructor
  /// may have started a thread, so these are only the start-up objects.
  static AllObjects in_constructor() { return {0, is_preloaded() ? &last_startup_object() : nullptr}; }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const link_map* map = first_object(); map != nullptr; map = map == last_ ? nullptr : map->l_next) {
      if (map != &probe_object()) visit(*map);
    }
  }
  /// Leaves out those that another thread's dlopen may still be relocating, except for one that is known to run.
  /// Returns whether it has visited all.
  template <class Visit>
  bool for_each_finished(Visit visit, const link_map* running = nullptr) const {
    bool is_later = false;
    bool has_visited_all = true;
    for_each([&](const link_map& map) {
      const bool is_finished = !is_later || generation_ == 0 || &map == running || LoadedObject(map).is_sealed();
      if (is_finished) visit(map);
      has_visited_all = has_visited_all && is_finished;
      is_later = is_later || &map == &last_startup_object();
    });
    return has_visited_all;
  }
  /// The function that an import leads to, or will at its first call. Null where only the loader can know that.
  [[nodiscard]] void* target_of(const LoadedObject& importer, const Import& import) const;
  /// The first definition in the order of loading.
  [[nodiscard]] void* find(SymbolName name) const;
  /// The object of an address in code. For code that was made at run time, it is some other object.
  [[nodiscard]] const link_map* holder_of(const void* code) const;
  /// It changes whenever an object comes or goes.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

 private:
  AllObjects(std::uint64_t generation, const link_map* last) : generation_(generation), last_(last) {}

  std::uint64_t generation_;  // 0 in the constructor
  const link_map* last_;      // null if the whole list counts
};

}  // namespace waitline::probe
