#include "collectors/node/sampling/unwinder.hpp"

#include <ucontext.h>

#include "tests/support/catch.hpp"

namespace waitline::test {
namespace {

/// The names on this thread's stack, up to that place in it.
[[gnu::noinline]] std::vector<std::string> names_on_stack(const void* top) {
  ucontext_t context{};
  getcontext(&context);
  const mcontext_t& saved = context.uc_mcontext;
#if defined(__aarch64__)
  StackCopy stack{saved.pc, saved.sp, saved.regs[29], {}, saved.regs[30]};
#else
  const auto word = [&](int place) { return static_cast<std::uint64_t>(saved.gregs[place]); };
  StackCopy stack{word(REG_RIP), word(REG_RSP), word(REG_RBP)};
#endif
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  stack.bytes = {reinterpret_cast<const char*>(stack.stack_pointer), static_cast<const char*>(top)};
  Modules modules;
  AddressSpace space(getpid(), modules);
  std::vector<std::string> names;
  for (const CodeAddress& frame : unwind(stack, space, JobTime::max()).frames)
    names.push_back(frame.module->symbols().resolve(frame.address).back().function);
  return names;
}

[[gnu::noinline]] std::vector<std::string> descend(int levels, const void* top) {
  return levels == 0 ? names_on_stack(top) : descend(levels - 1, top);
}

TEST_CASE("A stack is unwound through all its frames") {
  const std::vector<std::string> names = descend(3, __builtin_dwarf_cfa());
  REQUIRE(names.size() > 5);
  CHECK(names[0].ends_with("names_on_stack"));
  CHECK(std::ranges::count_if(names, [](const std::string& name) { return name.ends_with("descend"); }) == 4);
}

}  // namespace
}  // namespace waitline::test
