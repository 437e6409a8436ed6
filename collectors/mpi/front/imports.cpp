#include "collectors/mpi/front/imports.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <span>

namespace waitline::probe {
namespace {

template <class Value>
Value* at(std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
  return reinterpret_cast<Value*>(address);
}

bool is_runtime_itself(const char* file) {
  for (const char* part :
       {"/libmpi.so", "/libmpich.so", "/libmpi_cray.", "/libopen-", "/mca_", "/libmca_", "/libwaitline", "/libgomp"}) {
    if (std::strstr(file, part) != nullptr) return true;
  }
  return false;
}

/// One executable or library, as it is loaded.
class Object {
 public:
  explicit Object(const dl_phdr_info& object)
      : base_(object.dlpi_addr), segments_(object.dlpi_phdr, object.dlpi_phnum) {
    for (const auto& segment : segments_) {
      for (const auto* entry = at<ElfW(Dyn)>(base_ + segment.p_vaddr);
           segment.p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL) dynamic_[entry->d_tag] = entry->d_un.d_val;
      }
    }
  }

  /// Calls `visit(name, is_weak, slot)` for each place that holds an imported function's address.
  template <class Visit>
  void for_each_import(Visit visit) const {
    for (const auto& [table, size] : {std::array{DT_JMPREL, DT_PLTRELSZ}, std::array{DT_RELA, DT_RELASZ}}) {
      for (const auto& relocation :
           std::span(at<const ElfW(Rela)>(address(table)), dynamic_[size] / sizeof(ElfW(Rela)))) {
        if (!holds_address(ELF64_R_TYPE(relocation.r_info)) || relocation.r_addend != 0) continue;
        const ElfW(Sym) & symbol = at<const ElfW(Sym)>(address(DT_SYMTAB))[ELF64_R_SYM(relocation.r_info)];
        visit(at<const char>(address(DT_STRTAB) + symbol.st_name), ELF64_ST_BIND(symbol.st_info) == STB_WEAK,
              base_ + relocation.r_offset);
      }
    }
  }

  void store(std::uintptr_t place, void* value) const {
    const int rights = rights_at(place);
    const bool sealed = (rights & PROT_WRITE) == 0;
    if (sealed && mprotect(at<void>(page_of(place)), 1, rights | PROT_WRITE) != 0) return;
    __atomic_store_n(at<void*>(place), value, __ATOMIC_RELEASE);
    if (sealed) mprotect(at<void>(page_of(place)), 1, rights);
  }

  [[nodiscard]] bool contains(const void* address) const {
    return std::ranges::any_of(segments_, [&](const ElfW(Phdr) & segment) {
      return covers(segment, reinterpret_cast<std::uintptr_t>(address));
    });
  }

  /// Only for the probe itself, which is linked with this table of hashes.
  [[nodiscard]] std::span<const ElfW(Sym)> symbols() const {
    return {at<const ElfW(Sym)>(address(DT_SYMTAB)), at<const ElfW(Word)>(address(DT_HASH))[1]};
  }
  [[nodiscard]] const char* name_of(const ElfW(Sym) & symbol) const {
    return at<const char>(address(DT_STRTAB) + symbol.st_name);
  }

 private:
  static bool holds_address(std::uint64_t type) {
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT ||
           type == R_AARCH64_GLOB_DAT;
  }
  static std::uintptr_t page_of(std::uintptr_t place) {
    return place & ~static_cast<std::uintptr_t>(getpagesize() - 1);
  }

  [[nodiscard]] bool covers(const ElfW(Phdr) & segment, std::uintptr_t place) const {
    return segment.p_type == PT_LOAD && place - (base_ + segment.p_vaddr) < segment.p_memsz;
  }

  [[nodiscard]] int rights_at(std::uintptr_t place) const {
    int rights = PROT_READ;
    for (const auto& segment : segments_) {
      const std::uintptr_t begin = base_ + segment.p_vaddr;
      if (segment.p_type == PT_GNU_RELRO && place >= page_of(begin) && place < page_of(begin + segment.p_memsz))
        return PROT_READ;
      if (covers(segment, place))
        rights |= ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    }
    return rights;
  }

  /// The loader has made most of these addresses absolute, but not those of a read-only table.
  [[nodiscard]] std::uintptr_t address(int tag) const {
    return dynamic_[tag] < base_ ? base_ + dynamic_[tag] : dynamic_[tag];
  }

  std::uintptr_t base_;
  std::span<const ElfW(Phdr)> segments_;
  std::array<std::uintptr_t, DT_JMPREL + 1> dynamic_{};
};

template <class Visit>
void for_each_object(Visit visit) {
  const auto pass_on = [](dl_phdr_info* object, std::size_t, void* data) {
    (*static_cast<Visit*>(data))(object->dlpi_name, Object(*object));
    return 0;
  };
  dl_iterate_phdr(pass_on, &visit);
}

}  // namespace

void redirect_imports(void* (*replacement)(const char* name)) {
  for_each_object([&](const char* file, const Object& object) {
    if (is_runtime_itself(file)) return;
    object.for_each_import([&](const char* name, bool, std::uintptr_t slot) {
      if (void* target = replacement(name)) object.store(slot, target);
    });
  });
}

Loaded Loaded::now() {
  Loaded loaded;
  const auto take = [](dl_phdr_info* object, std::size_t, void* data) {
    *static_cast<Loaded*>(data) = {object->dlpi_adds, object->dlpi_subs};
    return 1;
  };
  dl_iterate_phdr(take, &loaded);
  return loaded;
}

std::size_t count_objects_named(const char* part) {
  std::size_t count = 0;
  for_each_object([&](const char* file, const Object&) { count += std::strstr(file, part) != nullptr ? 1 : 0; });
  return count;
}

void redirect_new_imports(void* (*replacement)(const char* name), Loaded& done) {
  Loaded wanted = Loaded::now();
  // This waits for another thread's dlopen, whose objects are listed before they are relocated.
  dlopen(nullptr, RTLD_LAZY);
  for_each_object([&](const char* file, const Object& object) {
    if (wanted.objects == 0 && Loaded::now().additions != wanted.additions) return;
    const bool is_done = wanted.objects++ < done.objects && wanted.removals == done.removals;
    if (is_done || is_runtime_itself(file)) return;
    object.for_each_import([&](const char* name, bool, std::uintptr_t slot) {
      if (void* target = replacement(name)) object.store(slot, target);
    });
  });
  if (wanted.objects > 0) done = wanted;
}

void withdraw_exports(bool (*is_withdrawn)(const char* name)) {
  for_each_object([&](const char*, const Object& object) {
    object.for_each_import([&](const char* name, bool is_weak, std::uintptr_t slot) {
      if (is_weak && is_withdrawn(name)) object.store(slot, nullptr);
    });
    if (!object.contains(reinterpret_cast<const void*>(&is_runtime_itself))) return;
    // The loader passes over a symbol without a value.
    for (const ElfW(Sym) & symbol : object.symbols()) {
      if (symbol.st_value != 0 && is_withdrawn(object.name_of(symbol)))
        object.store(reinterpret_cast<std::uintptr_t>(&symbol.st_value), nullptr);
    }
  });
}

}  // namespace waitline::probe
