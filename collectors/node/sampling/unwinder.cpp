#include "collectors/node/sampling/unwinder.hpp"

#include <cstring>
#include <utility>

#include "collectors/node/sampling/frame_search.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMaxFrames = 128;
/// ARM signs a return address in the others.
constexpr std::uint64_t kAddressBits = (std::uint64_t{1} << 48U) - 1;

}  // namespace

std::optional<std::uint64_t> StackCopy::word_at(std::uint64_t place) const {
  std::uint64_t word = 0;
  const std::uint64_t index = place - stack_pointer;
  if (index >= bytes.size() || index + sizeof word > bytes.size())
    return read_beyond ? read_beyond(place) : std::nullopt;
  std::memcpy(&word, &bytes[index], sizeof word);
  return word;
}

Unwound unwind(const StackCopy& stack, AddressSpace& space, JobTime taken) {
  Unwound found{.arguments = stack.arguments};
  StackCopy frame{stack.instruction, stack.stack_pointer, stack.frame_pointer, {}, stack.link};
  while (const auto code = found.frames.size() < kMaxFrames ? space.find(frame.instruction, taken) : std::nullopt) {
    found.frames.push_back(*code);
    found.frame_ends.push_back(0);
    const FrameRule rule = code->module->rules().rule(code->address);
    found.is_whole = rule.is_outermost;
    if (!rule.known) break;
    if (rule.from_frame_pointer && frame.frame_pointer == 0)
      frame.frame_pointer = search_frame_pointer(*code, frame.stack_pointer, stack, space);
    const std::uint64_t caller_stack =
        (rule.from_frame_pointer ? frame.frame_pointer : frame.stack_pointer) + rule.caller_stack;
    // Only the innermost function can have left it in the register, and so need no frame.
    const std::uint64_t link = std::exchange(frame.link, 0);
    const bool is_saved = rule.return_address != 0;
    if (caller_stack < frame.stack_pointer + (is_saved ? 1 : 0)) break;
    found.frame_ends.back() = caller_stack;
    const std::optional<std::uint64_t> return_address =
        is_saved ? stack.word_at(caller_stack + rule.return_address) : link;
    if (!return_address) found.lacked_word = caller_stack + rule.return_address;
    if (return_address.value_or(0) == 0) break;
    // In an epilogue the register is restored already, and its place is below the stack pointer.
    const std::uint64_t saved = caller_stack + rule.frame_pointer;
    if (rule.frame_pointer != 0 && saved >= frame.stack_pointer) frame.frame_pointer = stack.word_at(saved).value_or(0);
    frame.stack_pointer = caller_stack;
    frame.instruction = (*return_address & kAddressBits) - 1;  // within the call
  }
  return found;
}

}  // namespace waitline
