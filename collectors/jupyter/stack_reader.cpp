#include "collectors/jupyter/stack_reader.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "collectors/jupyter/frame_layout.h"
#include "core/kernel.hpp"

namespace waitline::jupyter {
namespace {

constexpr std::size_t kMaxCodes = 8192;
constexpr Py_ssize_t kMaxLetters = 400;
constexpr Py_ssize_t kMaxTableBytes = 1 << 20;
constexpr std::string_view kTopLevel = "<module>";

bool copy(const void* from, void* to, std::size_t bytes) {
  const iovec target{to, bytes};
  const iovec source{const_cast<void*>(from), bytes};
  return process_vm_readv(getpid(), &target, 1, &source, 1, 0) == static_cast<ssize_t>(bytes);
}

template <class Value>
bool copy(const Value* from, Value& to) {
  return copy(from, &to, sizeof to);  // NOLINT(bugprone-sizeof-expression): it may be a pointer that is copied
}

const char* past(const void* address, std::size_t bytes) { return static_cast<const char*>(address) + bytes; }

void append_utf8(std::string& text, std::uint32_t letter) {
  const std::uint32_t more = letter < 0x80 ? 0 : letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
  text += static_cast<char>(more == 0 ? std::max(letter, 1U) : (0xff80U >> more) | (letter >> 6 * more));
  for (std::uint32_t left = more; left-- > 0;) text += static_cast<char>(0x80U | (letter >> 6 * left & 0x3fU));
}

bool read_text(const void* address, std::string& text) {
  PyASCIIObject head;
  if (!copy(address, &head, sizeof head) || head.ob_base.ob_type != &PyUnicode_Type || head.state.compact == 0)
    return false;
  const std::size_t width = head.state.kind;
  const auto length = static_cast<std::size_t>(std::clamp<Py_ssize_t>(head.length, 0, kMaxLetters));
  std::string letters(length * width, '\0');
  if (width == 0 || width > 4 ||
      !copy(past(address, head.state.ascii != 0 ? sizeof head : sizeof(PyCompactUnicodeObject)), letters.data(),
            letters.size())) {
    return false;
  }
  text.clear();
  for (std::size_t index = 0; index < length; ++index) {
    std::uint32_t letter = 0;
    std::memcpy(&letter, &letters[index * width], width);
    append_utf8(text, letter);
  }
  return true;
}

bool read_bytes(const void* address, std::string& bytes) {
  PyVarObject head;
  if (!copy(address, &head, sizeof head) || head.ob_base.ob_type != &PyBytes_Type) return false;
  bytes.resize(static_cast<std::size_t>(std::clamp<Py_ssize_t>(head.ob_size, 0, kMaxTableBytes)));
  return copy(past(address, offsetof(PyBytesObject, ob_sval)), bytes.data(), bytes.size());
}

/// Each entry of the table begins with a byte that has its top bit set, its form, and how many instructions it covers.
std::int64_t line_of(std::string_view table, std::int64_t line, std::ptrdiff_t instruction) {
  for (std::size_t at = 0; at < table.size() && instruction >= 0; ++at) {
    const auto first = static_cast<unsigned char>(table[at]);
    if (first < 0x80) continue;
    const unsigned form = first >> 3U & 15U;
    if (form == 13 || form == 14) {
      std::int64_t change = 0;
      for (unsigned shift = 0, more = 1; more != 0 && shift < 36 && at + 1 < table.size(); shift += 6) {
        const auto part = static_cast<unsigned char>(table[++at]);
        change |= std::int64_t{part & 63U} << shift;
        more = part & 64U;
      }
      line += change % 2 == 0 ? change / 2 : -(change / 2);
    } else if (form >= 10 && form <= 12) {
      line += form - 10;
    }
    instruction -= (first & 7U) + 1;
  }
  return line;
}

const void* innermost_frame([[maybe_unused]] const PyThreadState* thread) {
#if PY_VERSION_HEX >= 0x030d0000
  _PyInterpreterFrame* frame = nullptr;
  return copy(&thread->current_frame, frame) ? frame : nullptr;
#else
  _PyCFrame* level = nullptr;
  _PyInterpreterFrame* frame = nullptr;
  return copy(&thread->cframe, level) && copy(&level->current_frame, frame) ? frame : nullptr;
#endif
}

}  // namespace

const char* StackReader::problem() {
  if (waitline_frame_layout.bytes == 0) return "the sampler does not know Python " PY_VERSION;
  int copied = 0;
  return copy(&waitline_frame_layout.owned_by_c, copied) ? nullptr : "this system forbids process_vm_readv";
}

const StackReader::Code* StackReader::code_at(const void* address) {
  PyCodeObject head;
  if (!copy(address, &head, offsetof(PyCodeObject, co_code_adaptive)) || head.ob_base.ob_base.ob_type != &PyCode_Type)
    return nullptr;
  if (codes_.size() == kMaxCodes) forget();
  Code& code = codes_[address];
  const std::array<const void*, 3> parts{head.co_qualname, head.co_filename, head.co_linetable};
  // Each statement of a cell is compiled on its own, often into the very memory of the one before.
  if (code.parts == parts && code.first_line == head.co_firstlineno && code.function != kTopLevel) return &code;
  code.parts = {};
  if (!read_text(parts[0], code.function) || !read_text(parts[1], code.file) || !read_bytes(parts[2], code.line_table))
    return nullptr;
  code.parts = parts;
  code.first_line = head.co_firstlineno;
  return &code;
}

bool StackReader::read(const PyThreadState* thread, const CellFiles& cells, std::vector<PythonPlace>& stack) {
  stack.clear();
  const FrameLayout& layout = waitline_frame_layout;
  std::array<char, 256> frame{};
  const auto pointer_at = [&](std::size_t offset) {
    const char* pointer = nullptr;
    std::memcpy(&pointer, &frame.at(offset), sizeof pointer);
    return pointer;
  };
  const void* address = innermost_frame(thread);
  if (address == nullptr) return false;
  for (std::size_t depth = 0; address != nullptr && depth < kMaxPythonDepth;
       ++depth, address = pointer_at(layout.previous)) {
    if (!copy(address, frame.data(), layout.bytes)) return false;
    if (frame.at(layout.owner) == layout.owned_by_c) continue;
    const Code* code = code_at(pointer_at(layout.code));
    if (code == nullptr) return false;
    const std::ptrdiff_t instruction =
        (pointer_at(layout.instruction) - past(pointer_at(layout.code), offsetof(PyCodeObject, co_code_adaptive))) / 2;
    const auto cell = cells.find(code->file);
    const bool in_cell = cell != cells.end();
    stack.push_back({code->function, in_cell ? "" : code->file, in_cell ? cell->second : 0,
                     static_cast<std::uint32_t>(
                         std::max<std::int64_t>(line_of(code->line_table, code->first_line, instruction), 0))});

    if (in_cell && code->function == kTopLevel) break;
  }
  return true;
}

}  // namespace waitline::jupyter
