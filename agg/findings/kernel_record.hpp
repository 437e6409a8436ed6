// Keeps what a kernel's collector reports, and makes the kernel's findings.
#pragma once

#include <deque>
#include <functional>

#include "core/finding.hpp"
#include "core/kernel.hpp"

namespace waitline {

class KernelRecord {
 public:
  /// The findings of its pools are made like an MPI job's, and their numbers count from here.
  static constexpr std::uint32_t kFirstOtherFinding = 1'000'000;
  void add(const KernelUpdate& update, const std::function<void(const Finding&)>& announce);

  [[nodiscard]] const KernelReport& report() const { return report_; }
  /// Those that hold first, and then the latest.
  [[nodiscard]] std::vector<Finding> findings() const;

 private:
  friend struct StateMap;

  void add_reading(const Reading& reading);
  [[nodiscard]] std::vector<Finding> judge() const;
  [[nodiscard]] std::optional<Finding> judge_cpu(const Cell& cell) const;
  [[nodiscard]] std::optional<Finding> judge_memory() const;
  [[nodiscard]] KernelTrouble trouble_of_episode(double amount, double available, bool asleep) const;

  KernelReport report_;
  std::deque<KernelState> recent_;  // of the running cell, over the time that it is judged on
  std::vector<Finding> findings_;
  std::uint32_t next_id_ = 1;
};

}  // namespace waitline
