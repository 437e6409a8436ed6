#include "collectors/jupyter/kernel_probe.hpp"

#include <csignal>
#include <system_error>

#include "wire/ring/handover.hpp"

namespace waitline::jupyter {
namespace {

constexpr std::uint32_t kRecords = 1U << 16U;
constexpr Duration kPeriod = 10ms;

ring::Header* create_ring(FileDescriptor& file) {
  ring::Header* header = ring::create(kRecords, file);
  if (header == nullptr) throw std::system_error(errno, std::generic_category(), "cannot make shared memory");
  return header;
}

}  // namespace

KernelProbe::KernelProbe(const std::string& job_id, const std::string& program)
    : header_(create_ring(file_)), writer_(*header_, kRecords) {
  ring::Identity& identity = header_->identity;
  identity.job = JobKey{combine(0, job_id)};
  identity.ranks = 1;
  identity.kind = JobKind::kKernel;
  identity.init_enter = identity.init_exit = read_ticks(TickSource::kMonotonic);
  job_id.copy(identity.job_id.data(), identity.job_id.size() - 1);
  program.copy(identity.program.data(), identity.program.size() - 1);
  if (StackReader::problem() != nullptr) return;
  // An interrupt must reach the thread that runs the cell, to wake it.
  sigset_t all{};
  sigset_t before{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> restorer(&before);
  sampler_ = std::thread([this] { run(); });
}

KernelProbe::~KernelProbe() {
  {
    const std::scoped_lock lock(mutex_);
    leaving_ = true;
  }
  wake_.notify_one();
  if (sampler_.joinable()) sampler_.join();
  header_->finalize_enter.store(read_ticks(TickSource::kMonotonic), std::memory_order_release);
  munmap(header_, ring::size_in_bytes(kRecords));
}

bool KernelProbe::hand_over(const std::string& socket_name) const {
  // So that a collector that restarts finds the ring again.
  ring::Identity& identity = header_->identity;
  std::snprintf(identity.socket.data(), identity.socket.size(), "%s", socket_name.c_str());
  identity.owner = getpid();
  return ring::hand_over(socket_name, "ring", file_.get());
}

void KernelProbe::write(ring::KernelRecord record, std::string_view text) {
  const std::scoped_lock lock(mutex_);
  record.time = read_ticks(TickSource::kMonotonic);
  ring::append(writer_, record, text);
  writer_.commit();
}

void KernelProbe::write_sample(Duration time, const std::vector<PythonPlace>& stack) {
  using enum ring::KernelRecord::Kind;
  writer_.append() = {.kind = kSample,
                      .time = read_ticks(TickSource::kMonotonic),
                      .sampled_nanoseconds = static_cast<std::uint64_t>(time.count())};
  for (const auto& [function, file, cell, line] : stack)
    ring::append(writer_, {.kind = kFrame, .frame = {cell, line, static_cast<std::uint32_t>(function.size())}},
                 function + file);
  writer_.commit();
}

void KernelProbe::sample(const PyThreadState* thread) {
  const std::scoped_lock lock(mutex_);
  sampled_ = thread;
  last_sample_ = std::chrono::steady_clock::now();
  reader_.forget();
  wake_.notify_one();
}

void KernelProbe::name_cell(const std::string& file, std::uint32_t execution_count) {
  const std::scoped_lock lock(mutex_);
  cells_[file] = execution_count;
}

void KernelProbe::run() {
  pthread_setname_np(pthread_self(), "waitline");
  std::vector<PythonPlace> stack;
  NodeTime next{};
  for (std::unique_lock lock(mutex_); !leaving_;) {
    const NodeTime now = std::chrono::steady_clock::now();
    next = std::max(next, last_sample_ + kPeriod);
    if (sampled_ == nullptr) {
      wake_.wait(lock);
    } else if (now < next) {
      wake_.wait_until(lock, next);
    } else {
      next = now + kPeriod;
      // After a failure, the next sample stands for this time too.
      if (!reader_.read(sampled_, cells_, stack)) continue;
      write_sample(now - std::exchange(last_sample_, now), stack);
    }
  }
}

}  // namespace waitline::jupyter
