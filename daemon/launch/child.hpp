// A process that this one started.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "core/time.hpp"
#include "daemon/launch/job_environment.hpp"
#include "os/file_descriptor.hpp"

namespace waitline {

class CannotExecute : public std::system_error {
 public:
  using std::system_error::system_error;
  /// As a shell would report it.
  [[nodiscard]] int exit_status() const { return code().value() == ENOENT ? 127 : 126; }
};

/// Neither end is inherited.
struct Pipe {
  Pipe();
  FileDescriptor reading;
  FileDescriptor writing;
};

class Child {
 public:
  /// `prepare` runs in the new process before exec, and may only make calls that are safe in a signal handler.
  Child(const std::vector<std::string>& command, const Environment& environment, const std::function<void()>& prepare);

  [[nodiscard]] pid_t id() const { return id_; }
  /// Its wait status, once it has ended. Never blocks.
  std::optional<int> status();
  int wait();
  void signal(int number) const;
  /// Gives it that long to end by itself, and as long again after SIGTERM.
  void end(Duration patience);

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
};

/// For a child whose parent closes its standard input to end it. Of MPI ranks, only the first can tell.
bool parent_asks_to_stop();

/// Replaces this process. Throws CannotExecute.
[[noreturn]] void execute(const std::vector<std::string>& command, const Environment& environment);

/// The exit status that matches a wait status. If that says a signal, this process dies of the same.
int end_like(int wait_status);

}  // namespace waitline
