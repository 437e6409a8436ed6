// Of a sleeping thread, /proc gives only the stack pointer and the instruction. Code that keeps a frame pointer needs
// that register too, so its frame is looked for on the stack.
#pragma once

#include "collectors/node/sampling/unwinder.hpp"

namespace waitline {

/// The frame pointer of the function at `code`, or 0.
std::uint64_t search_frame_pointer(const CodeAddress& code, std::uint64_t stack_pointer, const StackCopy& stack,
                                   AddressSpace& space);

}  // namespace waitline
