// The probe has a few instructions that finish a transfer which a sampler's stop has cut short.
#pragma once

#include <sys/socket.h>
#include <sys/uio.h>

#include <array>
#include <cstdint>

namespace waitline::ring {

/// It makes the system call that its registers describe, with a `FinisherFrame` at its stack pointer.
inline constexpr const char* kFinisher = "waitline_finish_transfer";

struct FinisherFrame {
  std::uint64_t moved = 0;                   // it returns this and what the call adds
  std::array<std::uint64_t, 3> arguments{};  // those of the program's own call
  std::uint64_t return_address = 0;
  msghdr message{};
  std::array<iovec, 64> pieces{};
  std::array<char, 128> red_zone{};  // the caller's, which must not be written
};
static_assert(sizeof(FinisherFrame) == 1248, "collectors/probe/finisher.cpp has this number");

}  // namespace waitline::ring
