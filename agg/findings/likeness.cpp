#include "agg/findings/likeness.hpp"

namespace waitline {
namespace {

constexpr double kSameCode = 0.2;
constexpr std::size_t kMostPartsKept = 16;

bool has_steady_culprits(Reason reason) {
  return reason == Reason::kMoreWork || reason == Reason::kBlocked || reason == Reason::kSlowCall;
}

/// Of the shorter list.
template <class Value>
double share_in_common(const std::vector<Value>& one, const std::vector<Value>& other) {
  std::vector<Value> both;
  std::ranges::set_intersection(one, other, std::back_inserter(both));
  return ratio(both.size(), std::min(one.size(), other.size()));
}

auto part_named(auto& parts, const std::string& function) {
  return std::ranges::find(parts, function, [](const CausePart& part) -> auto& { return part.place.function; });
}

double code_in_common(const Cause& known, const Cause& cause) {
  double common = known.parts.empty() && known.place.function == cause.place.function ? 1 : 0;
  for (const CausePart& part : cause.parts) {
    if (const auto same = part_named(known.parts, part.place.function); same != known.parts.end())
      common += std::min(part.share, same->share);
  }
  return common;
}

}  // namespace

double likeness(const Tracked& known, const Diagnosis& diagnosis) {
  const Reason reason = diagnosis.reason;
  const Bottleneck& waits = known.finding.waits();
  if (known.mend.origins.empty()) return 0;
  const double origins = share_in_common(known.mend.origins, diagnosis.mend.origins);
  if ((is_of_threads(reason) || is_of_pool(reason) || reason == Reason::kAllInIo) && reason == known.reason &&
      known.is_sampled && diagnosis.is_sampled) {
    const double code = code_in_common(waits.cause, diagnosis.waits.cause);
    return code >= kSameCode ? code : 0;
  }
  if (!has_steady_culprits(reason) || !has_steady_culprits(known.reason)) {
    const bool is_one_of_a_kind =
        reason == Reason::kOffCpu || reason == Reason::kNoSingleCause || reason == Reason::kTinyMessages;
    return reason != known.reason ? 0 : is_one_of_a_kind ? 1 : origins;
  }
  if (share_in_common(waits.causing, diagnosis.waits.causing) < 0.5) return 0;
  // Samples may be missing at first, and after a restart.
  if (known.is_sampled != diagnosis.is_sampled) return kSameCode * origins;
  const double code = code_in_common(waits.cause, diagnosis.waits.cause);
  return (reason == known.reason || !diagnosis.is_sampled) && code >= kSameCode ? code : 0;
}

void blend(Cause& cause, const Cause& later, double share) {
  if (cause.parts.empty()) share = 1;
  for (CausePart& part : cause.parts) part.share *= 1 - share;
  for (const CausePart& part : later.parts) {
    auto same = part_named(cause.parts, part.place.function);
    if (same == cause.parts.end()) same = cause.parts.insert(same, {part.place, part.called_from});
    same->share += share * part.share;
  }
  std::ranges::stable_sort(cause.parts, std::greater{}, &CausePart::share);
  cause.parts.resize(std::min(cause.parts.size(), kMostPartsKept));
  if (cause.parts.empty()) return;
  cause.place = cause.parts.front().place;
  cause.called_from = cause.parts.front().called_from;
}

}  // namespace waitline
