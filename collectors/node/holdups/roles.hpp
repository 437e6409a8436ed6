// Says which threads and processes do the same work. They form a pool, and a stage of a pipeline.
#pragma once

#include "collectors/node/holdups/moment.hpp"

namespace waitline {

struct Part {
  enum class Kind : std::uint8_t {
    kWorker,   // a Python thread or process
    kThread,   // of a compiled program
    kProcess,  // with all its threads that have no part of their own
  };

  const ThreadSight* thread = nullptr;  // of a process, the one that says most about it now
  Kind kind = Kind::kProcess;
  std::uint64_t role = 0;
};

class Roles {
 public:
  std::vector<Part> cast(const Moment& moment);

 private:
  std::map<pid_t, std::uint64_t> queues_;  // that each worker last took from
};

}  // namespace waitline
