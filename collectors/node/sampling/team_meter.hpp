// Reads what a rank's OpenMP threads have lost from the sums in its ring.
#pragma once

#include <map>

#include "collectors/node/symbols/site_namer.hpp"
#include "core/batch.hpp"

namespace waitline {

class TeamMeter {
 public:
  /// It counts from the sums as they are now if `joins_late`, and else from 0.
  TeamMeter(const ring::Team& team, SiteNamer& namer, AddressSpace& space, bool joins_late);

  /// The main thread, as its last status has it.
  struct Moment {
    Ticks now{};
    std::uint64_t ticks_in_mpi = 0;  // with an open call
    double nanoseconds_a_tick = 0;   // 0 until the rank's time counts
  };
  /// Gives the run the losses since the last one, and its status the threads.
  void add_to(Run& run, const Moment& moment);

  /// A sample has found a thread waiting for an earlier iteration, in a call from this place. No runtime reports that.
  void add_doacross_wait(Run& run, const CodeAddress& caller, Duration time);

  /// Of the largest team that has done real work, or of the latest until one has.
  [[nodiscard]] std::uint32_t threads() const { return size_ > 1 ? size_ : latest_team(); }
  [[nodiscard]] pid_t thread_id(std::uint32_t index) const { return team_.thread_ids.at(index).load(); }
  [[nodiscard]] std::uint8_t gaps() const { return team_.gaps.load() | seen_gaps_; }
  /// A sample has shown a region that the probe does not see.
  void note_unwatched_region() { seen_gaps_ |= ring::kHasOtherTeams; }
  /// Over all threads.
  [[nodiscard]] Duration lost() const { return waited_ + earlier_idle_ + idle_; }
  /// Whether a stack lies between the taking and the release of a lock that threads have waited for.
  [[nodiscard]] bool holds_lock(std::span<const CodeAddress> stack) const;

 private:
  struct Regions {
    std::uint64_t ticks = 0;
    std::uint64_t by_threads = 0;
  };

  struct Known {
    SiteId site = kNoSite;
    std::uint64_t count = 0;
    std::uint64_t waited = 0;
    std::uint64_t behind_locks = 0;
  };

  struct Section {
    Module* module = nullptr;
    std::uint64_t function = 0;
    std::uint64_t from = 0;
    std::uint64_t to = 0;
  };

  [[nodiscard]] std::uint32_t latest_team() const { return std::clamp(team_.threads.load(), 1U, ring::kMaxTeam); }
  void update_size(const Moment& moment, bool has_ended);
  void begin_here(const Moment& moment);
  [[nodiscard]] std::optional<Regions> regions_until(const Moment& moment) const;
  void add_waits(Run& run, double rate);
  void note_section(std::uint32_t index);

  const ring::Team& team_;
  SiteNamer& namer_;
  AddressSpace& space_;
  bool awaits_start_;
  Regions before_;
  std::map<std::uint32_t, Known> known_;  // these two are by the place in the ring's table
  std::map<std::uint32_t, Section> sections_;
  std::vector<Section> doacross_loops_;
  std::uint32_t size_ = 1;
  Duration useful_before_{};
  Duration waited_{};
  Duration in_doacross_{};  // since the last wait in a barrier
  Duration earlier_idle_{};
  Duration idle_{};  // since `before_`
  std::uint8_t late_libraries_ = 0;
  std::uint8_t seen_gaps_ = 0;
};

}  // namespace waitline
