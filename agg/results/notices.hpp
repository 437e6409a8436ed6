// What has happened to jobs, until it is told; and the recordings that are ordered because of it.
#pragma once

#include "agg/cluster/mail.hpp"
#include "agg/results/job_record.hpp"

namespace waitline {

struct RecordingVerdict {
  enum class Kind : std::uint8_t { kOrdered, kJobHasEnded, kJobIsKernel, kJobLacksMpi, kTooMany };
  Kind kind = Kind::kOrdered;
  std::uint32_t count = 0;  // of the job's recordings
};

class Notices {
 public:
  /// With a flight recorder, a finding that appears also gets a recording.
  void announce(JobRecord& job, const Finding& finding, bool has_recorder);
  void tell(News news);
  /// `job` may be null.
  RecordingVerdict order_recording(JobRecord* job);

  std::vector<News> take_news() { return std::exchange(news_, {}); }
  std::vector<RecordingOrder> take_recordings() { return std::exchange(recordings_, {}); }

 private:
  std::vector<News> news_;
  std::vector<RecordingOrder> recordings_;
};

}  // namespace waitline
