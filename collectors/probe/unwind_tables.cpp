// GCC's unwinder, which is linked into the probe, finds its tables through a function that came with glibc 2.35. A
// preload that needs it stops every program with an older C library, as in a container. So the probe has its own.
#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>

#ifdef DLFO_EH_SEGMENT_TYPE
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" int _dl_find_object(void* code, dl_find_object* result) noexcept {
  struct Search {
    std::uintptr_t code;
    std::uintptr_t tables;
  } search{reinterpret_cast<std::uintptr_t>(code), 0};
  const auto visit = [](dl_phdr_info* object, std::size_t, void* data) {
    auto& state = *static_cast<Search*>(data);
    const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
    const auto holds_code = [&](const auto& one) {
      return one.p_type == PT_LOAD && state.code - (object->dlpi_addr + one.p_vaddr) < one.p_memsz;
    };
    if (std::ranges::none_of(segments, holds_code)) return 0;
    for (const auto& segment : segments) {
      if (segment.p_type == DLFO_EH_SEGMENT_TYPE) state.tables = object->dlpi_addr + segment.p_vaddr;
    }
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  *result = {};
  result->dlfo_eh_frame = reinterpret_cast<void*>(search.tables);  // NOLINT(performance-no-int-to-ptr)
  return search.tables != 0 ? 0 : -1;
}
#endif
