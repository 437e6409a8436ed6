// A thread for writing to disk, so that the analysis does not wait for it.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "core/limits.hpp"

namespace waitline {

class BackgroundWork {
 public:
  /// Tasks must not throw. Returns false if too many wait.
  bool add(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    if (tasks_.size() == 2 * kMaxJobs) return false;
    tasks_.push_back(std::move(task));
    if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
    changed_.notify_one();
    return true;
  }

  /// Returns when all tasks are done.
  void finish() { thread_ = {}; }

 private:
  void work(const std::stop_token& stop) {
    for (std::unique_lock lock(mutex_); changed_.wait(lock, stop, [&] { return !tasks_.empty(); }); lock.lock()) {
      const std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::function<void()>> tasks_;
  std::jthread thread_;
};

}  // namespace waitline
