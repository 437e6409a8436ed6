// A kernel's ring, and the thread that samples its stack while a cell runs. That thread never takes the GIL.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "collectors/jupyter/stack_reader.hpp"
#include "os/file_descriptor.hpp"
#include "wire/ring/kernel_records.hpp"

namespace waitline::jupyter {

class KernelProbe {
 public:
  /// Throws std::system_error.
  KernelProbe(const std::string& job_id, const std::string& program);
  KernelProbe(const KernelProbe&) = delete;
  KernelProbe& operator=(const KernelProbe&) = delete;
  /// Tells the collector that the kernel has left in good order.
  ~KernelProbe();

  bool hand_over(const std::string& socket_name) const;
  /// It fills in the time.
  void write(ring::KernelRecord record, std::string_view text = {});
  /// Null stops the sampling.
  void sample(const PyThreadState* thread);
  void name_cell(const std::string& file, std::uint32_t execution_count);
  /// Only for a thread that holds the GIL.
  [[nodiscard]] const CellFiles& cells() const { return cells_; }

 private:
  void run();
  void write_sample(Duration time, const std::vector<PythonPlace>& stack);

  FileDescriptor file_;
  ring::Header* header_;
  std::mutex mutex_;  // guards all below
  std::condition_variable wake_;
  ring::KernelWriter writer_;
  StackReader reader_;
  CellFiles cells_;
  const PyThreadState* sampled_ = nullptr;
  NodeTime last_sample_{};
  bool leaving_ = false;
  std::thread sampler_;
};

}  // namespace waitline::jupyter
