/* A plug-in that prints where each import of each loaded object leads: its file, its name, and the target's file and
   offset. */
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>

// NOLINTBEGIN(performance-no-int-to-ptr): the loader gives addresses as integers
static void print_table(const struct link_map* map, const ElfW(Addr) * tags, int table, int size) {
  const ElfW(Rela)* rows = (const void*)tags[table];
  for (size_t row = 0; row < tags[size] / sizeof *rows; row++) {
    const ElfW(Sym)* symbol = (const ElfW(Sym)*)tags[DT_SYMTAB] + ELF64_R_SYM(rows[row].r_info);
    const int kind = ELF64_ST_TYPE(symbol->st_info);
    if (symbol->st_name == 0 || (kind != STT_FUNC && kind != STT_NOTYPE)) continue;
    const char* target = *(char**)(map->l_addr + rows[row].r_offset);
    Dl_info holder = {.dli_fname = "nowhere", .dli_fbase = (void*)target};
    dladdr(target, &holder);
    printf("import [%s] %s %s %td\n", map->l_name, (const char*)tags[DT_STRTAB] + symbol->st_name, holder.dli_fname,
           target - (char*)holder.dli_fbase);
  }
}
// NOLINTEND(performance-no-int-to-ptr)

int print_imports(void) {
  for (const struct link_map* map = _r_debug.r_map; map != NULL; map = map->l_next) {
    ElfW(Addr) tags[DT_NUM] = {0};
    for (const ElfW(Dyn)* entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
      if (entry->d_tag < DT_NUM) tags[entry->d_tag] = entry->d_un.d_val;
    }
    print_table(map, tags, DT_JMPREL, DT_PLTRELSZ);
    print_table(map, tags, DT_RELA, DT_RELASZ);
  }
  return 0;
}
