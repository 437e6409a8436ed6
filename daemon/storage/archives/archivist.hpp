// One aggregator's part in `--otf2`, `--recorder` and `--perfetto`. All write parts; aggregator 0 assembles the
// archives.
#pragma once

#include "agg/cluster/team.hpp"
#include "agg/results/coordinator.hpp"
#include "agg/runtime/bulletin.hpp"
#include "daemon/settings.hpp"
#include "daemon/storage/archives/assembly.hpp"
#include "daemon/storage/archives/event_spool.hpp"
#include "daemon/storage/archives/flight_recorder.hpp"
#include "daemon/storage/trace_parts.hpp"
#include "os/background_work.hpp"

namespace waitline {

/// Throws if the archives could not be written later.
void check_archives(const ArchiveOptions& options);

class Archivist final : public EventTap {
 public:
  /// Only aggregator 0 has a coordinator and a bulletin.
  Archivist(ArchiveOptions options, const std::string& trace_parts, Team& team, Coordinator* coordinator,
            Bulletin* bulletin);

  [[nodiscard]] bool wants_events() const { return spool_ || recorder_ || trace_; }
  void take(JobKey job, WorldRank rank, std::uint64_t first_position, std::span<const Event> events) override;
  [[nodiscard]] bool wants_results() const override { return trace_.has_value(); }
  void take_results(JobKey job, std::span<const Located<Wait>> waits, std::span<const Delivery> messages) override {
    if (trace_) trace_->take_results(job, waits, messages);
  }
  /// All members call it together, before any checkpoint.
  void after_step(const Orders& orders);
  /// On aggregator 0, once no restart can bring the job back.
  void assemble(const JobRecord& ended);
  void finish();

 private:
  void record(const RecordingOrder& order);
  void assemble_later(const JobRecord& job, const PartSet& parts, const std::string& name, std::string failure);
  void tell_failure(const std::string& job_id, const std::string& message);

  ArchiveOptions options_;
  Team& team_;
  Coordinator* coordinator_;
  Bulletin* bulletin_;
  std::optional<EventSpool> spool_;
  std::optional<FlightRecorder> recorder_;
  std::optional<TraceSpool> trace_;
  std::map<JobKey, std::string> failures_;  // of jobs that have ended
  NodeTime next_flush_{};
  BackgroundWork work_;
};

}  // namespace waitline
