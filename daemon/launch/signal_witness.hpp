// Tells whether a signal went to the whole process group, and so has reached the job already.
//
// mpirun takes a second SIGINT or SIGTERM as an order to quit at once, which leaves its ranks running. So a signal
// must be passed on only if it came to Waitline alone. A signal does not say that, but a bystander can.
#pragma once

#include <sys/types.h>

#include "daemon/launch/signals.hpp"

namespace waitline {

class SignalWitness {
 public:
  /// It forks, and inherits the blocked signals. Make it before any thread or socket.
  explicit SignalWitness(const Signals& signals);
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  /// Whether it has had this signal too, since it was last asked about it.
  bool saw(int signal);

 private:
  pid_t process_ = -1;
  FileDescriptor channel_;
};

}  // namespace waitline
