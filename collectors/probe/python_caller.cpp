#include "collectors/probe/python_caller.hpp"

#include <link.h>
#include <unwind.h>

#include <atomic>
#include <cstdio>
#include <tuple>

#include "collectors/loader/object_list.hpp"
#include "core/hash.hpp"

namespace waitline::probe {
namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): the reader and the loader give addresses as integers
struct OwnMemory {
  static bool read(python::Address address, void* target, std::size_t bytes) {
    std::memcpy(target, reinterpret_cast<const void*>(address), bytes);
    return true;
  }
};

struct Python {
  python::Layout layout;
  python::Address (*own_thread)() = nullptr;  // null without a Python that is known
};

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables)
constinit Python own_python{};

/// After an unload, the interpreter may be another one.
void find_python(std::uint32_t unloads) {
  static constinit std::atomic<std::int64_t> found_after = -1;
  if (found_after.load(std::memory_order_acquire) == unloads) return;
  AllObjects::with_lock([](const AllObjects& objects) {
    const auto find = [&](const char* name) { return reinterpret_cast<python::Address>(objects.find(name)); };
    const python::Address own_thread = find("PyGILState_GetThisThreadState");
    const OwnMemory memory;
    const std::optional<python::Release> release = own_thread != 0 ? python::release_of(memory, find) : std::nullopt;
    own_python = release && release->layout
                     ? Python{*release->layout, reinterpret_cast<python::Address (*)()>(own_thread)}
                     : Python{};
  });
  found_after.store(unloads, std::memory_order_release);
}

python::FrameReader<const OwnMemory> reader() {
  static constexpr OwnMemory kMemory;
  return {kMemory, own_python.layout};
}

struct MethodSearch {
  std::uintptr_t function;
  const char* found = nullptr;
};

/// A library may have no symbols, but its tables of methods have each one's name before its function.
int find_method(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  constexpr std::array kCompound{"comm.allreduce", "comm.reduce", "comm.scan", "comm.exscan"};
  constexpr std::size_t kLongestName = 16;
  auto& search = *static_cast<MethodSearch*>(data);
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const auto has = [&](std::uintptr_t address) {
    return std::ranges::any_of(segments, [&](const auto& one) {
      const std::uintptr_t offset = address - object->dlpi_addr - one.p_vaddr;
      return one.p_type == PT_LOAD && offset < one.p_memsz && one.p_memsz - offset > kLongestName;
    });
  };
  if (!has(search.function)) return 0;
  if (std::strstr(object->dlpi_name, "/mpi4py/") == nullptr) return 1;
  for (const auto& segment : segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
    const std::span words(reinterpret_cast<const std::uintptr_t*>((object->dlpi_addr + segment.p_vaddr) & ~7UL),
                          segment.p_filesz / sizeof(std::uintptr_t));
    for (std::size_t index = 1; index < words.size(); ++index) {
      if (words[index] != search.function || !has(words[index - 1])) continue;
      for (const char* name : kCompound) {
        if (std::strcmp(reinterpret_cast<const char*>(words[index - 1]), std::strchr(name, '.') + 1) == 0)
          search.found = name;
      }
    }
  }
  return 1;
}

}  // namespace

std::uintptr_t code_of_python(std::uint32_t unloads) {
  find_python(unloads);
  return reinterpret_cast<std::uintptr_t>(own_python.own_thread);
}

PythonCallers::PythonCallers(std::uint32_t unloads) {
  find_python(unloads);
  const python::Address thread = own_python.own_thread != nullptr ? own_python.own_thread() : 0;
  if (thread == 0) return;
  std::ignore = reader().walk(thread, 2 * frames_.size(), [&](const python::Frame& frame) {
    const python::CodeHead head = reader().code_at(frame.code);
    hash_ = combine(combine(hash_, head.name ^ head.lines << 16U), head.file + frame.instruction + (frame.code << 16U));
    frames_[depth_++] = {frame.code, frame.instruction};
    return depth_ < frames_.size();
  });
}

std::uint32_t PythonCallers::line(std::uint32_t level) const {
  const python::CodeHead head = reader().code_at(frames_[level].code);
  const std::string_view table(reinterpret_cast<const char*>(head.lines + own_python.layout.bytes_contents()),
                               reader().word_at(head.lines + own_python.layout.object_length()));
  return python::line_of(own_python.layout, table, head.first_line, frames_[level].instruction);
}

void PythonCallers::name(std::uint32_t level, const char* method, std::span<char> text) const {
  const python::CodeHead head = reader().code_at(frames_[level].code);
  std::array<char, 256> name_room;
  std::array<char, 512> file_room;
  const std::string_view function = method != nullptr ? method : reader().text_at(head.name, name_room);
  const std::string_view file = reader().text_at(head.file, file_room);
  std::snprintf(text.data(), text.size(), "%c%.*s%c%.*s", ring::kPythonMark, static_cast<int>(function.size()),
                function.data(), ring::kPythonMark, static_cast<int>(file.size()), file.data());
}

const char* compound_method_at(std::uintptr_t return_address) {
  MethodSearch search{
      reinterpret_cast<std::uintptr_t>(_Unwind_FindEnclosingFunction(reinterpret_cast<void*>(return_address)))};
  dl_iterate_phdr(find_method, &search);
  return search.found;
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace waitline::probe
