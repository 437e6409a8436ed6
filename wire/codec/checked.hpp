// What the decoders share. They throw std::invalid_argument for a frame that they refuse.
#pragma once

#include <capnp/blob.h>

#include <stdexcept>

#include "core/text.hpp"
#include "core/time.hpp"

namespace waitline::checked {

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse(const char* cause) { throw std::invalid_argument(cause); }

[[gnu::always_inline]] inline void require(bool holds, const char* otherwise) {
  if (!holds) refuse(otherwise);
}

inline Duration span(std::int64_t nanoseconds) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 62;  // the year 2116
  require(nanoseconds >= 0 && nanoseconds < kLargest, "a time is out of range");
  return Duration{nanoseconds};
}

inline JobTime moment(std::int64_t nanoseconds) { return JobTime{span(nanoseconds)}; }

inline std::string text(capnp::Text::Reader in) { return printable({in.begin(), in.size()}); }

}  // namespace waitline::checked
