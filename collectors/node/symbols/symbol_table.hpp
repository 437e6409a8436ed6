// A binary's symbols, sorted by address. libdw's own search reads all of them each time.
#pragma once

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

namespace waitline {

class SymbolTable {
 public:
  /// The names stay the module's.
  explicit SymbolTable(Dwfl_Module* module) {
    for (int index = 1, count = dwfl_module_getsymtab(module); index < count; ++index) {
      GElf_Sym symbol{};
      GElf_Addr start = 0;
      const char* name = dwfl_module_getsym_info(module, index, &symbol, &start, nullptr, nullptr, nullptr);
      const unsigned binding = GELF_ST_BIND(symbol.st_info);
      if (name == nullptr || *name == 0 || symbol.st_size == 0 || symbol.st_shndx == SHN_UNDEF ||
          GELF_ST_TYPE(symbol.st_info) == STT_TLS)
        continue;
      entries_.push_back(
          {start, start + symbol.st_size, name, binding == STB_GLOBAL ? 2 : int{binding == STB_WEAK}, index});
    }
    // Of a function's names, the last is taken: the most public one, and of those the first in the file.
    std::ranges::sort(entries_, {},
                      [](const Entry& entry) { return std::tuple(entry.start, entry.publicity, -entry.index); });
    std::uint64_t furthest = 0;
    for (Entry& entry : entries_) entry.furthest_end = furthest = std::max(furthest, entry.end);
  }

  /// Null if no symbol covers the address.
  [[nodiscard]] const char* name_at(std::uint64_t address) const {
    auto entry = std::ranges::upper_bound(entries_, address, {}, &Entry::start);
    while (entry != entries_.begin() && (--entry)->furthest_end > address) {
      if (entry->end > address) return entry->name;
    }
    return nullptr;
  }

 private:
  struct Entry {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    const char* name = nullptr;
    int publicity = 0;
    int index = 0;
    std::uint64_t furthest_end = 0;  // of this one and all before it, since symbols may nest
  };

  std::vector<Entry> entries_;
};

}  // namespace waitline
