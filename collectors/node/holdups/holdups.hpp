// Who waits for whom among the threads and processes of a job without MPI.
//
// In each moment, the time of those who wait for the job goes to the code of those who do not. What they wait on
// narrows the culprit down, and what else is at work bounds the saving.
#pragma once

#include "collectors/node/holdups/event_loop.hpp"
#include "collectors/node/holdups/loader.hpp"
#include "collectors/node/holdups/locks.hpp"
#include "collectors/node/holdups/pools.hpp"
#include "collectors/node/holdups/short_of_cpu.hpp"
#include "collectors/node/holdups/stages.hpp"
#include "collectors/node/holdups/standstill.hpp"

namespace waitline {

class Holdups {
 public:
  /// The books may have earlier moments too, whose cause is known only now.
  Books judge(const Moment& moment);

  [[nodiscard]] const Pools& pools() const { return pools_; }
  [[nodiscard]] const std::optional<Standstill>& standstill() const { return standstill_; }

 private:
  /// Any program that makes many objects spends a tenth of its time there.
  static constexpr double kLeastShareOfGarbage = 0.2;

  void judge_garbage(const Moment& moment, Books& books);

  Roles roles_;
  Locks locks_;
  Stages stages_;
  Pools pools_;
  Loader loader_;
  EventLoop event_loop_;
  ShortOfCpu short_of_cpu_;
  Gate garbage_{kLeastShareOfGarbage};
  StandstillWatch standstill_watch_;
  std::optional<Standstill> standstill_;
};

}  // namespace waitline
