// Where CPython keeps its threads, frames and code, on 64-bit machines. Its headers have this for only one version.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace waitline::python {

using Address = std::uint64_t;

/// Offsets. Up to 3.12 they are from `offsetof` on each version's internal headers.
struct Layout {
  std::uint32_t minor_version = 0;
  std::uint32_t object_head = 16;       // its size; a build without the GIL has a larger one
  std::uint32_t first_interpreter = 0;  // in the runtime
  std::uint32_t next_interpreter = 0;
  std::uint32_t first_thread = 0;  // in an interpreter
  std::uint32_t thread_id = 0;     // before 3.11, that of the thread library
  std::uint32_t thread_frames = 0;
  std::int32_t innermost_frame = -1;  // -1 where the thread points at it directly
  std::uint32_t frame_code = 0;
  std::uint32_t frame_caller = 0;
  std::uint32_t frame_instruction = 0;
  std::uint32_t frame_owner = 0;
  std::uint32_t frame_locals = 0;
  std::uint32_t frame_stack_top = 64;
  std::uint32_t frame_copy = 0;  // without the GIL, from 3.14 on: which copy of its code it runs
  std::uint32_t code_file = 0;
  std::uint32_t code_name = 0;
  std::uint32_t code_lines = 0;
  std::uint32_t code_first_line = 0;
  std::uint32_t code_instructions = 0;
  std::uint32_t code_copies = 0;
  std::uint32_t ascii_letters = 48;
  std::uint32_t coroutine_frame = 0;
  std::uint32_t is_collecting = 0;  // garbage, in an interpreter; 0 before 3.13

  /// Then a frame is an object, and has the number of its instruction in place of an address.
  [[nodiscard]] constexpr bool has_frame_objects() const { return minor_version < 11; }
  [[nodiscard]] constexpr std::uint32_t object_type() const { return object_head - 8; }
  [[nodiscard]] constexpr std::uint32_t object_length() const { return object_head; }
  [[nodiscard]] constexpr std::uint32_t bytes_contents() const { return object_head + 16; }
  [[nodiscard]] constexpr std::uint32_t text_state() const { return object_head + 16; }
  /// Where the width of its letters begins in that.
  [[nodiscard]] constexpr std::uint32_t text_state_shift() const { return code_copies != 0 ? 8 : 2; }
  [[nodiscard]] constexpr std::uint32_t other_letters() const { return ascii_letters + (minor_version < 12 ? 24 : 16); }
};

constexpr Layout with_frame_objects(std::uint32_t minor_version) {
  const bool counts_its_stack = minor_version == 10;
  return {.minor_version = minor_version,
          .first_interpreter = 32,
          .first_thread = 8,
          .thread_id = 176,
          .thread_frames = 24,
          .frame_code = 32,
          .frame_caller = 24,
          .frame_instruction = counts_its_stack ? 96U : 104U,
          .frame_locals = counts_its_stack ? 352U : 360U,
          .frame_stack_top = counts_its_stack ? 80U : 72U,
          .code_file = 104,
          .code_name = 112,
          .code_lines = 120,
          .code_first_line = 40,
          .coroutine_frame = 16};
}

inline constexpr std::array kLayouts{with_frame_objects(8), with_frame_objects(9), with_frame_objects(10),
                                     Layout{.minor_version = 11,
                                            .first_interpreter = 40,
                                            .first_thread = 16,
                                            .thread_id = 160,
                                            .thread_frames = 56,
                                            .innermost_frame = 8,
                                            .frame_code = 32,
                                            .frame_caller = 48,
                                            .frame_instruction = 56,
                                            .frame_owner = 69,
                                            .frame_locals = 72,
                                            .code_file = 112,
                                            .code_name = 128,
                                            .code_lines = 136,
                                            .code_first_line = 72,
                                            .code_instructions = 184,
                                            .coroutine_frame = 80},
                                     Layout{.minor_version = 12,
                                            .first_interpreter = 40,
                                            .first_thread = 72,
                                            .thread_id = 144,
                                            .thread_frames = 56,
                                            .innermost_frame = 0,
                                            .frame_caller = 8,
                                            .frame_instruction = 56,
                                            .frame_owner = 70,
                                            .frame_locals = 72,
                                            .code_file = 112,
                                            .code_name = 128,
                                            .code_lines = 136,
                                            .code_first_line = 68,
                                            .code_instructions = 192,
                                            .ascii_letters = 40,
                                            .coroutine_frame = 72}};

