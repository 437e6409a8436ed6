// One rank as its node's collector sees it: a ring to drain, and a process that may end.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "collectors/node/course/rank_memory.hpp"
#include "collectors/node/holdups/serial_start.hpp"
#include "collectors/node/open_operations.hpp"
#include "collectors/node/poll_spell.hpp"
#include "collectors/node/rank_sampler.hpp"
#include "collectors/node/sampling/core_meter.hpp"
#include "core/containers/fifo.hpp"
#include "core/note.hpp"
#include "core/pause.hpp"
#include "os/process_handle.hpp"

namespace waitline {

enum class Tenure : std::uint8_t {
  kOwn,      // no other collector will follow
  kLeased,   // the probe falls dormant again if this process is killed
  kService,  // a successor may have to read again what no checkpoint holds yet
};

class WatchedRank {
 public:
  WatchedRank(ring::Reader ring, pid_t process, SiteNamer& namer, Tenure tenure,
              RankSampler::Reach reach = RankSampler::Reach::kFamily);

  /// Lets the probe fall dormant. The next drain() is the last.
  void release() {
    ring_.stop_listening();
    released_ = true;
  }
  /// Whether its probe records. One that was dormant begins with the rank's next call.
  [[nodiscard]] bool awake() const {
    return !was_dormant_ || lacks_mpi() || ring_.header().woken.load(std::memory_order_acquire) > joined_;
  }
  [[nodiscard]] pid_t process() const { return process_.id(); }

  [[nodiscard]] const ring::Identity& identity() const { return ring_.identity(); }
  /// Whether the ring should be drained before its turn, lest it fill.
  [[nodiscard]] bool filling() const { return backlog() > identity().records / 32; }
  [[nodiscard]] bool has_backlog() const { return backlog() > 0; }
  [[nodiscard]] bool process_has_ended() const { return process_.has_ended(); }
  /// Its last records are there. A batch system may end the collector soon after the rank.
  [[nodiscard]] bool leaving() const { return is_finalizing() && (has_backlog() || process_has_ended()); }
  [[nodiscard]] bool is_finalizing() const {
    return ring_.header().finalize_enter.load(std::memory_order_relaxed) != Ticks{};
  }
  /// The process has ended, and everything was read.
  [[nodiscard]] bool done() const { return status_.ended; }
  /// Something that the report should say of this rank.
  [[nodiscard]] std::optional<Note> note() const;
  /// And of its threads.
  [[nodiscard]] std::vector<NoteKind> team_gaps() const;
  [[nodiscard]] std::vector<pid_t> team_ids() const { return sampler_.team_ids(); }
  [[nodiscard]] std::map<pid_t, ThreadLibrary> library_threads(NodeTime now) const {
    return sampler_.library_threads(now);
  }
  /// So far, its main thread's time waiting for a CPU.
  [[nodiscard]] Duration queued() const { return queued_; }
  void place(const Placement& placement) { status_.placement = placement; }
  /// Adds the latest timing of the core that it runs on to its status.
  void time_core(CoreMeter& meter);
  /// So far, since it was joined.
  [[nodiscard]] std::uint64_t calls_on_unknown_communicators() const { return unknown_calls_; }
  [[nodiscard]] Duration time_with_other_jobs() const { return with_other_jobs_; }

  [[nodiscard]] const std::string& sampling_problem() const { return sampler_.problem(); }

  [[nodiscard]] bool wants_look(NodeTime now) const { return sampler_.wants_look(now); }
  [[nodiscard]] bool needs_frequent_looks() const { return sampler_.needs_frequent_looks(); }
  void look(NodeTime now) { sampler_.look(now); }
  /// Null unless it runs Python, or has started processes or short-lived threads.
  [[nodiscard]] const Family* family() const { return sampler_.family(); }
  [[nodiscard]] bool samples(pid_t thread) const { return sampler_.samples(thread); }

