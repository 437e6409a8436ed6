// Has the kernel copy a thread's stack at regular intervals of its CPU time. The thread gets no signal.
#pragma once

#include <functional>

#include "collectors/node/sampling/unwinder.hpp"
#include "os/file_descriptor.hpp"

struct perf_event_mmap_page;

namespace waitline {

inline constexpr std::size_t kStackCopyBytes = 8192;

class CpuSampler {
 public:
  struct ThreadHasEnded : std::exception {};

  /// Throws that, or std::runtime_error with the cause and the remedy.
  CpuSampler(pid_t thread, Duration period);
  /// In place of a period: it then takes one sample for each trigger(), as soon as the thread runs.
  static constexpr Duration kOnDemand = 10us;
  void trigger();

  /// When the oldest unread sample was taken.
  [[nodiscard]] std::optional<NodeTime> next_time();
  /// These two use that sample up. The copy is valid until the next call.
  StackCopy take();
  void skip();

  [[nodiscard]] Duration period() const { return period_; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(perf_event_mmap_page* page) const;
  };

  void copy(void* target, std::size_t bytes) const;

  Duration period_;
  std::size_t buffer_bytes_;
  Duration clock_shift_;
  FileDescriptor event_;
  std::unique_ptr<perf_event_mmap_page, Unmap> page_;
  std::uint64_t tail_ = 0;
  std::size_t next_size_ = 0;
  std::vector<char> record_;
};

}  // namespace waitline