// These are the same in all of them.
inline constexpr std::uint32_t kNextThread = 8;
inline constexpr std::uint32_t kThreadInterpreter = 16;
/// From this owner on, a frame runs no Python code.
inline constexpr std::uint8_t kFirstForeignOwner = 3;
/// No field that is read lies further into a thread's state, a frame or a code object.
inline constexpr std::uint32_t kLongestHead = 256;

/// From 3.13 on, the runtime begins with a table of offsets for tools. Its own order changes with each version.
using OffsetTable = std::array<std::uint64_t, 88>;

constexpr std::optional<Layout> layout_in(const OffsetTable& table) {
  constexpr std::uint64_t kCookie = 0x7970'6775'6265'6478;  // "xdebugpy"
  const auto minor = static_cast<std::uint32_t>(table[1] >> 16U) - 0x300;
  if (table[0] != kCookie || minor < 13 || minor > 14) return std::nullopt;
  const auto at = [&](std::size_t in_13, std::size_t in_14) {
    return static_cast<std::uint32_t>(table[minor == 13 ? in_13 : in_14]);
  };
  const bool has_copies = table[2] != 0 && minor == 14;
  const std::uint32_t object_head = at(45, 51) + 8;
  const Layout layout{.minor_version = minor,
                      .object_head = object_head,
                      .first_interpreter = at(5, 5),
                      .next_interpreter = at(8, 8),
                      .first_thread = at(9, 9),
                      .thread_id = at(25, 28),
                      .thread_frames = at(23, 26),
                      .frame_code = at(30, 33),
                      .frame_caller = at(29, 32),
                      .frame_instruction = at(31, 34),
                      .frame_owner = at(33, 36),
                      .frame_locals = at(32, 35),
                      .frame_copy = has_copies ? at(0, 38) : 0,
                      .code_file = at(35, 40),
                      .code_name = at(37, 42),
                      .code_lines = at(38, 43),
                      .code_first_line = at(39, 44),
                      .code_instructions = at(43, 48),
                      .code_copies = has_copies ? at(0, 49) : 0,
                      .ascii_letters = at(70, 80),
                      .coroutine_frame = minor == 13 ? object_head + 56 : at(0, 85),
                      .is_collecting = at(10, 11) + at(72, 82)};
  // The table is the watched process's, and may hold anything.
  for (const std::uint32_t offset :
       {layout.object_type(), layout.text_state(), layout.thread_id, layout.frame_code, layout.frame_caller,
        layout.frame_instruction, layout.frame_owner, layout.frame_copy, layout.code_file, layout.code_name,
        layout.code_lines, layout.code_first_line}) {
    if (offset > kLongestHead - sizeof(Address)) return std::nullopt;
  }
  return layout;
}

/// Each was the first version to export that name.
inline constexpr auto kMarksOfVersions = std::to_array<std::pair<const char*, std::uint32_t>>(
    {{"PyIter_Send", 10}, {"PyFrame_GetBack", 9}, {"PyConfig_InitPythonConfig", 8}});

struct Release {
  std::uint32_t minor_version = 0;  // 0 for one before 3.8
  std::optional<Layout> layout;     // unless it is unknown
};

/// `find` gives the address of one of the interpreter's names, or 0. Nothing if its memory cannot be read.
template <class Memory, class Find>
std::optional<Release> release_of(Memory& memory, Find find) {
  Release release;
  if (const Address place = find("Py_Version")) {
    std::uint64_t version = 0;
    if (!memory.read(place, &version, sizeof version)) return std::nullopt;
    release.minor_version = static_cast<std::uint32_t>(version >> 16U) - 0x300;
  }
  for (const auto& [name, minor] : kMarksOfVersions) {
    if (release.minor_version == 0 && find(name) != 0) release.minor_version = minor;
  }
  for (const Layout& layout : kLayouts) {
    if (layout.minor_version == release.minor_version) release.layout = layout;
  }
  if (const Address runtime = release.minor_version >= 13 ? find("_PyRuntime") : 0) {
    OffsetTable table{};
    if (!memory.read(runtime, table.data(), sizeof table)) return std::nullopt;
    release.layout = layout_in(table);
  }
  return release;
}

}  // namespace waitline::python
