#include "daemon/launch/signal_witness.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>

namespace waitline {
namespace {

[[noreturn]] void bear_witness(int channel) {
  prctl(PR_SET_NAME, "signal-witness");  // so that `pkill waitline` counts as meant for Waitline alone
  for (const int standard_file : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (standard_file != channel) close(standard_file);
  }
  for (int signal = 0; read(channel, &signal, sizeof signal) == sizeof signal;) {
    sigset_t set{};
    sigemptyset(&set);
    sigaddset(&set, signal);
    // Slurm and systemd signal one process after the other.
    const timespec patience{0, 50'000'000};
    const bool seen = sigtimedwait(&set, nullptr, &patience) == signal;
    if (write(channel, &seen, sizeof seen) < 0) break;
  }
  _exit(0);
}

}  // namespace

SignalWitness::SignalWitness(const Signals& /*signals*/) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  channel_ = FileDescriptor(ends[0]);
  const FileDescriptor far_end(ends[1]);
  process_ = fork();
  if (process_ != 0) return;
  close(ends[0]);
  bear_witness(ends[1]);
}

SignalWitness::~SignalWitness() {
  if (process_ <= 0) return;
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

bool SignalWitness::saw(int signal) {
  constexpr int kPatienceMilliseconds = 2000;
  pollfd answer{channel_.get(), POLLIN, 0};
  bool seen = false;
  return write(channel_.get(), &signal, sizeof signal) > 0 && poll(&answer, 1, kPatienceMilliseconds) > 0 &&
         read(channel_.get(), &seen, sizeof seen) > 0 && seen;
}

}  // namespace waitline
