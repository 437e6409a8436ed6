#include "collectors/loader/loaded_object.hpp"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace waitline::probe {
namespace {

constexpr ElfW(Half) kHiddenVersion = 0x8000;
/// The indices below this one mean that a symbol has no version.
constexpr ElfW(Half) kOldestVersion = 2;

// NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers
template <class Value>
const Value* at(const void* base, std::size_t offset) {
  return reinterpret_cast<const Value*>(reinterpret_cast<std::uintptr_t>(base) + offset);
}

const char* without_folder(const char* path) {
  const char* name = path;
  for (; *path != '\0'; ++path) name = *path == '/' ? path + 1 : name;
  return name;
}

/// The kernel adds 0 to the word, or says that it cannot.
bool is_writable(const void* place) {
  std::uint32_t unused = 0;
  return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, place, FUTEX_OP(FUTEX_OP_ADD, 0, 0, 0)) >= 0 ||
         errno != EFAULT;
}

/// Runs `write`, which changes bytes in this range of one segment, and gives the pages their rights back.
template <class Write>
void unseal(const void* begin, const void* end, Write write) {
  const auto page_bytes = static_cast<std::uintptr_t>(getpagesize());
  const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(begin) & ~(page_bytes - 1);
  const std::size_t bytes = reinterpret_cast<std::uintptr_t>(end) - first;
  const bool is_sealed = !is_writable(begin);
  if (is_sealed && mprotect(reinterpret_cast<void*>(first), bytes, PROT_READ | PROT_WRITE) != 0) return;
  write();
  if (is_sealed) mprotect(reinterpret_cast<void*>(first), bytes, PROT_READ);
}

}  // namespace

void Import::redirect(void* function) const {
  unseal(slot, slot + 1, [&] { __atomic_store_n(slot, function, __ATOMIC_RELEASE); });
}

LoadedObject::LoadedObject(const link_map& map) : map_(map) {
  const ElfW(Rela)* calls = nullptr;
  const ElfW(Rela)* data = nullptr;
  std::size_t call_bytes = 0;
  std::size_t data_bytes = 0;
  std::size_t relative = 0;
  std::size_t own_name = 0;
  bool has_text_relocations = false;
  for (const ElfW(Dyn)* entry = map.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    const std::uintptr_t value = entry->d_un.d_val;
    // The loader has made most of these addresses absolute, but not all.
    const auto point = [&]<class Table>(const Table*& table) {
      table = reinterpret_cast<const Table*>(value < map.l_addr ? map.l_addr + value : value);
    };
    if (entry->d_tag == DT_SYMTAB) point(symbols_);
    if (entry->d_tag == DT_STRTAB) point(names_);
    if (entry->d_tag == DT_GNU_HASH) point(gnu_hashes_);
    if (entry->d_tag == DT_HASH) point(old_hashes_);
    if (entry->d_tag == DT_VERSYM) point(versions_);
    if (entry->d_tag == DT_VERDEF) point(defined_versions_);
    if (entry->d_tag == DT_VERNEED) point(needed_versions_);
    if (entry->d_tag == DT_JMPREL) point(calls);
    if (entry->d_tag == DT_RELA) point(data);
    if (entry->d_tag == DT_PLTRELSZ) call_bytes = value;
    if (entry->d_tag == DT_RELASZ) data_bytes = value;
    if (entry->d_tag == DT_RELACOUNT) relative = value;
    if (entry->d_tag == DT_SONAME) own_name = value;
    if (entry->d_tag == DT_TEXTREL) has_text_relocations = true;
  }
  if (own_name != 0) own_name_ = names_ + own_name;
  calls_ = {calls, call_bytes / sizeof(ElfW(Rela))};
  // The relative ones come first, and name no symbol. A place among the code could not get its rights back.
  if (!has_text_relocations) data_ = std::span(data, data_bytes / sizeof(ElfW(Rela))).subspan(relative);
}