  [[nodiscard]] const ProcessHandle& handle() const { return process_; }
  [[nodiscard]] const RankMemory& memory() const { return memory_; }
  GpuLog& gpu() { return sampler_.gpu; }
  void append_files(std::vector<FileUse>& all) const { sampler_.append_files(all); }
  [[nodiscard]] bool has_aborted() const { return ring_.header().aborted.load(); }
  /// The call that its main thread is in, or else where that was last sampled.
  SiteId last_place();

  /// Up to `most` events, with the rank's status and samples.
  Run drain(std::uint64_t most, const TickMaps& clocks, const Pause& pause = {});
  /// Frees the ring of the calls that lie in the pause, if they are the next.
  void pass_over(const Pause& pause, const TickMaps& clocks);
  /// So far, whether they were read or not.
  [[nodiscard]] std::uint64_t events() const { return ring_.position() + status_.dropped; }
  [[nodiscard]] bool has_paused() const { return has_paused_; }
  /// The last run is in the chunk of this number.
  void note_chunk(std::uint64_t number);
  /// Lets the ring use the places of the chunks before this one again.
  void free_chunks_before(std::uint64_t number);
  [[nodiscard]] ring::Memo& memo() { return ring_.memo(); }

 private:
  struct Held {
    std::uint64_t chunk;
    std::uint64_t end;
  };
  /// The calls that were passed over since the last one that was read.
  struct Passed {
    std::uint64_t position = 0;  // of the first
    std::optional<ring::Record> region;
  };
  /// Reading a page that was never written would cost this process memory, so a ring of nonsense is left alone.
  static constexpr std::uint64_t kMostCorruptRecords = 1U << 14U;

  [[nodiscard]] std::uint64_t backlog() const { return corrupt_records_ < kMostCorruptRecords ? ring_.backlog() : 0; }
  /// Then it makes no call that would wake its probe.
  [[nodiscard]] bool lacks_mpi() const { return identity().kind == JobKind::kProgram; }
  void join();
  SiteId site_of(ring::PathIndex index);
  /// Fills a fresh event in place.
  void convert(const ring::Record& record, const TickMap& clock, Event& event);
  /// Gives a run its position, and those events that stand for the calls that were passed over.
  void begin(Run& run, bool has_calls, const Pause& pause, const TickMap& clock);
  void update_status(const TickMap& clock, Ticks now, const std::optional<ring::ThreadView>& main, bool alive);
  void listen();
  Activity activity(const TickMap& clock, const ring::ThreadView& main);
  std::optional<Activity> polling(const Run& run, const TickMap& clock, const std::optional<ring::ThreadView>& main);

  ring::Reader ring_;
  ProcessHandle process_;
  SiteNamer& namer_;
  AddressSpace space_;
  TeamMeter team_;
  SerialStart serial_start_;
  RankSampler sampler_;
  RankMemory memory_;
  OpenOperations operations_;
  PollSpell poll_spell_;
  std::vector<SiteId> sites_;  // by path
  RankStatus status_;
  Duration queued_{};
  TeamMeter::Moment moment_;
  Ticks last_seen_alive_{};
  NodeTime last_timing_{};
  std::uint64_t corrupt_records_ = 0;
  std::uint64_t unknown_calls_ = 0;
  Duration with_other_jobs_{};
  Tenure tenure_;
  Fifo<Held> held_;
  std::uint64_t first_position_ = 0;
  std::optional<Passed> passed_;
  Run next_run_;  // with the samples from among those calls
  bool has_paused_ = false;
  bool released_ = false;
  // These are 0 for a rank that is watched from its start.
  bool was_dormant_;
  Ticks joined_{};
  std::uint64_t ticks_in_mpi_before_ = 0;
  std::uint64_t dropped_before_ = 0;
  std::uint64_t unknown_calls_before_ = 0;
  std::uint64_t ticks_with_other_jobs_before_ = 0;
};

}  // namespace waitline
