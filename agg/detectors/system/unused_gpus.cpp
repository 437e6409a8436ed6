// A job holds GPUs that it does not use, or its ranks crowd on one while others are free.
#include "agg/detectors/detectors.hpp"

namespace waitline {

std::optional<Finding> detect_unused_gpus(const CourseEvidence& evidence) {
  const Gpus& gpus = evidence.course.gpus;
  const bool has_ended = std::ranges::all_of(
      evidence.statuses, [](const auto& status) { return !status || status->ended || status->finalized; });
  if (gpus.steady_for < (gpus.used > 0 || has_ended ? kOtherGpusFollowWithin : kFirstGpuUsedWithin))
    return std::nullopt;
  const auto finding = [](Reason reason, std::uint32_t amount, std::uint32_t available) {
    return Finding{
        .reason = reason,
        .facts = ResourceUse{
            .amount = static_cast<double>(amount), .available = static_cast<double>(available), .is_of_job = true}};
  };
  if (gpus.crowd > 1 && gpus.free > 0) return finding(Reason::kGpuShared, gpus.crowd, gpus.free);
  if (gpus.unused > 0) return finding(Reason::kGpuUnused, gpus.used, gpus.held());
  return std::nullopt;
}

}  // namespace waitline
