#include "collectors/probe/python_caller.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstring>

namespace waitline::probe {
namespace {

/// Offsets in CPython's structures, on 64-bit machines.
struct Layout {
  unsigned long minor_version;
  int thread_frames;
  int innermost_frame;  // -1 where the thread points at it directly
  int frame_code;
  int frame_instruction;
  int code_file;
  int code_name;
  int code_instructions;
  int text_letters;
};

constexpr std::array kLayouts{Layout{11, 56, 8, 32, 56, 112, 128, 184, 48}, Layout{12, 56, 0, 0, 56, 112, 128, 192, 40},
                              Layout{13, 72, -1, 0, 56, 112, 128, 200, 40}};
constexpr int kTextState = 32;
constexpr unsigned char kCompactAscii = 0x60;

struct Python {
  const Layout* layout;
  const void* (*own_thread)();
  int (*line_at)(const void* code, int offset);
};

const Python& python() {
  static constinit Python found{};
  static constinit std::atomic<bool> looked = false;
  if (looked.load(std::memory_order_acquire)) return found;
  const auto* version = static_cast<const unsigned long*>(dlsym(RTLD_DEFAULT, "Py_Version"));
  // Only a build without the GIL has this function, and it lays its objects out differently.
  const bool is_usual = version != nullptr && dlsym(RTLD_DEFAULT, "_Py_MergeZeroLocalRefcount") == nullptr;
  found.own_thread = reinterpret_cast<decltype(found.own_thread)>(dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState"));
  found.line_at = reinterpret_cast<decltype(found.line_at)>(dlsym(RTLD_DEFAULT, "PyCode_Addr2Line"));
  dlerror();
  for (const Layout& layout : kLayouts) {
    if (is_usual && found.own_thread != nullptr && found.line_at != nullptr &&
        *version >> 16U == (0x300 | layout.minor_version))
      found.layout = &layout;
  }
  looked.store(true, std::memory_order_release);
  return found;
}

const char* pointer_in(const void* object, int offset) {
  const char* pointer = nullptr;
  if (object != nullptr) std::memcpy(&pointer, static_cast<const char*>(object) + offset, sizeof pointer);
  return pointer;
}

const char* letters_of(const char* text) {
  return (static_cast<unsigned char>(text[kTextState]) & kCompactAscii) == kCompactAscii
             ? text + python().layout->text_letters
             : "?";
}

}  // namespace

PythonCaller PythonCaller::find() {
  const Layout* layout = python().layout;
  if (layout == nullptr) return {};
  const char* frame = pointer_in(python().own_thread(), layout->thread_frames);
  if (layout->innermost_frame >= 0) frame = pointer_in(frame, layout->innermost_frame);
  return {pointer_in(frame, layout->frame_code), pointer_in(frame, layout->frame_instruction)};
}

const char* PythonCaller::function() const { return letters_of(pointer_in(code, python().layout->code_name)); }
const char* PythonCaller::file() const { return letters_of(pointer_in(code, python().layout->code_file)); }

std::uint32_t PythonCaller::line() const {
  const auto offset =
      static_cast<const char*>(instruction) - static_cast<const char*>(code) - python().layout->code_instructions;
  const int number = python().line_at(code, static_cast<int>(offset));
  return number > 0 ? static_cast<std::uint32_t>(number) : 0;
}

}  // namespace waitline::probe
