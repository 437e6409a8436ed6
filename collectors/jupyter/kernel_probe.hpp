// A kernel's ring. The collector samples the kernel from outside.
#pragma once

#include <string>
#include <unordered_map>

#include "os/file_descriptor.hpp"
#include "wire/ring/kernel_records.hpp"

namespace waitline::jupyter {

/// Execution counts, by the file name that a cell was compiled under.
using CellFiles = std::unordered_map<std::string, std::uint32_t>;

/// Only for a thread that holds the GIL.
class KernelProbe {
 public:
  /// Throws std::system_error.
  KernelProbe(const std::string& job_id, const std::string& program);
  KernelProbe(const KernelProbe&) = delete;
  KernelProbe& operator=(const KernelProbe&) = delete;
  /// Tells the collector that the kernel has left in good order.
  ~KernelProbe();

  [[nodiscard]] bool hand_over(const std::string& socket_name) const;
  /// A forked child calls it too, so that the collector may sample it.
  void let_collector_read() const;
  /// It fills in the time.
  void write(ring::KernelRecord record, std::string_view text = {});
  void name_cell(const std::string& file, ring::CellPart part);
  [[nodiscard]] const CellFiles& cells() const { return cells_; }

 private:
  FileDescriptor file_;
  ring::Header* header_;
  ring::KernelWriter writer_;
  CellFiles cells_;
};

}  // namespace waitline::jupyter
