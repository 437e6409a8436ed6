// Takes signals as input on a file, so that no handler interrupts anything.
#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>

#include "core/time.hpp"
#include "os/file_descriptor.hpp"

namespace waitline {

class Signals {
 public:
  /// Make it before any thread, since threads inherit the blocked set. Signals that are ignored stay so.
  explicit Signals(std::initializer_list<int> wanted);

  [[nodiscard]] int file() const { return file_.get(); }
  /// Never blocks.
  [[nodiscard]] std::optional<int> take() const;
  /// Sleeps until there is one to take, or the time is up.
  void wait(Duration at_most) const;
  /// In a child before exec: undoes what this process did to its signals.
  void restore() const;

 private:
  sigset_t original_mask_{};
  sighandler_t original_pipe_;
  sighandler_t original_child_;
  FileDescriptor file_;
};

/// A write beyond `ulimit -f` then fails like any other, and does not kill.
void survive_file_size_limit();

/// Lets a service hold a file for each rank or collector.
void raise_file_limit();

}  // namespace waitline
