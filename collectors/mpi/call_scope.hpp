// One call of the program's, from its entry to its records. A handler says what the call waits for, runs it, and emits
// what it did; a call that emits nothing is recorded as time alone.
#pragma once

#include <optional>

#include "collectors/mpi/process.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {

class CallScope {
 public:
  // It takes over the process's lock. Flattening a wrapper leaves out constructors and destructors.
  [[gnu::always_inline]] CallScope(Process& watched, Thread& own, ring::PathIndex path, Role role, bool records)
      : process(watched), thread(own), path_(path), role_(role), records_(records) {
    if (!records_) {
      if (!process.dormant) process.dormant = true;
      return;
    }
    if (process.dormant) [[unlikely]]
      process.wake();
    if (thread.polling && role != Role::kPoll) [[unlikely]]
      process.flush_polls(thread);
  }
  CallScope(const CallScope&) = delete;
  CallScope& operator=(const CallScope&) = delete;

  [[gnu::always_inline]] ~CallScope() {
    if (!records_) {
      process.lock.unlock();
      return;
    }
    if (unseen_ != Unseen::kNothing) [[unlikely]]
      count_unseen(process.header, unseen_, raw(exit_) - raw(enter_));
    ring::ThreadState after = ring::ThreadState::kOutside;
    if (role_ == Role::kPoll && process.writer.call_is_empty()) {
      extend_poll_run();
      after = ring::ThreadState::kPolling;
    } else {
      if (process.writer.call_is_empty()) (*this)(EventKind::kCall);
      process.writer.commit(process.requests.any_active() ? kRequestsOpen : 0);
    }
    process.lock.unlock();
    thread.show_return(after, exit_, role_ != Role::kFinalize ? raw(exit_) - raw(enter_) : 0);
  }

  void await(Awaits kind, std::uint64_t channel_or_comm, std::uint32_t peer_or_sequence) {
    if (!records_ || awaited_++ >= ring::kMaxAwaited) return;
    thread.show_need(awaited_ - 1, kind, channel_or_comm, peer_or_sequence);
  }

  void await(Awaits kind, const Envelope& envelope) { await(kind, envelope.channel(), raw(envelope.peer)); }

  void await_members(std::uint64_t comm, std::uint32_t sequence, std::uint32_t members) {
    thread.slot->members.store(members, std::memory_order_release);
    await(Awaits::kMembers, comm, sequence);
  }

  /// For a request that the probe does not follow, such as a non-blocking file call's.
  void await_unknown(MPI_Request request) {
    if (request != process.library.null_request) await(Awaits::kUnknown, 0, 0);
  }

  /// Null for one that the probe has not seen made, and the report then says so.
  Communicator* communicator(MPI_Comm handle) {
    Communicator* found = process.communicators.find(handle);
    if (found == nullptr && handle != process.library.null_comm) [[unlikely]]
      unseen_ = Unseen::kCommunicator;
    return found;
  }

  /// The call may wait for another job, of which nothing is known.
  void meet_other_job() { unseen_ = Unseen::kOtherJob; }

  /// Calls the library. Every handler does this exactly once.
  template <class Next, class... Arguments>
  int run(Next next, Arguments... arguments) {
    enter();
    const int result = next(arguments...);
    leave();
    return result;
  }

  void enter() {
    process.lock.unlock();
    if (records_) {
      enter_ = read_ticks(process.clock);
      thread.show_call(role_, path_, enter_, awaited_);
    }
    if (role_ == Role::kFinalize)
      process.header.finalize_enter.store(records_ ? enter_ : read_ticks(process.clock), std::memory_order_release);
  }

  void leave() {
    process.lock.lock();
    if (records_) exit_ = std::max(enter_, process.lock.stamp(process.clock));
  }

  /// In place of run(), for a call that has returned already.
  void has_run_since(Ticks entered) {
    enter_ = entered;
    exit_ = std::max(enter_, process.lock.stamp(process.clock));
  }

  void has_run(Ticks entered, Ticks left) {
    enter_ = entered;
    exit_ = left;
  }

  /// Appends a record to this call.
  ring::Record& operator()(EventKind kind) {
    if (!records_) return thread.unwritten;
    if (thread.polling) [[unlikely]]
      process.flush_polls(thread);
    return process.writer.append().set(enter_, exit_, path_, kind, role_, thread.index);
  }

  [[nodiscard]] Ticks entered() const { return enter_; }
  [[nodiscard]] Role role() const { return role_; }
  [[nodiscard]] bool records() const { return records_; }

  Process& process;
  Thread& thread;
  bool waits_for_collective = false;  // the next non-blocking one that it completes

 private:
  enum class Unseen : std::uint8_t { kNothing, kCommunicator, kOtherJob };

  [[gnu::noinline]] static void count_unseen(ring::Header& header, Unseen unseen, std::uint64_t ticks) {
    if (unseen == Unseen::kCommunicator) ++header.calls_on_unknown_communicators;
    if (unseen == Unseen::kOtherJob) header.ticks_with_other_jobs += std::max<std::uint64_t>(ticks, 1);
  }

  /// About a microsecond. A longer pause between two polls is work, and ends their run.
  static constexpr std::uint64_t kPollGapTicks = 2000;

  void extend_poll_run() {
    if (const std::uint64_t gap = raw(enter_) - raw(thread.poll_run.exit); thread.polling && gap <= kPollGapTicks) {
      thread.ticks_in_mpi += gap;
      thread.poll_run.exit = exit_;
      return;
    }
    if (thread.polling) process.flush_polls(thread);
    const std::uint8_t flags = process.requests.any_active() ? kRequestsOpen : 0;
    thread.poll_run = {enter_, exit_, path_, EventKind::kCall, role_, flags, thread.index};
    thread.polling = true;
    thread.slot->unreported_since.store(enter_, std::memory_order_release);
  }

  ring::PathIndex path_;
  Role role_;
  bool records_;
  Unseen unseen_ = Unseen::kNothing;
  std::uint32_t awaited_ = 0;
  Ticks enter_{1};  // while the probe is dormant, long ago
  Ticks exit_{};
};

/// What `read` learns from a call's datatypes. That is safest once the library has accepted them; but where another
/// thread may free them during the call, it is read before.
template <class Read>
class FromTypes {
 public:
  [[gnu::always_inline]] FromTypes(const Process& process, Read read) : read_(read) {
    if (process.lock.enabled()) [[unlikely]]
      early_ = read();
  }
  [[gnu::always_inline]] auto operator*() const { return early_ ? *early_ : read_(); }

 private:
  Read read_;
  std::optional<std::invoke_result_t<Read>> early_;
};

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
