#include "exporters/text/pool_text.hpp"

#include <fmt/core.h>

namespace waitline {

std::string pool_summary(const Finding& finding, const std::string& amount, const std::string& code, bool past) {
  const Bottleneck& waits = finding.waits();
  const std::string where = waits.where.line > 0 ? fmt::format(" in {} at {}", waits.call, waits.where.location()) : "";
  if (finding.reason == Reason::kGil)
    return fmt::format("Threads {} {} waiting for the GIL, which {} held {}.", past ? "lost" : "lose", amount,
                       past ? "was" : "is", code);
  const std::string cause =
      finding.reason == Reason::kUnfedWorkers ? fmt::format("its workers {} for tasks while the time {} spent",
                                                            past ? "waited" : "wait", past ? "was" : "is")
      : waits.worker != 0
          ? fmt::format("it {} for one worker, with the id {},", past ? "waited" : "waits", waits.worker)
          : fmt::format("it {} for its last tasks", past ? "waited" : "waits");
  return fmt::format("The pool {} {}{} because {} {}.", past ? "lost" : "loses", amount, where, cause, code);
}

std::string pool_advice(const Finding& finding) {
  switch (finding.reason) {
    case Reason::kGil:
      return "Only one thread at a time runs Python code. Use processes, or code that releases the GIL, as NumPy does.";
    case Reason::kUnfedWorkers:
      return "More workers will not help. Move this code into the tasks, or hand out fewer and larger ones.";
    default:
      return finding.saving && 10 * finding.saving->if_spread < finding.lost
                 ? "The long task holds the GIL, so other threads cannot share it. Make it faster, or split it among "
                   "processes."
                 : "More workers will not help. Split the long tasks, start them first, or use smaller chunks.";
  }
}

}  // namespace waitline
