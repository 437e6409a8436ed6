#include "wire/ring/reader.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <stdexcept>
#include <system_error>

#include "core/limits.hpp"

namespace waitline::ring {
namespace {

Identity read_identity(int file) {
  const int seals = fcntl(file, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0) throw std::runtime_error("its ring is not sealed shared memory");
  Identity identity{};
  if (pread(file, &identity, sizeof identity, 0) != sizeof identity || identity.magic != kMagic) {
    throw std::runtime_error("what it sent is not a ring");
  }
  if (identity.version != kVersion) {
    throw std::runtime_error("its probe writes ring version " + std::to_string(identity.version) +
                             ", but this collector reads version " + std::to_string(kVersion));
  }
  struct stat status{};
  if (fstat(file, &status) != 0 || !std::has_single_bit(identity.records) || identity.records > kMaxRecords ||
      static_cast<std::size_t>(status.st_size) < size_in_bytes(identity.records)) {
    throw std::runtime_error("its ring has the wrong size");
  }
  if (identity.kind > kLastJobKind) throw std::runtime_error("its job is of an unknown kind");
  if (identity.ranks > kMaxRanks) {
    throw std::runtime_error("its job has more than " + std::to_string(kMaxRanks) + " ranks");
  }
  if (raw(identity.rank) >= identity.ranks || identity.tick_source > TickSource::kCycleCounter ||
      identity.launcher > kLastLauncher) {
    throw std::runtime_error("its ring's header is corrupt");
  }
  return identity;
}

}  // namespace

void Reader::Unmap::operator()(Header* header) const { munmap(header, bytes); }

Reader::Reader(int file) : identity_(read_identity(file)), header_(nullptr, Unmap{size_in_bytes(identity_.records)}) {
  // Opened anew, since a lock on the probe's own opening would outlive this process.
  lock_ = FileDescriptor(open(("/proc/self/fd/" + std::to_string(file)).c_str(), O_RDONLY | O_CLOEXEC));
  if (lock_ && flock(lock_.get(), LOCK_EX | LOCK_NB) != 0)
    throw RingTaken("another Waitline watches it already; see 'waitline top'");
  void* memory = mmap(nullptr, header_.get_deleter().bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "its ring cannot be mapped");
  header_.reset(static_cast<Header*>(memory));
  tail_ = kept_ = header_->tail.load(std::memory_order_relaxed);
}

std::uint32_t Reader::thread_count() const {
  return std::min(header_->thread_count.load(std::memory_order_acquire), kMaxThreads);
}

std::optional<ThreadView> Reader::thread(std::uint32_t index) const {
  constexpr int kTries = 64;
  constexpr auto kOrder = std::memory_order_acquire;
  const ThreadSlot& slot = header_->threads.at(index);
  for (int attempt = 0; attempt < kTries; ++attempt) {
    const std::uint32_t version = slot.version.load(kOrder);
    ThreadView view{slot.state.load(kOrder),
                    slot.role.load(kOrder),
                    slot.path.load(kOrder),
                    slot.since.load(kOrder),
                    slot.unreported_since.load(kOrder),
                    slot.ticks_in_mpi.load(kOrder),
                    slot.thread_id.load(kOrder)};
    if (view.state == ThreadState::kInCall || view.state == ThreadState::kPolling)
      view.awaited_count = slot.awaited_count.load(kOrder);
    for (std::uint32_t place = 0; place < std::min(view.awaited_count, kMaxAwaited); ++place) {
      const Awaited& awaited = slot.awaited.at(place);
      view.needs.push_back({std::min(awaited.kind.load(kOrder), Awaits::kUnknown), awaited.channel_or_comm.load(kOrder),
                            awaited.peer_or_sequence.load(kOrder), slot.members.load(kOrder)});
    }
    if (version % 2 == 0 && slot.version.load(kOrder) == version) return view;
  }
  return std::nullopt;
}

std::optional<Path> Reader::path(PathIndex index) const {
  if (raw(index) < kMaxCalls) return Path{.call = raw(index)};
  const std::uint32_t entry = raw(index) - kMaxCalls;
  if (entry >= std::min(header_->path_count.load(std::memory_order_acquire), kMaxPaths)) return std::nullopt;
  const Path path = header_->paths.at(entry);
  if (path.call >= kMaxCalls || path.depth > kMaxDepth) return std::nullopt;
  return path;
}

bool Reader::has_regions() {
  const std::uint32_t count = std::min(header_->path_count.load(std::memory_order_acquire), kMaxPaths);
  while (paths_of_calls_ < count && header_->paths.at(paths_of_calls_).call != kRegionPath) ++paths_of_calls_;
  return paths_of_calls_ < count;
}

std::string Reader::call_name(std::uint32_t call) const { return to_string(header_->call_names.at(call)); }

std::string Reader::module_name(Frame frame) const {
  const std::uint64_t index = frame >> kFrameModuleShift;
  if (index >= std::min(header_->module_count.load(std::memory_order_acquire), kMaxModules)) return {};
  return to_string(header_->modules.at(index));
}

}  // namespace waitline::ring
