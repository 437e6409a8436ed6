// Has the kernel copy a thread's stack, through perf_event_open.
#pragma once

#include "collectors/node/sampling/cpu_sampler.hpp"
#include "os/file_descriptor.hpp"

struct perf_event_attr;
struct perf_event_mmap_page;

namespace waitline {

class PerfSampler final : public CpuSampler {
 public:
  PerfSampler(pid_t thread, Duration period);
  /// On demand, as the thread next touches new memory.
  struct PageFaults {};
  PerfSampler(pid_t thread, PageFaults unused);
  /// At each of the thread's first writes to one byte, through a debug register.
  struct Writes {
    static constexpr int kMost = 24;
    std::uint64_t address = 0;
  };
  PerfSampler(pid_t thread, Writes writes);

  /// Of the page fault that was taken last.
  [[nodiscard]] std::uint64_t faulted_at() const { return faulted_at_; }

  /// The sample is taken as soon as the thread runs.
  void trigger() override;
  [[nodiscard]] std::optional<NodeTime> next_time() override;
  StackCopy take() override;
  void skip() override;
  [[nodiscard]] Duration period() const override { return period_; }
  [[nodiscard]] bool sees_kernel() const override { return !user_only_; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(perf_event_mmap_page* page) const;
  };

  PerfSampler(pid_t thread, const perf_event_attr& request, Duration period, std::size_t buffer_bytes);
  void copy(void* target, std::size_t bytes) const;

  Duration period_;
  std::size_t buffer_bytes_;
  bool user_only_ = false;
  bool is_triggered_ = false;
  FileDescriptor event_;
  std::unique_ptr<perf_event_mmap_page, Unmap> page_;
  std::uint64_t faulted_at_ = 0;
  std::uint64_t tail_ = 0;
  std::size_t next_size_ = 0;
  std::vector<char> record_;
};

}  // namespace waitline
