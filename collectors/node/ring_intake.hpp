// The socket on which probes hand over their rings.
#pragma once

#include <sys/types.h>

#include <deque>
#include <string>
#include <vector>

#include "os/file_descriptor.hpp"

namespace waitline {

struct Handover {
  pid_t process = 0;  // from the kernel, like the user
  uid_t user = 0;
  FileDescriptor ring;
  std::string reason;  // without a ring: why the process is not watched, or a query
  FileDescriptor connection;
};

class RingIntake {
 public:
  /// Throws std::system_error if another collector has the name.
  explicit RingIntake(const std::string& socket_name);

  /// Never blocks.
  std::vector<Handover> take();
  /// Those that become readable when there is something to take.
  [[nodiscard]] std::vector<int> files() const;

 private:
  FileDescriptor listener_;
  std::deque<FileDescriptor> connected_;  // their message has yet to arrive
  bool out_of_files_ = false;
};

}  // namespace waitline
