// Tells which function of another library a call instruction has gone to. A stack does not show that if the function
// has only jumped on to a stripped one.
#pragma once

#include <cstdint>
#include <string>

struct Elf;

namespace waitline {

class FrameRules;

/// Empty unless the call that returns to this address goes through the file's table of imports.
std::string import_called_before(std::uint64_t return_address, const FrameRules& file, Elf* elf);

}  // namespace waitline
