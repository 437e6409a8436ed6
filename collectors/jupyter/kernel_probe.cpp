#include "collectors/jupyter/kernel_probe.hpp"

#include <system_error>

#include "collectors/jupyter/signals.hpp"
#include "wire/ring/handover.hpp"

namespace waitline::jupyter {
namespace {

constexpr std::uint32_t kRecords = 1U << 16U;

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
  watch_crashes(header_);
}

KernelProbe::~KernelProbe() {
  watch_crashes(nullptr);
  header_->finalize_enter.store(read_ticks(TickSource::kMonotonic), std::memory_order_release);
  munmap(header_, ring::size_in_bytes(kRecords));
}

bool KernelProbe::hand_over(const std::string& socket_name) const {
  // So that a collector that restarts finds the ring again.
  ring::Identity& identity = header_->identity;
  std::snprintf(identity.socket.data(), identity.socket.size(), "%s", socket_name.c_str());
  identity.owner = getpid();
  let_collector_read();
  return ring::hand_over(socket_name, "ring", file_.get());
}

void KernelProbe::let_collector_read() const {
  ring::let_collector_read(ring::connect_to(header_->identity.socket.data()));
}

void KernelProbe::write(ring::KernelRecord record, std::string_view text) {
  record.time = read_ticks(TickSource::kMonotonic);
  ring::append(writer_, record, text);
  writer_.commit();
}

void KernelProbe::name_cell(const std::string& file, ring::CellPart part) {
  cells_[file] = part.execution_count;
  ring::add_cell_file(*header_, file, part);
}

}  // namespace waitline::jupyter
