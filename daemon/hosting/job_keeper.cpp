#include "daemon/hosting/job_keeper.hpp"

#include <spdlog/spdlog.h>

#include "os/system.hpp"

namespace waitline {
namespace {

constexpr Duration kBetweenTidyings = 10s;
/// While the index is made anew, jobs that end wait no longer than this to be stored.
constexpr Duration kIndexingAtOnce = 1s;

}  // namespace

JobKeeper::JobKeeper(const std::filesystem::path& state_folder, const Retention& retention, Bulletin& bulletin)
    : store(state_folder), index(state_folder), retention_(retention), bulletin_(bulletin) {
  tidy();
}

void JobKeeper::keep(const std::string& job_id, JobTime opened, Snapshot::ReportSource report) {
  const auto fail = [this, job_id](const std::string& cause) {
    bulletin_.tell({.job_id = job_id, .message = "its report is not stored for now: " + cause, .is_failure = true},
                   &FailedWrites::reports);
  };
  const bool queued = storing_.add([this, fail, opened, report = std::move(report)] {
    try {
      store.add(index.with_earlier_run(*report()), opened);
    } catch (const std::exception& error) {
      fail(error.what());
    }
    tidy();
  });
  if (!queued) fail("too many wait to be written");
}

void JobKeeper::tidy_if_due() {
  if ((node_now() < next_tidying_ && !has_more_to_index_) || is_tidying_.exchange(true)) return;
  next_tidying_ = node_now() + kBetweenTidyings;
  const bool queued = storing_.add([this] {
    store.retry();
    tidy();
    is_tidying_ = false;
  });
  if (!queued) is_tidying_ = false;
}

void JobKeeper::tidy() {
  try {
    has_more_to_index_ = false;
    has_more_to_index_ = !index.catch_up(store, kIndexingAtOnce);
    index.forget_older_than(std::max(retention_.days_in_index, retention_.days));
    has_failed_ = false;
  } catch (const std::exception& error) {
    if (!std::exchange(has_failed_, true)) spdlog::error("the index of jobs is behind for now: {}", error.what());
    bulletin_.count_failure(&FailedWrites::index);
  }
  store.prune(retention_);
}

}  // namespace waitline
