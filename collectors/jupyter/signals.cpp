#include "collectors/jupyter/signals.hpp"

#include <unistd.h>

#include <csignal>
#include <ctime>
#include <utility>

#include "os/thread_id.hpp"

namespace waitline::jupyter {
namespace {

constexpr std::array kCrashes{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
std::array<struct sigaction, NSIG> earlier_actions;
std::atomic<ring::Header*> crash_ring = nullptr;
std::atomic<bool> was_interrupted = false;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

void note_crash(int signal) {
  ring::Header* header = crash_ring.exchange(nullptr);
  // A forked child shares the ring.
  if (header == nullptr || header->identity.owner != getpid()) return;
  header->threads[0].thread_id.store(own_thread_id());
  header->abort_code.store(signal);
  const timespec moment{0, 100'000'000};
  nanosleep(&moment, nullptr);
}

void on_signal(int signal, siginfo_t* info, void* context) {
  const int error = errno;
  const struct sigaction& earlier = earlier_actions.at(signal);
  if (signal == SIGINT) {
    was_interrupted.store(true);
  } else {
    note_crash(signal);
    sigaction(signal, &earlier, nullptr);
  }
  errno = error;
  if (earlier.sa_handler == SIG_DFL) {
    raise(signal);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else {
    earlier.sa_handler(signal);
  }
}

void follow(int signal, bool wanted) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  if ((action.sa_sigaction == on_signal) == wanted) return;
  if (!wanted) return void(sigaction(signal, &earlier_actions.at(signal), nullptr));
  if (action.sa_handler == SIG_IGN || (signal == SIGINT && action.sa_handler == SIG_DFL)) return;
  earlier_actions.at(signal) = action;
  action.sa_sigaction = on_signal;
  action.sa_flags |= SA_SIGINFO | SA_ONSTACK;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void watch_crashes(ring::Header* header) {
  crash_ring.store(header);
  // Once only: a handler that came later may pass its signals to this one, and the two would call each other.
  static bool has_begun = false;
  if (header == nullptr || std::exchange(has_begun, true)) return;
  for (const int signal : kCrashes) follow(signal, true);
}

void begin_watching_interrupts() {
  was_interrupted.store(false);
  follow(SIGINT, true);
}

bool end_watching_interrupts() {
  follow(SIGINT, false);
  return was_interrupted.load();
}

}  // namespace waitline::jupyter
