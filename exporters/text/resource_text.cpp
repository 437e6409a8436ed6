#include "exporters/text/resource_text.hpp"

#include <fmt/core.h>

#include <cstring>
#include <span>

#include "core/text.hpp"
#include "exporters/text/note_text.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {

CodePlace as_code_place(const PythonPlace& place) {
  return {place.function, place.cell > 0 ? fmt::format("cell {}", place.cell) : place.file, place.line};
}

std::string resource_summary(const Finding& finding) {
  const ResourceUse& use = *finding.resource();
  const CodePlace place = as_code_place(use.place);
  const std::string line = use.place.cell > 0 ? fmt::format("{}, line {}", place.file, place.line) : place.location();
  const std::string where =
      place.line == 0 ? ""
                      : (place.function == "<module>" ? " at " + line : " in " + place.function + " (" + line + ")");
  const auto tense = [&](const char* now, const char* then) {
    return fmt::format("Cell {} {}", use.cell, finding.active ? now : then);
  };
  const auto bytes = [](double amount) { return format_bytes(static_cast<std::uint64_t>(amount)); };
  switch (finding.reason) {
    case Reason::kOneCore:
      return fmt::format("{} one of {:.3g} cores busy, mostly{}.", tense("keeps only", "kept only"), use.available,
                         where.empty() ? " in one thread" : where);
    case Reason::kShortOfCpu:
      return fmt::format("{} only {} of a core{}, though it {} ready to run.", tense("gets", "got"),
                         format_percent(use.amount), where, finding.active ? "is" : "was");
    case Reason::kCrashed:
      return fmt::format("The kernel crashed{}: {}.", where, strsignal(static_cast<int>(use.signal)));
    case Reason::kWaitsForWorkers:
      if (!use.command.empty())
        return fmt::format("{}{} for the command `{}`, which {} {:.1f} of {:.3g} cores.", tense("waits", "waited"),
                           where, use.command, finding.active ? "uses" : "used", use.amount, use.available);
      return fmt::format("{}{} for its workers, which {} {:.1f} of {:.3g} cores.", tense("waits", "waited"), where,
                         finding.active ? "use" : "used", use.amount, use.available);
    case Reason::kWaitsForIo:
      if (!use.command.empty())
        return fmt::format("{}{} for the command `{}`, which hardly {}.", tense("waits", "waited"), where, use.command,
                           finding.active ? "computes" : "computed");
      return fmt::format("{}{} instead of computing{}.", tense("waits", "waited"), where,
                         use.amount > 1e5 ? ", with " + bytes(use.amount) + " of I/O a second" : "");
    case Reason::kLowMemory:
      return fmt::format("Memory {} about to run out{}: {} of {}.{}", finding.active ? "is" : "was",
                         use.rank != kNoRank ? " on " + describe_ranks({&use.rank, 1}) : "", bytes(use.amount),
                         bytes(use.available), where.empty() ? "" : " Much of it was taken" + where + ".");
    default:
      return fmt::format("The kernel was killed, with {} of {} in use. {}{}", bytes(use.amount), bytes(use.available),
                         describe(finding.caveat.value_or(Note{})),
                         where.empty() ? "" : " It was last seen" + where + ".");
  }
}

std::string resource_advice(const Finding& finding) {
  switch (finding.reason) {
    case Reason::kOneCore:
      return "Vectorise it, or spread it over processes; or ask for fewer cores.";
    case Reason::kWaitsForWorkers:
      return finding.resource()->command.empty()
                 ? "Cores are idle. Start more workers, or give them pieces of more even size."
                 : "Cores are idle. Give the command more threads, or run several at once.";
    case Reason::kShortOfCpu:
      return "Other processes use its core. Find them with top, or ask for a core of your own.";
    case Reason::kCrashed:
      return "Compiled code has failed, in a library or through ctypes. Its variables are gone, so restart it.";
    case Reason::kWaitsForIo:
      return finding.resource()->command.empty()
                 ? "That is a file, the network, a lock or a sleep. Read less, cache it, "
                   "or fetch ahead while computing."
                 : "See what that command waits for, or run it in the background.";
    case Reason::kLowMemory:
      if (finding.resource()->rank != kNoRank)
        return "Free what is no longer needed, run fewer ranks on a node, or ask for more memory.";
      return "Interrupt the cell if its work would be lost. Delete large variables, work in pieces, or ask for more "
             "memory.";
    default:
      return "Its variables are gone. Restart it, and run the cells that are needed again.";
  }
}

std::string cell_table(const KernelReport& kernel, std::size_t most) {
  constexpr std::string_view kRow = "  {:>5} {:<11} {:>8} {:>8} {:>8}  {}\n";
  std::string text = fmt::format(kRow, "cell", "state", "time", "CPU", "memory", "hottest");
  for (const Cell& cell : std::span(kernel.cells).last(std::min(most, kernel.cells.size()))) {
    const PythonPlace hot = cell.hot_lines.empty() ? PythonPlace{} : cell.hot_lines.front().place;
    text += fmt::format(kRow, cell.execution_count, name_of(cell.state), format_time(cell.time),
                        format_time(cell.usage.cpu), format_bytes(cell.peak_memory), as_code_place(hot).text());
  }
  return text;
}

}  // namespace waitline
