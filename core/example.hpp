// A short stretch of timeline that shows a finding. Its size is bounded, and its times are after the job's start.
#pragma once

#include <string>
#include <vector>

#include "core/ids.hpp"
#include "core/time.hpp"

namespace waitline {

struct Example {
  /// Checkpoints have these numbers.
  enum class Doing : std::uint8_t { kWork = 0, kCause = 1, kCall = 2, kWait = 3 };

  struct Span {
    Duration from{};
    Duration to{};
    Doing doing = Doing::kWork;
    std::string name;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(from, to, doing, name);
    }
  };

  struct Row {
    WorldRank rank{};
    std::uint32_t thread = 0;
    std::vector<Span> spans;
    std::string name;  // in a pool, in place of the numbers

    template <class Archive>
    void serialize(Archive& archive) {
      archive(rank, thread, spans, name);
    }
  };

  /// From what a wait was for to the return of its call.
  struct Arrow {
    std::uint32_t from_row = 0;
    Duration from{};
    std::uint32_t to_row = 0;
    Duration to{};

    template <class Archive>
    void serialize(Archive& archive) {
      archive(from_row, from, to_row, to);
    }
  };

  Duration start{};
  Duration end{};
  bool is_in_order = true;  // or else it comes from samples, and each row has only its shares of the time
  std::vector<Row> rows;
  std::vector<Arrow> arrows;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(start, end, is_in_order, rows, arrows);
  }
};

}  // namespace waitline