const char* LoadedObject::version_name(std::uint32_t symbol) const {
  const ElfW(Half) wanted = versions_ == nullptr ? 0 : versions_[symbol] & ~kHiddenVersion;
  if (wanted < kOldestVersion) return nullptr;
  for (const auto* version = defined_versions_; version != nullptr;
       version = version->vd_next == 0 ? nullptr : at<ElfW(Verdef)>(version, version->vd_next)) {
    if (version->vd_ndx == wanted) return names_ + at<ElfW(Verdaux)>(version, version->vd_aux)->vda_name;
  }
  for (const auto* library = needed_versions_; library != nullptr;
       library = library->vn_next == 0 ? nullptr : at<ElfW(Verneed)>(library, library->vn_next)) {
    const auto* version = at<ElfW(Vernaux)>(library, library->vn_aux);
    for (int left = library->vn_cnt; left > 0; --left, version = at<ElfW(Vernaux)>(version, version->vna_next)) {
      if ((version->vna_other & ~kHiddenVersion) == wanted) return names_ + version->vna_name;
    }
  }
  return nullptr;
}

const char* LoadedObject::version_of(const Import& import) const { return version_name(import.symbol); }

std::uint32_t LoadedObject::search(SymbolName name, const char* version) const {
  std::uint32_t default_version = 0;
  // These are the loader's rules. An import without a version takes the oldest one, and else the default.
  const auto fits = [&](std::uint32_t index) {
    const ElfW(Sym) & symbol = symbols_[index];
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_value == 0 || !is_same_text(names_ + symbol.st_name, name.text))
      return false;
    const char* own = version_name(index);
    if (own == nullptr) return true;
    if (version != nullptr) return is_same_text(own, version);
    if ((versions_[index] & kHiddenVersion) == 0) default_version = index;
    return (versions_[index] & ~kHiddenVersion) == kOldestVersion;
  };
  if (gnu_hashes_ != nullptr) {
    const std::uint32_t bucket_count = gnu_hashes_[0];
    const std::uint32_t first_symbol = gnu_hashes_[1];
    const auto* buckets = at<std::uint32_t>(gnu_hashes_ + 4, gnu_hashes_[2] * sizeof(ElfW(Addr)));
    for (std::uint32_t index = bucket_count == 0 ? 0 : buckets[name.hash % bucket_count]; index != 0; ++index) {
      // The lowest bit of a symbol's hash marks the end of its chain.
      const std::uint32_t hash = buckets[bucket_count + index - first_symbol];
      if ((hash | 1U) == (name.hash | 1U) && fits(index)) return index;
      if ((hash & 1U) != 0) break;
    }
  } else if (old_hashes_ != nullptr) {
    for (std::uint32_t index = 1; index < old_hashes_[1]; ++index) {
      if (fits(index)) return index;
    }
  }
  return default_version;
}

Definition LoadedObject::find(SymbolName name, const char* version) const {
  const std::uint32_t index = search(name, version);
  if (index == 0) return {};
  void* address = reinterpret_cast<void*>(map_.l_addr + symbols_[index].st_value);
  if (ELF64_ST_TYPE(symbols_[index].st_info) == STT_GNU_IFUNC) address = reinterpret_cast<void* (*)()>(address)();
  return {address, version_name(index) != nullptr};
}

bool LoadedObject::is_lazy(const Import& import) const {
  // Then it points back into the object's own stubs, which lie before its tables.
  const auto target = reinterpret_cast<std::uintptr_t>(import.target());
  return target > map_.l_addr && target < reinterpret_cast<std::uintptr_t>(import.slot) &&
         import.target() != find(import.name, version_of(import)).address;
}
// NOLINTEND(performance-no-int-to-ptr)

bool LoadedObject::answers_to(const char* needed) const {
  return is_same_text(own_name_, needed) || is_same_text(without_folder(map_.l_name), without_folder(needed));
}

bool LoadedObject::needs(const LoadedObject& library) const {
  bool is_needed = false;
  for_each_needed([&](const char* name) { is_needed = is_needed || library.answers_to(name); });
  return is_needed;
}

bool LoadedObject::is_sealed() const { return !is_writable(map_.l_ld); }

void LoadedObject::withdraw(std::span<const SymbolName> names) const {
  std::uint32_t last = 0;
  for (const SymbolName name : names) last = std::max(last, search(name, nullptr));
  if (last == 0) return;
  unseal(symbols_, symbols_ + last + 1, [&] {
    // The loader passes over a symbol without a value. The first symbol, for a name that is not found, has none.
    for (const SymbolName name : names) const_cast<ElfW(Sym) &>(symbols_[search(name, nullptr)]).st_value = 0;
  });
}

}  // namespace waitline::probe
