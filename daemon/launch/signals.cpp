#include "daemon/launch/signals.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <system_error>

namespace waitline {

namespace {

void do_nothing(int /*signal*/) {}

}  // namespace

void survive_file_size_limit() {
  // Unlike ignoring it, a handler is not passed on to the job.
  if (std::signal(SIGXFSZ, do_nothing) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
}

Signals::Signals(std::initializer_list<int> wanted)
    : original_pipe_(std::signal(SIGPIPE, SIG_IGN)), original_child_(std::signal(SIGCHLD, SIG_DFL)) {
  sigset_t set{};
  sigemptyset(&set);
  for (const int signal : wanted) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    // Shells ignore SIGINT in background commands, where people still expect `kill -INT` to work.
    if (action.sa_handler != SIG_IGN || signal == SIGINT) sigaddset(&set, signal);
  }
  pthread_sigmask(SIG_BLOCK, &set, &original_mask_);
  file_ = FileDescriptor(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!file_) throw std::system_error(errno, std::generic_category(), "cannot take signals");
}

std::optional<int> Signals::take() const {
  signalfd_siginfo information{};
  if (read(file_.get(), &information, sizeof information) != sizeof information) return std::nullopt;
  return static_cast<int>(information.ssi_signo);
}

void Signals::wait(Duration at_most) const {
  pollfd input{file_.get(), POLLIN, 0};
  poll(&input, 1, static_cast<int>(at_most / 1ms));
}

void Signals::restore() const {
  std::signal(SIGPIPE, original_pipe_);
  std::signal(SIGCHLD, original_child_);
  pthread_sigmask(SIG_SETMASK, &original_mask_, nullptr);
}

void raise_file_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace waitline
