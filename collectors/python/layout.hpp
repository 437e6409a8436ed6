// Where CPython keeps its threads, frames and code, on 64-bit machines. Its headers have this for only one version.
#pragma once

#include <array>
#include <cstdint>

namespace waitline::python {

/// Offsets, from `offsetof` on each version's internal headers.
struct Layout {
  std::uint32_t minor_version;
  std::uint32_t main_interpreter;  // in the runtime
  std::uint32_t first_thread;      // in an interpreter
  std::uint32_t thread_id;
  std::uint32_t thread_frames;
  std::int32_t innermost_frame;  // -1 where the thread points at it directly
  std::uint32_t frame_code;
  std::uint32_t frame_caller;
  std::uint32_t frame_owner;
  std::uint32_t code_first_line;
  std::uint32_t code_instructions;
  std::uint32_t ascii_letters;
  std::uint32_t other_letters;
};

inline constexpr std::array kLayouts{Layout{11, 48, 16, 160, 56, 8, 32, 48, 69, 72, 184, 48, 72},
                                     Layout{12, 48, 72, 144, 56, 0, 0, 8, 70, 68, 192, 40, 56},
                                     Layout{13, 640, 7344, 160, 72, -1, 0, 8, 70, 68, 200, 40, 56},
                                     Layout{14, 816, 7344, 160, 72, -1, 0, 8, 74, 68, 208, 40, 56}};

// These are the same in all of them.
inline constexpr std::uint32_t kObjectType = 8;
inline constexpr std::uint32_t kObjectLength = 16;
inline constexpr std::uint32_t kNextThread = 8;
inline constexpr std::uint32_t kThreadInterpreter = 16;
inline constexpr std::uint32_t kFrameInstruction = 56;
inline constexpr std::uint32_t kCodeFile = 112;
inline constexpr std::uint32_t kCodeName = 128;
inline constexpr std::uint32_t kCodeLines = 136;
inline constexpr std::uint32_t kTextState = 32;
inline constexpr std::uint32_t kBytesContents = 32;
/// From this owner on, a frame runs no Python code.
inline constexpr std::uint8_t kFirstForeignOwner = 3;

/// Only a build without the GIL has this function, and it lays its objects out differently.
inline constexpr const char* kMarkOfFreeThreading = "_Py_MergeZeroLocalRefcount";

/// For a value of Py_Version. Null for an unknown one.
constexpr const Layout* layout_of(std::uint64_t version) {
  for (const Layout& layout : kLayouts) {
    if (version >> 16U == (0x300 | layout.minor_version)) return &layout;
  }
  return nullptr;
}

}  // namespace waitline::python
