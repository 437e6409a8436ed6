#include "collectors/mpi/front/imports.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <span>

namespace waitline::probe {
namespace {

using Replacement = void* (*)(const char*);

template <class Value>
Value* at(std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
  return reinterpret_cast<Value*>(address);
}

bool is_mpi_itself(const char* file) {
  for (const char* part :
       {"/libmpi.so", "/libmpich.so", "/libmpi_cray.", "/libopen-", "/mca_", "/libmca_", "/libwaitline"}) {
    if (std::strstr(file, part) != nullptr) return true;
  }
  return false;
}

int redirect_object(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  if (is_mpi_itself(object->dlpi_name)) return 0;
  const std::uintptr_t base = object->dlpi_addr;
  const std::uintptr_t page_mask = ~static_cast<std::uintptr_t>(getpagesize() - 1);
  std::array<std::uintptr_t, DT_JMPREL + 1> dynamic{};
  std::uintptr_t sealed_begin = 0;
  std::uintptr_t sealed_end = 0;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type == PT_GNU_RELRO) {
      sealed_begin = (base + segment.p_vaddr) & page_mask;
      sealed_end = (base + segment.p_vaddr + segment.p_memsz) & page_mask;
    }
    for (const auto* entry = at<ElfW(Dyn)>(base + segment.p_vaddr);
         segment.p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag > 0 && entry->d_tag <= DT_JMPREL) dynamic[entry->d_tag] = entry->d_un.d_val;
    }
  }
  // The loader has made most of these addresses absolute, but not those of a read-only table.
  const auto address = [&](int tag) { return dynamic[tag] < base ? base + dynamic[tag] : dynamic[tag]; };
  for (const auto& [table, size] : {std::array{DT_JMPREL, DT_PLTRELSZ}, std::array{DT_RELA, DT_RELASZ}}) {
    for (const auto& relocation : std::span(at<const ElfW(Rela)>(address(table)), dynamic[size] / sizeof(ElfW(Rela)))) {
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
      const ElfW(Sym) & symbol = at<const ElfW(Sym)>(address(DT_SYMTAB))[ELF64_R_SYM(relocation.r_info)];
      void* target = (*static_cast<Replacement*>(data))(at<const char>(address(DT_STRTAB) + symbol.st_name));
      if (target == nullptr) continue;
      const std::uintptr_t slot = base + relocation.r_offset;
      const bool sealed = slot >= sealed_begin && slot < sealed_end;
      if (sealed && mprotect(at<void>(slot & page_mask), 1, PROT_READ | PROT_WRITE) != 0) continue;
      __atomic_store_n(at<void*>(slot), target, __ATOMIC_RELEASE);
      if (sealed) mprotect(at<void>(slot & page_mask), 1, PROT_READ);
    }
  }
  return 0;
}

}  // namespace

void redirect_imports(Replacement replacement) { dl_iterate_phdr(redirect_object, static_cast<void*>(&replacement)); }

}  // namespace waitline::probe
