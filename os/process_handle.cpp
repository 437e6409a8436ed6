#include "os/process_handle.hpp"

#include <sys/epoll.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "os/proc_files.hpp"

namespace waitline {
namespace {

/// The kernel's `pidfd_info`, which older headers lack.
struct HandleInfo {
  static constexpr std::uint64_t kHasStatus = 1U << 3U;

  std::uint64_t mask = kHasStatus;
  std::uint64_t cgroup = 0;
  std::array<std::uint32_t, 11> ids{};
  std::int32_t wait_status = 0;
};

}  // namespace

std::optional<int> ProcessHandle::wait_status() const {
  // Until its parent has reaped it, the status is the last field of its line. From Linux 6.15 on, the handle then has
  // it.
  const std::string line = read_short("/proc/" + std::to_string(id_) + "/stat");
  if (const std::size_t name = line.rfind(')'); name != std::string::npos && line.compare(name, 3, ") Z") == 0)
    return static_cast<int>(number_after(line.substr(line.rfind(' ')), ""));
  HandleInfo info;
  const bool is_known =
      ioctl(file_.get(), _IOWR(0xff, 11, HandleInfo), &info) == 0 && (info.mask & HandleInfo::kHasStatus) != 0;
  return is_known ? std::optional(info.wait_status) : std::nullopt;
}

EndOrder::EndOrder() : queue_(epoll_create1(EPOLL_CLOEXEC)) {}

void EndOrder::add(const ProcessHandle& process) {
  epoll_event event{.events = EPOLLIN | EPOLLONESHOT, .data = {.fd = process.id()}};
  epoll_ctl(queue_.get(), EPOLL_CTL_ADD, process.file(), &event);
}

std::size_t EndOrder::place_of(pid_t process) {
  // The kernel keeps what is ready in the order in which it became so.
  for (epoll_event event{}; epoll_wait(queue_.get(), &event, 1, 0) == 1;) ended_.push_back(event.data.fd);
  return static_cast<std::size_t>(std::ranges::find(ended_, process) - ended_.begin());
}

}  // namespace waitline
