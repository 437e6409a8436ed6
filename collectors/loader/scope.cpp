#include "collectors/loader/scope.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>

namespace waitline::probe {
namespace {

template <class Visit>
void for_each_later_object(const AllObjects& /*proof*/, Visit visit) {
  for (const link_map* map = last_startup_object().l_next; map != nullptr; map = map->l_next) {
    if (map != &probe_object()) visit(*map);
  }
}

/// The object whose dlopen has brought this one in. The loader lists an object after the first that needs it.
const link_map* root_of(const link_map* object) {
  for (const link_map* map = object; map != nullptr && map != &last_startup_object(); map = map->l_prev) {
    const LoadedObject needed(*object);
    LoadedObject(*map).for_each_needed([&](const char* name) { object = needed.answers_to(name) ? map : object; });
  }
  return object;
}

}  // namespace

SymbolLookup next_dlsym() {
  static constinit std::atomic<void*> known = nullptr;
  if (known.load(std::memory_order_relaxed) == nullptr) [[unlikely]]
    known.store(find_at_startup("dlsym").address, std::memory_order_relaxed);
  return reinterpret_cast<SymbolLookup>(known.load(std::memory_order_relaxed));
}

Providers::Providers(std::span<const SymbolName> names) {
  AllObjects::with_lock([&](const AllObjects& objects) {
    for_each_later_object(objects, [&](const link_map& map) {
      const LoadedObject object(map);
      const auto name = std::ranges::find_if(names, [&](SymbolName one) { return bool{object.find(one)}; });
      if (name != names.end() && count_ < kMostProviders)
        providers_[count_++] = {&map, name->text, object.find(*name).address};
    });
  });
  if (count_ < 2) return;
  // Only the loader knows which were opened with RTLD_GLOBAL. RTLD_NEXT, unlike RTLD_DEFAULT, pins no library.
  for (Provider& provider : std::span(providers_).first(count_))
    provider.is_global = next_dlsym()(RTLD_NEXT, provider.name) == provider.address;
  dlerror();
}

const Providers::Provider* Providers::find(const link_map& map) const {
  const std::span known = std::span(providers_).first(count_);
  const auto found = std::ranges::find(known, &map, &Provider::map);
  return found == known.end() ? nullptr : &*found;
}

void Scope::list_dependencies() {
  dependencies_[dependency_count_++] = root_of(&importer_);
  for (std::size_t next = 0; next < dependency_count_; ++next) {
    LoadedObject(*dependencies_[next]).for_each_needed([&](const char* name) {
      const link_map* needed = nullptr;
      objects_.for_each([&](const link_map& map) {
        if (needed == nullptr && LoadedObject(map).answers_to(name)) needed = &map;
      });
      if (needed != nullptr && dependency_count_ < kMostDependencies &&
          std::ranges::count(std::span(dependencies_).first(dependency_count_), needed) == 0)
        dependencies_[dependency_count_++] = needed;
    });
  }
}

void* Scope::find_local(SymbolName name, const char* version) {
  if (dependency_count_ == 0) list_dependencies();
  for (const link_map* map : std::span(dependencies_).first(dependency_count_)) {
    if (providers_.find(*map) == nullptr) continue;
    if (const Definition found = LoadedObject(*map).find(name, version)) return found.address;
  }
  return nullptr;
}

void* Scope::find(SymbolName name, const char* version) {
  if (const Definition found = find_at_startup(name, version)) return found.address;
  // A global library that came after the importer was not there when that was bound.
  void* global = nullptr;
  bool came_before = false;
  bool has_passed_importer = false;
  for_each_later_object(objects_, [&](const link_map& map) {
    has_passed_importer = has_passed_importer || &map == &importer_;
    const Providers::Provider* provider = providers_.find(map);
    if (global != nullptr || provider == nullptr || !provider->is_global) return;
    global = LoadedObject(map).find(name, version).address;
    came_before = !has_passed_importer;
  });
  if (global != nullptr && came_before) return global;
  void* local = find_local(name, version);
  return local != nullptr ? local : global;
}

void* Scope::find(const LoadedObject& object, const Import& import) {
  const SymbolName name(import.name);
  const char* version = object.version_of(import);
  void* found = find(name, version);
  if (found != nullptr) return found;
  for_each_later_object(objects_, [&](const link_map& map) {
    if (found == nullptr && providers_.find(map) != nullptr) found = LoadedObject(map).find(name, version).address;
  });
  return found;
}

}  // namespace waitline::probe
