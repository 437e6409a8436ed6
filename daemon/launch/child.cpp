#include "daemon/launch/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <thread>

#include "core/text.hpp"
#include "os/file_descriptor.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

/// The arrays that exec takes, built beforehand since a forked child must not allocate.
class ExecArguments {
 public:
  ExecArguments(std::vector<std::string> command, const Environment& environment) : words_(std::move(command)) {
    const std::size_t arguments = words_.size();
    for (const auto& [name, value] : environment) words_.emplace_back(name).append("=").append(value);
    for (std::size_t index = 0; index < words_.size(); ++index)
      (index < arguments ? arguments_ : variables_).push_back(words_[index].data());
    arguments_.push_back(nullptr);
    variables_.push_back(nullptr);
  }

  /// Returns errno.
  int execute() {
    execvpe(arguments_.front(), arguments_.data(), variables_.data());
    return errno;
  }

  [[noreturn]] void fail(int error) const {
    throw CannotExecute(error, std::generic_category(), "cannot run '" + printable(words_.front()) + "'");
  }

 private:
  std::vector<std::string> words_;
  std::vector<char*> arguments_;
  std::vector<char*> variables_;
};

}  // namespace

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  reading = FileDescriptor(ends[0]);
  writing = FileDescriptor(ends[1]);
}

Child::Child(const std::vector<std::string>& command, const Environment& environment,
             const std::function<void()>& prepare) {
  ExecArguments launch(command, environment);
  Pipe failures;
  id_ = fork();
  if (id_ < 0) launch.fail(errno);
  if (id_ == 0) {
    prepare();
    const int error = launch.execute();
    _exit(write(failures.writing.get(), &error, sizeof error) > 0 ? 127 : 126);
  }
  failures.writing = FileDescriptor();
  if (int error = 0; read(failures.reading.get(), &error, sizeof error) == sizeof error) {
    wait();
    launch.fail(error);
  }
}

std::optional<int> Child::status() {
  // A sampler's stop shows here too, and is left for the sampler.
  siginfo_t event{};
  if (status_ || waitid(P_PID, id_, &event, WEXITED | WNOHANG | WNOWAIT) != 0 || event.si_pid == 0 ||
      event.si_code == CLD_TRAPPED)
    return status_;
  if (int status = 0; waitpid(id_, &status, WNOHANG) == id_) status_ = status;
  return status_;
}

int Child::wait() {
  for (siginfo_t event{}; !status();) {
    if (waitid(P_PID, id_, &event, WEXITED | WNOWAIT) != 0 && errno != EINTR) status_ = 0;
  }
  return status_.value_or(0);
}

void Child::signal(int number) const {
  if (!status_) kill(id_, number);
}

void Child::end(Duration patience) {
  for (const int number : {SIGTERM, SIGKILL}) {
    for (const NodeTime end = node_now() + patience; !status() && node_now() < end;) std::this_thread::sleep_for(5ms);
    signal(number);
  }
  wait();
}

void execute(const std::vector<std::string>& command, const Environment& environment) {
  ExecArguments launch(command, environment);
  launch.fail(launch.execute());
}

int end_like(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const int signal = WTERMSIG(wait_status);
  const rlimit no_core{0, 0};  // it would overwrite the job's
  setrlimit(RLIMIT_CORE, &no_core);
  std::fflush(nullptr);
  std::signal(signal, SIG_DFL);
  sigset_t set{};
  sigemptyset(&set);
  sigaddset(&set, signal);
  pthread_sigmask(SIG_UNBLOCK, &set, nullptr);
  std::raise(signal);
  return 128 + signal;
}

bool parent_asks_to_stop() {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return poll(&input, 1, 0) > 0;
}

}  // namespace waitline
