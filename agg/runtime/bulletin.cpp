#include "agg/runtime/bulletin.hpp"

#include <sys/eventfd.h>

#include <future>

#include "os/system.hpp"

namespace waitline {
namespace {

constexpr Duration kWaitForSnapshot = 1s;
constexpr Duration kWaitForVerdict = 10s;
/// Even if nobody asks, so that every job has a recent summary when the analysis is held up.
constexpr Duration kBetweenSnapshots = 5s;
constexpr std::size_t kMostRecordingsWaiting = 16;
constexpr std::size_t kMostWishes = 64;

}  // namespace

Bulletin::Bulletin(Coordinator& coordinator)
    : coordinator_(coordinator), bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!bell_) throw std::system_error(errno, std::generic_category(), "cannot make an eventfd");
}

void Bulletin::ring() {
  has_rung_ = true;
  eventfd_write(bell_.get(), 1);
}

std::shared_ptr<const Snapshot> Bulletin::read(const Wanted& wanted) {
  std::unique_lock lock(mutex_);
  if (is_current_ && snapshot_->has(wanted)) return snapshot_;
  // Readers that have given up leave their wishes here for as long as the analysis is held up.
  if (wishes_.size() == kMostWishes) wishes_ = {every_report};
  wishes_.push_back(wanted);
  ring();
  refreshed_.wait_for(lock, kWaitForSnapshot,
                      [&, before = snapshot_] { return snapshot_ != before && snapshot_->has(wanted); });
  return snapshot_;
}

std::optional<RecordingVerdict> Bulletin::order_recording(const std::string& job_id) {
  const auto promise = std::make_shared<std::promise<RecordingVerdict>>();
  std::future<RecordingVerdict> verdict = promise->get_future();
  {
    const std::scoped_lock lock(mutex_);
    if (recordings_waiting_ == kMostRecordingsWaiting) return std::nullopt;
    ++recordings_waiting_;
    errands_.emplace_back([this, promise, job_id] { promise->set_value(coordinator_.order_recording(job_id)); });
    ring();
  }
  return verdict.wait_for(kWaitForVerdict) == std::future_status::ready ? std::optional(verdict.get()) : std::nullopt;
}

void Bulletin::tell(News news, std::uint64_t FailedWrites::* count) {
  if (count != nullptr) count_failure(count);
  add_errand([this, news = std::move(news)] {
    coordinator_.tell(news);
    outdate();
  });
}

void Bulletin::count_failure(std::uint64_t FailedWrites::* count) {
  add_errand([this, count] {
    ++(coordinator_.health().failed_writes.*count);
    outdate();
  });
}

void Bulletin::add_errand(Errand errand) {
  const std::scoped_lock lock(mutex_);
  errands_.push_back(std::move(errand));
  ring();
}

void Bulletin::attend() {
  const bool is_due = node_now() >= next_refresh_;
  if (!has_rung_ && !is_due) return;
  if (is_due) next_refresh_ = node_now() + kBetweenSnapshots;
  std::vector<Errand> errands;
  std::vector<Wanted> wishes;
  {
    const std::scoped_lock lock(mutex_);
    eventfd_t rings = 0;
    eventfd_read(bell_.get(), &rings);
    has_rung_ = false;
    recordings_waiting_ = 0;
    errands.swap(errands_);
    wishes.swap(wishes_);
  }
  for (const Errand& errand : errands) errand();
  refresh([&](const JobInfo& job) {
    Detail most = is_due ? Detail::kSummary : Detail::kNone;
    for (const Wanted& wanted : wishes) most = std::max(most, wanted(job));
    return most;
  });
}

std::shared_ptr<const Snapshot> Bulletin::refresh(const Wanted& wanted) {
  if (is_current_ && snapshot_->has(wanted)) return snapshot_;  // only this thread writes it
  // Afterwards it is the old one, which is freed outside the lock.
  auto other = std::make_shared<const Snapshot>(coordinator_.snapshot(wanted, *snapshot_, is_current_));
  {
    const std::scoped_lock lock(mutex_);
    snapshot_.swap(other);
    is_current_ = true;
  }
  refreshed_.notify_all();
  return snapshot_;
}

}  // namespace waitline
