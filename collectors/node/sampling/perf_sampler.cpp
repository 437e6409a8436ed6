#include "collectors/node/sampling/perf_sampler.hpp"

#include <linux/hw_breakpoint.h>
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
constexpr std::size_t kBufferForOne = 2 * kStackCopyBytes;
/// A stray fault, as on the stack, then seldom gives the sample.
constexpr std::uint64_t kFaultsPerSample = 3;

/// A sample as it is requested below. Other processors than x86-64 and ARM give only the part up to `time`.
struct RawSample {
  perf_event_header header;
  std::uint64_t kernel_or_user_instruction;
  std::uint64_t time;
  std::uint64_t address;       // of a page fault
  std::uint64_t register_set;  // 0 if there are no registers
  CallArguments arguments;     // on x86-64, the last first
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

perf_event_attr software_event(std::uint64_t event, std::uint64_t period, bool is_on_demand) {
  perf_event_attr request{};
  request.type = PERF_TYPE_SOFTWARE;
  request.config = event;
  request.sample_period = period;
  request.disabled = is_on_demand;
  return request;
}

perf_event_attr watchpoint(std::uint64_t address) {
  perf_event_attr request = software_event(0, 1, true);
  request.type = PERF_TYPE_BREAKPOINT;
  request.bp_type = HW_BREAKPOINT_W;
  request.bp_addr = address;
  request.bp_len = HW_BREAKPOINT_LEN_1;
  return request;
}

FileDescriptor open_event(pid_t thread, perf_event_attr request, bool& user_only) {
  request.size = sizeof request;
  request.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
  request.use_clockid = 1;
  request.clockid = CLOCK_MONOTONIC;
  request.exclude_hv = 1;
#if defined(__x86_64__)
  request.sample_regs_user = 0b111111U << 3U;
#elif defined(__aarch64__)
  request.sample_regs_user = 0b1111ULL << 29U | 0b111U;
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
    : PerfSampler(
          thread,
          software_event(PERF_COUNT_SW_CPU_CLOCK, static_cast<std::uint64_t>(period.count()), period == kOnDemand),
          period, period == kOnDemand ? kBufferForOne : kBufferBytes) {}

PerfSampler::PerfSampler(pid_t thread, PageFaults /*unused*/)
    : PerfSampler(thread, software_event(PERF_COUNT_SW_PAGE_FAULTS, kFaultsPerSample, true), kOnDemand, kBufferForOne) {
}

PerfSampler::PerfSampler(pid_t thread, Writes writes)
    : PerfSampler(thread, watchpoint(writes.address), kOnDemand, kBufferBytes) {
  ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, Writes::kMost);
}

PerfSampler::PerfSampler(pid_t thread, const perf_event_attr& request, Duration period, std::size_t buffer_bytes)
    : period_(period),
      buffer_bytes_(std::max<std::size_t>(buffer_bytes, getpagesize())),
      event_(open_event(thread, request, user_only_)) {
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
  faulted_at_ = sample.address;
  std::uint64_t valid = 0;
  if (sample.register_set == 0 || record_.size() != sizeof sample + sample.stack_bytes + sizeof valid)
    return {sample.kernel_or_user_instruction};
  std::memcpy(&valid, &record_[record_.size() - sizeof valid], sizeof valid);
#if defined(__x86_64__)
  std::ranges::reverse(sample.arguments);
#endif
  return {sample.instruction,   sample.stack_pointer,
          sample.frame_pointer, std::span(record_).subspan(sizeof sample, std::min(valid, sample.stack_bytes)),
          sample.link,          {},
          sample.arguments};
}

}  // namespace waitline
