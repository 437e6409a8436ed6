#include "collectors/node/sampling/frame_search.hpp"

#include <cstring>

namespace waitline {

#if defined(__x86_64__)
namespace {

/// Above a function's fixed variables there are saved registers, padding, and what alloca() has taken.
constexpr std::uint64_t kBytesSearched = 4096;
constexpr std::uint64_t kFrameAlignment = 16;

/// By how much the prologue lowers the stack pointer. Those bytes may still hold the frames of earlier calls.
std::uint64_t size_of_variables(const CodeAddress& code) {
  constexpr std::uint64_t kLongestPrologue = 96;
  constexpr std::string_view kSubtractByte = "\x48\x83\xec";
  constexpr std::string_view kSubtractWord = "\x48\x81\xec";
  const std::uint64_t start = code.module->symbols().function_start(code.address);
  const std::string_view prologue = code.module->rules().code(start, std::min(code.address, start + kLongestPrologue));
  const std::size_t place = std::min(prologue.find(kSubtractByte), prologue.find(kSubtractWord));
  if (place == std::string_view::npos) return 0;
  const std::string_view operand =
      prologue.substr(place + kSubtractByte.size(), prologue.substr(place).starts_with(kSubtractByte) ? 1 : 4);
  std::uint32_t size = 0;
  std::memcpy(&size, operand.data(), operand.size());
  return size;
}

bool follows_call(const CodeAddress& code) {
  constexpr std::size_t kLongestCall = 7;
  constexpr std::size_t kDirectCall = 5;
  const std::string_view before = code.module->rules().code(code.address - kLongestCall, code.address);
  if (before.size() < kLongestCall) return false;
  if (before[kLongestCall - kDirectCall] == '\xe8') return true;
  for (std::size_t place = 0; place + 1 < kLongestCall; ++place) {
    // The opcode of an indirect call shares its byte with others, and goes on in three bits of the next.
    if (before[place] == '\xff' && (static_cast<unsigned char>(before[place + 1]) >> 3U & 7U) == 2) return true;
  }
  return false;
}

}  // namespace

std::uint64_t search_frame_pointer(const CodeAddress& code, std::uint64_t stack_pointer, const StackCopy& stack,
                                   AddressSpace& space) {
  const std::uint64_t first = (stack_pointer + size_of_variables(code) + kFrameAlignment - 1) & -kFrameAlignment;
  for (std::uint64_t place = first; place - first < kBytesSearched; place += kFrameAlignment) {
    const std::optional<std::uint64_t> word = stack.word_at(place + sizeof place);
    if (!word) break;
    const std::optional<CodeAddress> caller = space.is_code(*word) ? space.find(*word, JobTime::max()) : std::nullopt;
    if (caller && follows_call(*caller)) return place;
  }
  return 0;
}
#else
// ARM's unwind tables go by the stack pointer, unless a function calls alloca().
std::uint64_t search_frame_pointer(const CodeAddress&, std::uint64_t, const StackCopy&, AddressSpace&) { return 0; }
#endif

}  // namespace waitline
