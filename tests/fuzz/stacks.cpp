#include "collectors/node/course/file_log.hpp"
#include "collectors/node/gpu/gpu_call.hpp"
#include "collectors/node/python/interpreter.hpp"
#include "collectors/node/python/stack_meaning.hpp"
#include "collectors/node/sampling/sleeper.hpp"
#include "collectors/python/frame_reader.hpp"
#include "core/text.hpp"
#include "tests/fuzz/targets.hpp"

namespace waitline::test {
namespace {

/// Every address lies somewhere in it.
struct WrappedMemory {
  bool read(python::Address address, void* target, std::size_t count) const {
    const std::string_view rest = bytes.substr(address % (bytes.size() + 1));
    return rest.size() >= count && rest.copy(static_cast<char*>(target), count) == count;
  }
  std::string_view bytes;
};

}  // namespace

void fuzz_python(std::string_view input) {
  python::Layout layout = python::kLayouts.at(take<std::uint8_t>(input) % python::kLayouts.size());
  python::OffsetTable table{0x7970'6775'6265'6478, 0x030e'0000, 1};
  for (std::uint64_t& offset : std::span(table).subspan(3)) offset = take<std::uint8_t>(input);
  if (take<std::uint8_t>(input) % 2 == 0) layout = python::layout_in(table).value_or(layout);
  WrappedMemory memory{input};
  const python::FrameReader reader(memory, layout);
  std::vector<CodePlace> stack;
  static_cast<void>(reader.walk(0, 8, [&](const python::Frame& read) {
    const python::CodeHead head = reader.code_at(read.code);
    static_cast<void>(reader.frame_of(reader.awaited_by(read)));
    std::array<char, 64> room{};
    CodePlace& frame = stack.emplace_back(CodePlace{printable(reader.text_at(head.name, room))});
    frame.file = printable(reader.text_at(head.file, room));
    frame.line =
        python::line_of(layout, input.substr(head.lines % (input.size() + 1), 64), head.first_line, read.instruction);
    return true;
  }));
  StackMeaning::take_from(stack, Interpreter(0));
}

void fuzz_stacks(std::string_view input) {
  static Modules modules;
  static AddressSpace space(getpid(), modules);
  Sleeper::parse(std::string(input.substr(0, 128)));
  // Addresses differ from run to run, so every other word counts from this code, and the rest from the stack.
  constexpr std::uint64_t kStack = 1U << 20U;
  std::vector<std::uint64_t> words;
  while (!input.empty() || words.size() < 2) {
    const std::uint64_t base =
        take<std::uint8_t>(input) % 2 == 0 ? reinterpret_cast<std::uintptr_t>(&fuzz_stacks) : kStack;
    words.push_back(base + static_cast<std::uint64_t>(take<std::int32_t>(input) / 256));
  }
  const Unwound stack = unwind(
      {words[0], kStack, words[1], {reinterpret_cast<const char*>(words.data()), words.size() * sizeof words[0]}},
      space, JobTime::max());
  FileCall::in(stack);
  GpuCall::in(stack.frames, words.size() % 2 == 0);
  for (const CodeAddress& frame : stack.frames) frame.module->rules().import_before(frame.address);
}

}  // namespace waitline::test
