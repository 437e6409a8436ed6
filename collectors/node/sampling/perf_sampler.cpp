#include "collectors/node/sampling/perf_sampler.hpp"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstring>
#include <stdexcept>

#include "os/proc_files.hpp"

namespace waitline {
namespace {

/// Room for 30 samples, which is four turns of the collector.
constexpr std::size_t kBufferBytes = 1U << 18U;

/// A sample as it is requested below. Other processors than x86-64 and ARM give only the part up to `time`.
struct RawSample {
  perf_event_header header;
  std::uint64_t kernel_or_user_instruction;
  std::uint64_t time;
  std::uint64_t register_set;  // 0 if there are no registers
  std::uint64_t frame_pointer;
#if defined(__aarch64__)
  std::uint64_t link;
#else
  static constexpr std::uint64_t link = 0;  // NOLINT(readability-identifier-naming)
#endif
  std::uint64_t stack_pointer;
  std::uint64_t instruction;
  std::uint64_t stack_bytes;  // they follow, and then how many of them are valid
};

FileDescriptor open_event(pid_t thread, Duration period, bool& user_only) {
  perf_event_attr request{};
  request.size = sizeof request;
  request.type = PERF_TYPE_SOFTWARE;
  request.config = PERF_COUNT_SW_CPU_CLOCK;
  request.sample_period = static_cast<std::uint64_t>(period.count());
  request.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME;
  request.use_clockid = 1;
  request.clockid = CLOCK_MONOTONIC;
  request.exclude_hv = 1;
  request.disabled = period == CpuSampler::kOnDemand;
#if defined(__x86_64__)
  request.sample_regs_user = 0b111U << 6U;
#elif defined(__aarch64__)
  request.sample_regs_user = 0b1111ULL << 29U;
#endif
  if (request.sample_regs_user != 0) request.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  request.sample_stack_user = kStackCopyBytes;
  // Time in the kernel belongs to the function that called it, but most systems let only root count that.
  for (const bool attempt : {false, true}) {
    request.exclude_kernel = user_only = attempt;
    FileDescriptor event(
        static_cast<int>(syscall(SYS_perf_event_open, &request, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    if (event) return event;
  }
  if (errno == ESRCH) throw CpuSampler::ThreadHasEnded();
  const std::string error = std::strerror(errno);
  const std::int64_t level = number_after(read_short("/proc/sys/kernel/perf_event_paranoid"), "");
  throw std::runtime_error(level > 2
                               ? "kernel.perf_event_paranoid is " + std::to_string(level) + ", and must be 2 or less"
                               : "perf_event_open failed: " + error);
}

/// The kernel stamps samples with its own clock, not that of a time namespace.
Duration namespace_shift() {
  const std::string offsets = read_short("/proc/self/timens_offsets");
  std::string_view rest = offsets;
  rest.remove_prefix(std::min(rest.find(' '), rest.size()));
  const std::chrono::seconds whole{take_number(rest)};
  return whole + Duration{take_number(rest)};
}

}  // namespace

void PerfSampler::Unmap::operator()(perf_event_mmap_page* page) const { munmap(page, bytes); }

PerfSampler::PerfSampler(pid_t thread, Duration period)
    : period_(period),
      buffer_bytes_(period == kOnDemand ? std::max<std::size_t>(2 * kStackCopyBytes, getpagesize()) : kBufferBytes),
      event_(open_event(thread, period, user_only_)) {
  const std::size_t bytes = getpagesize() + buffer_bytes_;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event_.get(), 0);
  if (memory == MAP_FAILED) throw std::runtime_error("the limit on locked memory (ulimit -l) is too low");
  page_ = {static_cast<perf_event_mmap_page*>(memory), Unmap{bytes}};
}

void PerfSampler::trigger() {
  if (!std::exchange(is_triggered_, true)) ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, 1);
}

void PerfSampler::copy(void* target, std::size_t bytes) const {
  const char* buffer = reinterpret_cast<const char*>(page_.get()) + getpagesize();
  const std::size_t start = tail_ % buffer_bytes_;
  const std::size_t before_wrap = std::min(bytes, buffer_bytes_ - start);
  std::memcpy(target, buffer + start, before_wrap);
  std::memcpy(static_cast<char*>(target) + before_wrap, buffer, bytes - before_wrap);
}

std::optional<NodeTime> PerfSampler::next_time() {
  static const Duration clock_shift = namespace_shift();
  for (; tail_ != std::atomic_ref(page_->data_head).load(std::memory_order_acquire); skip()) {
    RawSample sample{};
    copy(&sample, offsetof(RawSample, register_set));
    next_size_ = sample.header.size;
    if (sample.header.type == PERF_RECORD_SAMPLE) return NodeTime{Duration{sample.time} + clock_shift};
  }
  return std::nullopt;
}

void PerfSampler::skip() {
  is_triggered_ = false;
  tail_ += std::exchange(next_size_, 0);
  std::atomic_ref(page_->data_tail).store(tail_, std::memory_order_release);
}

StackCopy PerfSampler::take() {
  record_.resize(next_size_);
  copy(record_.data(), record_.size());
  skip();
  RawSample sample{};
  std::memcpy(&sample, record_.data(), std::min(sizeof sample, record_.size()));
  std::uint64_t valid = 0;
  if (sample.register_set == 0 || record_.size() != sizeof sample + sample.stack_bytes + sizeof valid)
    return {sample.kernel_or_user_instruction};
  std::memcpy(&valid, &record_[record_.size() - sizeof valid], sizeof valid);
  return {sample.instruction, sample.stack_pointer, sample.frame_pointer,
          std::span(record_).subspan(sizeof sample, std::min(valid, sample.stack_bytes)), sample.link};
}

}  // namespace waitline
