// Reads the dynamic tables of one executable or library, in place. Unlike dlsym, this takes no lock, runs no
// constructor, keeps no library loaded, and leaves dlerror() alone.
//
// A sanitizer asks for dlsym before the C library works, so looking a name up calls no function of that library.
#pragma once

#include <link.h>

#include <cstdint>
#include <span>

namespace waitline::probe {

constexpr bool is_same_text(const char* one, const char* other) {
  while (*one != '\0' && *one == *other) ++one, ++other;
  return *one == *other;
}

/// A symbol's name, with the hash by which the loader finds it.
struct SymbolName {
  constexpr SymbolName() = default;
  constexpr SymbolName(const char* name) : text(name), hash(5381) {  // NOLINT(google-explicit-constructor)
    for (; *name != '\0'; ++name) hash = hash * 33 + static_cast<unsigned char>(*name);
  }

  // A table of zeros costs a process no page until it is used.
  const char* text = nullptr;
  std::uint32_t hash = 0;
};

struct Definition {
  void* address = nullptr;
  bool is_versioned = false;  // then another caller may reach another function of this name

  explicit operator bool() const { return address != nullptr; }
};

/// A place in which the loader puts the address of a function that the object calls.
struct Import {
  const char* name;
  std::uint32_t symbol;
  bool is_weak;
  void** slot;

  [[nodiscard]] void* target() const { return __atomic_load_n(slot, __ATOMIC_RELAXED); }
  void redirect(void* function) const;
};

/// An object's code and constants lie between its base and its dynamic section.
inline bool may_hold(const link_map& map, const void* address) {
  return map.l_addr <= reinterpret_cast<std::uintptr_t>(address) && address < map.l_ld;
}

class LoadedObject {
 public:
  explicit LoadedObject(const link_map& map);

  /// What an import of this name and version would get from this object.
  [[nodiscard]] Definition find(SymbolName name, const char* version = nullptr) const;
  /// Null if the import asks for none.
  [[nodiscard]] const char* version_of(const Import& import) const;
  /// Whether the loader will only bind it at its first call.
  [[nodiscard]] bool is_lazy(const Import& import) const;

  template <class Visit>
  void for_each_import(Visit visit) const {
    for (const std::span<const ElfW(Rela)> table : {calls_, data_}) {
      for (const ElfW(Rela) & relocation : table) {
        if (!holds_address(ELF64_R_TYPE(relocation.r_info)) || relocation.r_addend != 0) continue;
        const auto index = static_cast<std::uint32_t>(ELF64_R_SYM(relocation.r_info));
        const std::uintptr_t slot = map_.l_addr + relocation.r_offset;
        if (slot % alignof(void*) != 0) continue;
        visit(Import{names_ + symbols_[index].st_name, index, ELF64_ST_BIND(symbols_[index].st_info) == STB_WEAK,
                     reinterpret_cast<void**>(slot)});  // NOLINT(performance-no-int-to-ptr)
      }
    }
  }

  /// Calls `visit(name)` for each library that it needs.
  template <class Visit>
  void for_each_needed(Visit visit) const {
    for (const ElfW(Dyn)* entry = map_.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_NEEDED) visit(names_ + entry->d_un.d_val);
    }
  }
  /// Whether it is the library that another one needs by this name.
  [[nodiscard]] bool answers_to(const char* needed) const;

  [[nodiscard]] bool needs(const LoadedObject& library) const;
  /// The loader makes an object's tables read-only when it has finished with them. Until then, they are its own.
  [[nodiscard]] bool is_sealed() const;

  /// Makes the loader pass over these definitions from now on. Only the probe's own are ever withdrawn.
  void withdraw(std::span<const SymbolName> names) const;

 private:
  static constexpr bool holds_address(std::uint64_t type) {
#if defined(__x86_64__)
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
#else
    return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
#endif
  }

  /// The index of the symbol, or 0.
  [[nodiscard]] std::uint32_t search(SymbolName name, const char* version) const;
  [[nodiscard]] const char* version_name(std::uint32_t symbol) const;

  const link_map& map_;
  const ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  const char* own_name_ = "";
  const std::uint32_t* gnu_hashes_ = nullptr;
  const ElfW(Word) * old_hashes_ = nullptr;
  const ElfW(Half) * versions_ = nullptr;
  const ElfW(Verdef) * defined_versions_ = nullptr;
  const ElfW(Verneed) * needed_versions_ = nullptr;
  std::span<const ElfW(Rela)> calls_;
  std::span<const ElfW(Rela)> data_;
};

}  // namespace waitline::probe
