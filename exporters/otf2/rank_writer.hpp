// Turns one rank's events into OTF2's records, in Score-P's conventions.
#pragma once

#include <span>

#include "core/archive_extras.hpp"
#include "exporters/otf2/job_archive.hpp"

namespace waitline {

class RankWriter {
 public:
  RankWriter(JobArchive& archive, WorldRank rank);

  /// A half or a collective call that is `loose` has no partner in this archive, and is written as time alone.
  void add(const Event& event, bool loose);
  void finish();

 private:
  struct Thread {
    OTF2_EvtWriter* out = nullptr;
    std::uint64_t now = 0;  // a location's times never go back
    std::vector<OTF2_RegionRef> stack;
    std::size_t marked = 0;  // the regions that the user has marked lie below the call's path
  };
  struct Posted {
    std::uint64_t id = 0;
    JobTime time{};
  };
  struct Started {
    std::uint64_t id = 0;
    OTF2_CollectiveOp operation{};
  };
  struct Part {
    Event event;
    bool loose = false;
  };

  Thread& thread_at(std::uint8_t index, JobTime time);
  void move_to(Thread& thread, std::size_t kept, std::span<const OTF2_RegionRef> regions, JobTime time);
  void write_call();
  void write_start(Thread& thread, const Part& part);
  void write_end(Thread& thread, const Part& part);
  void write_receive(Thread& thread, const Part& part);
  void write_collective(Thread& thread, const Event& event);
  void write_implied(Thread& thread, Extra extra, const Event& event);
  void write_extra(Thread& thread, Extra extra, std::uint64_t value);
  void forget_requests();
  [[nodiscard]] bool is_standard_collective(const Event& event);

  JobArchive& archive_;
  const ArchiveWriter& writer_;
  WorldRank rank_;
  std::map<std::uint8_t, Thread> threads_;
  std::vector<Part> call_;
  std::map<std::uint32_t, std::uint64_t> open_sends_;  // these two by the events' request
  std::map<std::uint32_t, Posted> open_receives_;
  std::map<JobTime, Started> open_collectives_;  // by the entry of the call that started them
  std::uint64_t requests_ = 0;
};

}  // namespace waitline
