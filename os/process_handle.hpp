#pragma once

#include <poll.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <optional>
#include <vector>

#include "os/file_descriptor.hpp"

namespace waitline {

/// Tells when a process that is not our child has ended, even if its id is given to another.
class ProcessHandle {
 public:
  explicit ProcessHandle(pid_t id) : id_(id), file_(static_cast<int>(syscall(kPidfdOpen, id, 0))) {}

  [[nodiscard]] pid_t id() const { return id_; }
  /// It becomes readable at the end. Before Linux 5.3, it is -1.
  [[nodiscard]] int file() const { return file_.get(); }

  [[nodiscard]] bool has_ended() const {
    if (!file_) return kill(id_, 0) != 0 && errno == ESRCH;
    pollfd handle{file_.get(), POLLIN, 0};
    return poll(&handle, 1, 0) > 0;
  }

  /// Of one that has ended, as its parent gets it. Older kernels forget it once the parent has.
  [[nodiscard]] std::optional<int> wait_status() const;

 private:
  /// The same on every processor. Older headers lack it.
  static constexpr long kPidfdOpen = 434;
  pid_t id_;
  FileDescriptor file_;
};

/// Tells in which order processes have ended, however much later it is asked.
class EndOrder {
 public:
  EndOrder();

  void add(const ProcessHandle& process);
  /// 0 for the first. One that lives comes after all that have ended.
  std::size_t place_of(pid_t process);

 private:
  FileDescriptor queue_;
  std::vector<pid_t> ended_;
};

}  // namespace waitline
