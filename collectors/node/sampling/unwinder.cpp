#include "collectors/node/sampling/unwinder.hpp"

#include <cstring>
#include <utility>

namespace waitline {
namespace {

constexpr std::size_t kMaxFrames = 64;
/// ARM signs a return address in the others.
constexpr std::uint64_t kAddressBits = (std::uint64_t{1} << 48U) - 1;
}  // namespace

std::vector<CodeAddress> unwind(const StackCopy& stack, AddressSpace& space, JobTime taken) {
  const auto word_at = [&](std::uint64_t place) {
    std::uint64_t word = 0;
    const std::uint64_t index = place - stack.stack_pointer;
    if (index < stack.bytes.size() && index + sizeof word <= stack.bytes.size())
      std::memcpy(&word, &stack.bytes[index], sizeof word);
    return word;
  };
  std::vector<CodeAddress> frames;
  StackCopy frame = stack;
  while (const auto code = frames.size() < kMaxFrames ? space.find(frame.instruction, taken) : std::nullopt) {
    frames.push_back(*code);
    const FrameRule rule = code->module->rules().rule(code->address);

    if (!rule.known) break;
    const std::uint64_t caller_stack =
        (rule.from_frame_pointer ? frame.frame_pointer : frame.stack_pointer) + rule.caller_stack;
    // Only the innermost function can have left it in the register, and so need no frame.
    const std::uint64_t link = std::exchange(frame.link, 0);
    const bool is_saved = rule.return_address != 0;
    const std::uint64_t return_address = (is_saved ? word_at(caller_stack + rule.return_address) : link) & kAddressBits;
    if (caller_stack < frame.stack_pointer + (is_saved ? 1 : 0) || return_address == 0) break;
    // In an epilogue the register is restored already, and its place is below the stack pointer.
    const std::uint64_t saved = caller_stack + rule.frame_pointer;
    if (rule.frame_pointer != 0 && saved >= frame.stack_pointer) frame.frame_pointer = word_at(saved);
    frame.stack_pointer = caller_stack;
    frame.instruction = return_address - 1;  // within the call
  }
  return frames;
}

}  // namespace waitline
