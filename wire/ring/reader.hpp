// The collector's end of a ring. Whatever the probe's process writes there, reading stays within the mapping.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "os/file_descriptor.hpp"
#include "wire/ring/ring.hpp"

namespace waitline::ring {

struct ThreadView {
  ThreadState state = ThreadState::kUnused;
  Role role = Role::kTimed;
  PathIndex path{};
  Ticks since{};
  Ticks unreported_since{};
  std::uint64_t ticks_in_mpi = 0;
  std::int32_t thread_id = 0;
  std::uint32_t awaited_count = 0;
  std::vector<Need> needs;
};

template <std::size_t kBytes>
std::string to_string(const Text<kBytes>& shared) {
  return {shared.data(), strnlen(shared.data(), kBytes)};
}

class RingTaken : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Reader {
 public:
  /// Throws std::runtime_error, with the cause, if the file is no ring of this version.
  explicit Reader(int file);

  /// Wakes a dormant probe. With a lease, which must be renewed, it falls dormant again if this process is killed.
  void listen(std::optional<Ticks> until = std::nullopt) {
    header_->listening_until.store(until.value_or(Ticks{}));
    header_->listening.store(true);
  }
  void stop_listening() { header_->listening.store(false); }
  /// Passes over the records that an earlier reader has left.
  void skip_backlog() { free_before(tail_ = header_->head.load()); }

  [[nodiscard]] const Identity& identity() const { return identity_; }
  [[nodiscard]] const Header& header() const { return *header_; }
  /// The position of the next record in the rank's stream.
  [[nodiscard]] std::uint64_t position() const { return tail_; }
  /// Records that wait. It is 0 for a ring whose head is corrupt.
  [[nodiscard]] std::uint64_t backlog() const {
    const std::uint64_t waiting = header_->head.load(std::memory_order_acquire) - tail_;
    return waiting <= identity_.records ? waiting : 0;
  }
  [[nodiscard]] bool corrupt() const {
    return header_->head.load(std::memory_order_relaxed) - tail_ > identity_.records;
  }

  /// Calls `take(record)` with copies of up to `most` records.
  template <class Item = Record, class Take>
  void read(std::uint64_t most, Take take) {
    const Item* records = records_of<Item>(*header_);
    for (const std::uint64_t end = tail_ + std::min(most, backlog()); tail_ != end; ++tail_) {
      const Item record = records[tail_ & (identity_.records - 1)];
      take(record);
    }
    free_before(kept_);
  }

  /// A copy of a record that waits. 0 is the next.
  [[nodiscard]] Record peek(std::uint64_t index) const {
    return records_of(*header_)[(tail_ + index) & (identity_.records - 1)];
  }
  void skip(std::uint64_t records) { free_before(tail_ += std::min(records, backlog())); }

  /// From now on, it leaves up to a quarter of the ring to records that it has read, for a successor to read again.
  void hold_back() { holds_ = identity_.records / 4; }
  /// The records before this position are safe elsewhere.
  void free_before(std::uint64_t position) {
    kept_ = std::max({kept_, position, tail_ - std::min(tail_, holds_)});
    header_->tail.store(kept_, std::memory_order_release);
  }
  [[nodiscard]] Memo& memo() { return header_->memo; }

  [[nodiscard]] std::uint32_t thread_count() const;
  /// Nothing, if the thread kept changing its slot.
  [[nodiscard]] std::optional<ThreadView> thread(std::uint32_t index) const;
  [[nodiscard]] std::optional<Path> path(PathIndex index) const;
  /// Whether the rank has marked any regions.
  [[nodiscard]] bool has_regions();
  [[nodiscard]] std::string call_name(std::uint32_t call) const;
  [[nodiscard]] std::string module_name(Frame frame) const;
  [[nodiscard]] ModuleMark module_mark(Frame frame) const {
    return header_->module_marks.at((frame >> kFrameModuleShift) % kMaxModules);
  }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(Header* header) const;
  };

  Identity identity_{};
  std::unique_ptr<Header, Unmap> header_;
  FileDescriptor lock_;
  std::uint64_t tail_ = 0;
  std::uint64_t kept_ = 0;
  std::uint64_t holds_ = 0;
  std::uint32_t paths_of_calls_ = 0;  // before the first of regions
};

}  // namespace waitline::ring
