// What is known of a notebook's kernel. Its times count from when watching began.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/ids.hpp"
#include "core/python_files.hpp"
#include "core/time.hpp"

namespace waitline {

struct PythonPlace {
  std::string function;
  std::string file;        // empty in a cell
  std::uint32_t cell = 0;  // an execution count
  std::uint32_t line = 0;

  auto operator<=>(const PythonPlace&) const = default;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(function, file, cell, line);
  }
};

/// The innermost line of a cell, or else of the user's other code, or else the innermost place.
inline PythonPlace own_line_in(const std::vector<PythonPlace>& stack) {
  auto own = std::ranges::find_if(stack, [](const PythonPlace& place) { return place.cell > 0; });
  if (own == stack.end()) own = std::ranges::find_if(stack, is_users_python, &PythonPlace::file);
  return own != stack.end() ? *own : stack.empty() ? PythonPlace{} : stack.front();
}

struct HotSpot {
  PythonPlace place;
  Duration time{};

  template <class Archive>
  void serialize(Archive& archive) {
    archive(place, time);
  }
};

enum class CellState : std::uint8_t { kRunning, kFinished, kFailed, kInterrupted, kKilled };

constexpr std::string_view name_of(CellState state) {
  return std::to_array<std::string_view>({"running", "finished", "failed", "interrupted", "killed"}).at(raw(state));
}

/// Running totals, of the kernel and its children together.
struct Usage {
  Duration cpu{};
  std::uint64_t read = 0;
  std::uint64_t written = 0;

  [[nodiscard]] Usage since(const Usage& start) const {
    return {std::max(cpu - start.cpu, 0ns), read - std::min(read, start.read),
            written - std::min(written, start.written)};
  }
  Usage operator+(const Usage& other) const { return {cpu + other.cpu, read + other.read, written + other.written}; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(cpu, read, written);
  }
};

struct Cell {
  std::uint32_t number = 0;  // counts the watched cells, since execution counts can repeat
  std::uint32_t execution_count = 0;
  CellState state = CellState::kRunning;
  std::string source;  // its beginning
  Duration began{};
  Duration time{};
  Usage usage;
  std::uint64_t peak_memory = 0;
  std::vector<HotSpot> hot;        // functions by their own time, each with its hottest line
  std::vector<HotSpot> hot_lines;  // lines of cells, with the library code that they call
  std::vector<HotSpot> regions;
  std::vector<HotSpot> hot_in_workers;  // functions of other threads and processes
  PythonPlace memory_line;              // that took most memory,
  std::uint64_t memory_taken = 0;       // and how much
  std::vector<JobKey> jobs;             // MPI jobs that it started
  std::vector<std::string> job_ids;     // the same, once aggregator 0 has named them

  template <class Archive>
  void serialize(Archive& archive) {
    archive(number, execution_count, state, source, began, time, usage, peak_memory, hot, hot_lines, regions,
            hot_in_workers, memory_line, memory_taken, jobs, job_ids);
  }
};

enum class KernelFate : std::uint8_t { kAlive, kLeft, kKilled, kOutOfMemory, kCrashed };

constexpr std::string_view name_of(KernelFate fate) {
  return std::to_array<std::string_view>({"alive", "left", "killed", "out_of_memory", "crashed"}).at(raw(fate));
}

struct KernelState {
  KernelFate fate = KernelFate::kAlive;
  Usage usage;
  std::vector<PythonPlace> stack;  // the innermost first; empty between cells
  std::string region;
  std::uint32_t workers = 0;
  std::string memory_limit_source;
  std::string command;       // that the cell waits for
  std::uint32_t signal = 0;  // that ended it, if known

  template <class Archive>
  void serialize(Archive& archive) {
    archive(fate, usage, stack, region, workers, memory_limit_source, command, signal);
  }
};

/// It travels beside a kernel's status, a few times a second.
struct KernelUpdate {
  KernelState state;
  std::vector<Cell> cells;  // those that have changed, and in turn one more, for aggregators that have restarted

  template <class Archive>
  void serialize(Archive& archive) {
    archive(state, cells);
  }
};

struct KernelReport {
  KernelState state;
  std::vector<Cell> cells;

  [[nodiscard]] const Cell* running_cell() const {
    return !cells.empty() && cells.back().state == CellState::kRunning ? &cells.back() : nullptr;
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(state, cells);
  }
};

/// A thread that was asleep for more than this share of a reading's time is waiting, not computing.
inline constexpr double kAsleepInReading = 0.5;

inline constexpr std::size_t kMaxCells = 2000;
inline constexpr std::size_t kMaxSourceBytes = 4000;
inline constexpr std::size_t kMaxHotSpots = 20;
inline constexpr std::size_t kMaxPythonDepth = 128;

}  // namespace waitline
