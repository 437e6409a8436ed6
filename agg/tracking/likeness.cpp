#include "agg/tracking/likeness.hpp"

#include "agg/tracking/thresholds.hpp"

namespace waitline {
namespace {

template <class Value>
std::size_t count_in_common(const std::vector<Value>& one, const std::vector<Value>& other) {
  std::vector<Value> both;
  std::ranges::set_intersection(one, other, std::back_inserter(both));
  return both.size();
}

/// As a share of the mend that covers fewer.
double losses_in_common(const Mend& one, const Mend& other) {
  return ratio(count_in_common(one.origins, other.origins) + count_in_common(one.kinds, other.kinds),
               std::min(one.origins.size() + one.kinds.size(), other.origins.size() + other.kinds.size()));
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
  if (known.mend.covers_nothing()) return 0;
  const Bottleneck& waits = known.finding.waits();
  const ReasonInfo::Sameness sameness = info(diagnosis.reason).sameness;
  const double losses = losses_in_common(known.mend, diagnosis.mend);
  double code = code_in_common(waits.cause, diagnosis.waits.cause);
  if (code < kCodeInCommon) code = 0;

  const std::vector<WorldRank>& culprits = diagnosis.waits.causing;
  const double ranks = ratio(count_in_common(waits.causing, culprits), std::min(waits.causing.size(), culprits.size()));
  if (is_longer_computing(known.reason) && is_longer_computing(diagnosis.reason)) {
    const bool is_same_reason = diagnosis.reason == known.reason;
    const bool has_steady_culprits =
        known.reason != Reason::kSlowRankVaries && diagnosis.reason != Reason::kSlowRankVaries;
    if (is_same_reason && sameness == ReasonInfo::kSameReason) return 1;
    if (!is_same_reason && has_steady_culprits && ranks >= kCulpritsInCommon)
      return known.is_sampled == diagnosis.is_sampled ? code : kCodeInCommon * losses;
    // One function is one cause, unless another finding fits better.
    if ((!is_same_reason || (has_steady_culprits && ranks < kCulpritsInCommon)) && known.is_sampled &&
        diagnosis.is_sampled)
      return waits.cause.place.function == diagnosis.waits.cause.place.function ? kCodeInCommon * code : 0;
  }
  if (sameness == ReasonInfo::kSameCulprits && info(known.reason).sameness == sameness) {
    if (ranks < kCulpritsInCommon) return 0;
    // Samples may be missing at first, and after a restart. Without them, the reason is only a guess.
    if (known.is_sampled != diagnosis.is_sampled) return kCodeInCommon * losses;
    return diagnosis.reason == known.reason || !diagnosis.is_sampled ? code : 0;
  }
  if (diagnosis.reason != known.reason) return 0;
  if (sameness == ReasonInfo::kSameCode && known.is_sampled && diagnosis.is_sampled) return code;
  return sameness == ReasonInfo::kSameReason ? 1 : losses;
}

bool is_same(const Tracked& known, const Finding& holding, JobTime now) {
  const Finding& finding = known.finding;
  if (const ResourceUse* use = holding.resource()) {
    return finding.reason == holding.reason && finding.resource() != nullptr &&
           (finding.resource()->rank == use->rank || info(holding.reason).sameness == ReasonInfo::kSameReason) &&
           (info(holding.reason).sameness != ReasonInfo::kSameCell || finding.resource()->cell == use->cell);
  }
  if (!finding.active || finding.resource() != nullptr) return false;
  if (finding.hang() != nullptr && known.mend.covers_nothing()) return true;
  // A stall takes the place of the finding that has its waits.
  const bool has_its_waits =
      known.last_open == now || (known.mend.covers(LossKind::kPeerWait) && known.last_diagnosed + kOpenLingers > now);
  return holding.reason == Reason::kStall && !holding.caveat && has_its_waits &&
         std::ranges::binary_search(finding.waits().causing, holding.waits().causing.front());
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
