// Where a rank stands. It travels beside the events, and stays right when they are dropped.
#pragma once

#include <cstdint>

#include "core/time.hpp"

namespace waitline {

struct RankStatus {
  JobTime observed{};  // when this was read; of two, the later one holds
  JobTime began{};     // the entry of Init
  JobTime from{};      // the return of Init
  JobTime until{};     // the entry of Finalize, the rank's end, or `observed`
  Duration in_mpi{};   // between `from` and `until`, on the thread that initialised MPI
  std::uint64_t dropped = 0;
  bool finalized = false;
  bool ended = false;  // the process is gone, and no event follows

  [[nodiscard]] Duration span() const { return until - from; }
  [[nodiscard]] Duration useful() const { return span() - in_mpi; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(observed, began, from, until, in_mpi, dropped, finalized, ended);
  }
};

}  // namespace waitline
