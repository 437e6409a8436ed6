// Which definition an object's import would reach, were the probe not there. A name is not enough to know that: two
// plug-ins may each bring a library of their own, and one library may have several versions of a function.
#pragma once

#include <array>

#include "collectors/loader/object_list.hpp"

namespace waitline::probe {

using SymbolLookup = void* (*)(void* library, const char* name);

/// The dlsym that the probe's own hides.
SymbolLookup next_dlsym();

/// The later objects that define any of some names.
class Providers {
 public:
  /// It takes the lock on the loader's list.
  explicit Providers(std::span<const SymbolName> names);

  struct Provider {
    const link_map* map;  // only to be compared, as the object may have gone
    const char* name;     // one that it defines
    void* address;
    bool is_global;
  };
  [[nodiscard]] const Provider* find(const link_map& map) const;

 private:
  /// Each MPI library, serial stand-in and profiling tool is one.
  static constexpr std::size_t kMostProviders = 32;

  std::array<Provider, kMostProviders> providers_{};
  std::size_t count_ = 0;
};

/// The objects in which the loader looks for one object's imports.
class Scope {
 public:
  Scope(const AllObjects& objects, const Providers& providers, const link_map& importer)
      : objects_(objects), providers_(providers), importer_(importer) {}

  /// The name must be one of the providers'. Null if the import would stay unresolved.
  [[nodiscard]] void* find(SymbolName name, const char* version = nullptr);
  /// The same for an import that the loader has let pass. If only one object defines it, that must be the one.
  [[nodiscard]] void* find(const LoadedObject& object, const Import& import);
  /// Only among the objects that were loaded together with this one.
  [[nodiscard]] void* find_local(SymbolName name, const char* version = nullptr);

 private:
  /// PyTorch with CUDA, which is among the largest, needs about a hundred.
  static constexpr std::size_t kMostDependencies = 512;

  void list_dependencies();

  const AllObjects& objects_;
  const Providers& providers_;
  const link_map& importer_;
  std::array<const link_map*, kMostDependencies> dependencies_;
  std::size_t dependency_count_ = 0;
};

}  // namespace waitline::probe
