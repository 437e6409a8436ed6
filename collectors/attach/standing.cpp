#include "collectors/attach/standing.hpp"

#include <algorithm>
#include <map>

#include "collectors/attach/tracee.hpp"
#include "collectors/node/sampling/unwinder.hpp"
#include "core/text.hpp"

namespace waitline {
namespace {

constexpr std::size_t kStackBytes = 1U << 17U;
constexpr std::size_t kCallersShown = 6;
constexpr int kTries = 8;

std::vector<CodeAddress> stack_of(pid_t process, AddressSpace& space) {
  const SystemCall call = SystemCall::of(process);
  StackCopy copy{call.instruction - 1, call.stack_pointer};
  std::optional<Tracee> tracee;
#if defined(__x86_64__)
  // A sleeping thread need not be stopped, and some calls would fail if it were.
  if (call.running && tracee.emplace(process).is_ours()) {
    const user_regs_struct registers = tracee->registers();
    copy = {registers.rip, registers.rsp, registers.rbp};
  }
#endif
  const std::vector<char> bytes = read_memory(process, copy.stack_pointer, kStackBytes);
  tracee.reset();
  copy.bytes = bytes;
  return unwind(copy, space, {}).frames;
}

/// Empty unless the stack reaches the program's own code.
std::string describe(std::span<const CodeAddress> stack) {
  std::string call;
  std::vector<CodePlace> callers;
  for (const auto [module, address] : stack) {
    const std::string_view library = base_name(module->path());
    if (library.starts_with("libc.so") || library.starts_with("libwaitline") || library.starts_with("[")) continue;
    for (const CodePlace& place : module->symbols().resolve(address)) {
      if (place.function != "_start") callers.push_back(place);
    }
    if (!library.starts_with("libmpi") && !library.starts_with("libopen-") && !library.starts_with("mca_")) continue;
    const std::string& name = callers.back().function;
    if (name.starts_with("PMPI_") || name.starts_with("MPI_")) call = name.substr(name.find('M'));
    if (call.empty()) call = "MPI";
    callers.clear();
  }
  std::string text = call.empty() || callers.empty() ? "" : "in " + call;
  for (const CodePlace& place : std::span(callers).first(std::min(callers.size(), kCallersShown)))
    text += (text.empty() ? "outside MPI, in " : ", from ") + place.text();
  return text;
}

}  // namespace

std::vector<std::string> describe_standing(std::span<const RankProcess> ranks) {
  Modules modules;
  std::map<std::string, std::vector<WorldRank>> groups;
  for (const RankProcess& rank : ranks) {
    std::string where;
    AddressSpace space(rank.id, modules);
    try {
      for (int attempt = 0; attempt < kTries && where.empty(); ++attempt) where = describe(stack_of(rank.id, space));
    } catch (const std::runtime_error& error) {
      where = std::string("where no stack can be read, because ") + error.what();
    }
    groups[where.empty() ? "in code that is unknown" : where].push_back(rank.rank);
  }
  std::vector<std::string> sentences;
  for (const auto& [where, members] : groups)
    sentences.push_back("Since the attach, " + describe_ranks(members) + " stayed " + where + ".");
  std::ranges::sort(sentences);
  return sentences;
}

}  // namespace waitline
