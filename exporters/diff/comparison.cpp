#include "exporters/diff/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace waitline {
namespace {

constexpr std::size_t kMostFunctions = 20;
/// Of the longer run.
constexpr double kLeastChange = 0.01;

double share_of(const Digest::Finding* finding, const Digest& run) {
  return finding != nullptr && run.rank_seconds > 0 ? std::min(finding->seconds / run.rank_seconds, 1.0) : 0;
}

/// Its code only happens to run while the core is slow or taken.
bool is_of_machine(const Digest::Finding& finding) {
  return finding.reason == "off_cpu" || finding.reason == "slow_core";
}

/// The reason may change with a partial fix, and the ranks with their number. The code tells.
int kinship(const Digest::Finding& one, const Digest::Finding& other) {
  if (is_of_machine(one) || is_of_machine(other))
    return one.reason != other.reason ? 0 : one.causing == other.causing ? 2 : 1;
  const bool same_code = one.function == other.function;
  const bool shares_code = std::ranges::find_first_of(one.parts, other.parts) != one.parts.end();
  // A run without samples names stretches where another names functions.
  const bool may_be_renamed = one.reason == other.reason && one.causing == other.causing &&
                              one.function.starts_with("between ") != other.function.starts_with("between ");
  if (!shares_code && !may_be_renamed) return 0;
  return 1 + (same_code ? 4 : 0) + (one.reason == other.reason ? 2 : 0) + (one.causing == other.causing ? 1 : 0);
}

std::vector<Comparison::Findings> pair_findings(const Digest& before, const Digest& after) {
  std::vector<Comparison::Findings> pairs;
  std::vector<const Digest::Finding*> unpaired;
  for (const Digest::Finding& finding : before.findings) pairs.push_back({&finding});
  for (const Digest::Finding& finding : after.findings) unpaired.push_back(&finding);
  // The closest go first, so that none loses its partner to a distant one.
  std::multimap<int, std::pair<Comparison::Findings*, const Digest::Finding*>, std::greater<>> kin;
  for (Comparison::Findings& pair : pairs) {
    for (const Digest::Finding* other : unpaired) {
      if (const int closeness = kinship(*pair.before, *other); closeness > 0)
        kin.emplace(closeness, std::pair(&pair, other));
    }
  }
  for (const auto& [closeness, candidates] : kin) {
    const auto [pair, other] = candidates;
    if (pair->after == nullptr && std::erase(unpaired, other) > 0) pair->after = other;
  }
  for (const Digest::Finding* finding : unpaired) pairs.push_back({nullptr, finding});
  for (Comparison::Findings& pair : pairs) {
    pair.share_before = share_of(pair.before, before);
    pair.share_after = share_of(pair.after, after);
  }
  return pairs;
}

/// The machine's findings come and go by themselves, so they count only where none of the program's has gone or shrunk.
std::vector<const Digest::Finding*> those_mended(const std::vector<Comparison::Findings>& pairs) {
  std::vector<const Digest::Finding*> mended;
  for (const Comparison::Findings& pair : pairs) {
    if ((pair.change() == "went" || pair.change() == "shrank") &&
        pair.before->if_spread + pair.before->if_removed.value_or(0) > 0)
      mended.push_back(pair.before);
  }
  const auto of_machine = [](const Digest::Finding* finding) { return is_of_machine(*finding); };
  if (!std::ranges::all_of(mended, of_machine)) std::erase_if(mended, of_machine);
  return mended;
}

void add_functions(const std::map<std::string, Digest::Code>& before, const std::map<std::string, Digest::Code>& after,
                   std::vector<Comparison::Function>& functions) {
  std::map<std::string, Comparison::Function> both;
  for (const auto& [name, code] : before) both[name] = {name, code, {0, code.most ? std::optional(0.0) : std::nullopt}};
  for (const auto& [name, code] : after)
    both.try_emplace(name, Comparison::Function{name, {0, code.most ? std::optional(0.0) : std::nullopt}})
        .first->second.after = code;
  for (auto& [name, function] : both) functions.push_back(std::move(function));
}

std::vector<std::string> notes_on(const Digest& before, const Digest& after) {
  std::vector<std::string> notes;
  if (before.program != after.program && !before.program.empty() && !after.program.empty())
    notes.push_back(fmt::format("The programs differ: {} and {}.", before.program, after.program));
  for (const auto& [run, which] : {std::pair(&before, "earlier"), {&after, "later"}}) {
    if (run->state != "finished") {
      notes.push_back(fmt::format("The {} job {}, so its length is not that of a whole run.", which,
                                  run->state == "running" ? "was still running" : "was " + run->state));
    } else if (!run->is_complete) {
      notes.push_back(fmt::format("The {} report is incomplete; see its notes.", which));
    }
  }
  if (before.functions.empty() != after.functions.empty())
    notes.emplace_back("Only one report has a profile, so only their MPI calls are compared.");
  return notes;
}

}  // namespace

std::string_view Comparison::Findings::change() const {
  if (before == nullptr || after == nullptr) return before == nullptr ? "came" : "went";
  return after->seconds < 0.8 * before->seconds    ? "shrank"
         : after->seconds > 1.25 * before->seconds ? "grew"
                                                   : "stayed";
}

double Comparison::Function::change() const {
  const double in_mean = after.mean - before.mean;
  const double in_most = after.most.value_or(0) - before.most.value_or(0);
  return std::abs(in_most) > std::abs(in_mean) ? in_most : in_mean;
}

Comparison::Comparison(const Digest& earlier, const Digest& later)
    : before(earlier), after(later), findings(pair_findings(before, after)), notes(notes_on(before, after)) {
  const bool has_profiles = !before.functions.empty() && !after.functions.empty();
  if (has_profiles) add_functions(before.functions, after.functions, functions);
  if (before.functions.empty() && after.functions.empty()) add_functions(before.paths, after.paths, functions);
  add_functions(before.calls, after.calls, functions);
  std::erase_if(functions, [&](const Function& one) {
    return std::abs(one.change()) <= kLeastChange * std::max(before.length, after.length);
  });
  std::ranges::stable_sort(functions, std::greater{}, [](const Function& one) { return std::abs(one.change()); });
  functions.resize(std::min(functions.size(), kMostFunctions));

  if (before.ranks != after.ranks || before.state != "finished" || after.state != "finished") return;
  const auto at_most = [](const Digest::Finding& one) { return one.if_removed.value_or(one.if_spread); };
  for (const Digest::Finding* finding : those_mended(findings)) {
    // Savings that exceed the run must overlap, and cannot be added.
    if (foreseen && at_most(*foreseen) + at_most(*finding) > before.length) continue;
    if (std::ranges::count(mended, finding->function) == 0) mended.push_back(finding->function);
    if (!foreseen) {
      foreseen = *finding;
      continue;
    }
    foreseen->seconds += finding->seconds;
    foreseen->if_removed = at_most(*foreseen) + at_most(*finding);
    foreseen->if_spread += finding->if_spread;
  }
}

}  // namespace waitline
