// Pictures of a whole job, of a size that depends neither on its ranks nor on its length.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "core/ids.hpp"
#include "core/time.hpp"

namespace waitline {

/// Consecutive ranks in at most 64 groups, whose size is a power of two.
class RankGroups {
 public:
  static constexpr std::uint32_t kMost = 64;

  explicit constexpr RankGroups(std::uint32_t ranks)
      : ranks_(ranks), shift_(ranks == 0 ? 0 : static_cast<std::uint32_t>(std::bit_width((ranks - 1) / kMost))) {}

  [[nodiscard]] constexpr std::uint32_t of(WorldRank rank) const { return raw(rank) >> shift_; }
  [[nodiscard]] constexpr std::uint32_t size() const { return 1U << shift_; }
  [[nodiscard]] constexpr std::uint32_t count() const { return (ranks_ + size() - 1) >> shift_; }

 private:
  std::uint32_t ranks_;
  std::uint32_t shift_;
};

/// One group of ranks in one interval.
struct HistoryCell {
  Duration known{};          // the ranks' time of which anything is known yet
  Duration communicating{};  // in MPI, or in torch.distributed
  Duration waiting{};        // a part of that
  // These lie outside MPI, and are a mean over each rank's threads.
  Duration blocked{};  // or in a call on a file
  Duration in_io{};    // a part of that
  Duration off_cpu{};
  Duration threads_waiting{};
  Duration threads_idle{};
  Duration not_seen{};
  Duration gpu_waiting{};
  Duration in_mpi_file{};  // a part of `communicating`

  HistoryCell& operator+=(const HistoryCell& other) {
    known += other.known;
    communicating += other.communicating;
    waiting += other.waiting;
    blocked += other.blocked;
    in_io += other.in_io;
    off_cpu += other.off_cpu;
    threads_waiting += other.threads_waiting;
    threads_idle += other.threads_idle;
    not_seen += other.not_seen;
    gpu_waiting += other.gpu_waiting;
    in_mpi_file += other.in_mpi_file;
    return *this;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(known, communicating, waiting, blocked, in_io, off_cpu, threads_waiting, threads_idle, not_seen,
            gpu_waiting, in_mpi_file);
  }
};

struct HistoryReport {
  Duration start{};  // of the first interval, after the job's start
  Duration interval{};
  std::vector<std::vector<HistoryCell>> cells;  // by interval and group

  template <class Archive>
  void serialize(Archive& archive) {
    archive(start, interval, cells);
  }
};

}  // namespace waitline
