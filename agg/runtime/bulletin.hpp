// Where other threads meet the one that takes the steps. They wait for it, and it never waits for them.
//
// A job's report is made when someone asks for it, at most once a step. The lock guards only the passing of a pointer
// or a note.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "agg/results/coordinator.hpp"
#include "os/file_descriptor.hpp"

namespace waitline {

class Bulletin {
 public:
  explicit Bulletin(Coordinator& coordinator);

  // For other threads.

  /// The results of the last step. If the analysis is held up for a second, the latest that were made.
  std::shared_ptr<const Snapshot> read(const Wanted& wanted = every_report);
  /// Nothing, if the analysis is held up.
  std::optional<RecordingVerdict> order_recording(const std::string& job_id);
  /// A failure is counted there.
  void tell(News news, std::uint64_t FailedWrites::* count = nullptr);
  void count_failure(std::uint64_t FailedWrites::* count);
  /// The thread that takes the steps will run it.
  void add_errand(std::function<void()> errand);

  // For the thread that takes the steps.

  /// It is readable while attend() has something to do.
  [[nodiscard]] int file() const { return bell_.get(); }
  /// Any thread may make that file readable.
  void ring();
  void attend();
  void outdate() { is_current_ = false; }
  std::shared_ptr<const Snapshot> refresh(const Wanted& wanted = every_report);

 private:
  using Errand = std::function<void()>;

  Coordinator& coordinator_;
  FileDescriptor bell_;
  std::atomic<bool> has_rung_ = false;
  std::atomic<bool> is_current_ = false;
  NodeTime next_refresh_{};

  std::mutex mutex_;
  std::condition_variable refreshed_;
  std::shared_ptr<const Snapshot> snapshot_ = std::make_shared<Snapshot>();
  std::vector<Errand> errands_;  // one for each task that the steps have handed out, and a few recordings
  std::vector<Wanted> wishes_;   // one for each reader that waits
  std::size_t recordings_waiting_ = 0;
};

}  // namespace waitline
