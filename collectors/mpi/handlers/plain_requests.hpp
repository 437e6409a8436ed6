// A short way for the calls of a halo exchange: Isend and Irecv with a given rank, and the Wait or Waitall for them, in
// a process in which only one thread has called MPI. It does what the handlers would do, and leaves anything unusual to
// them.
#pragma once

#include "collectors/mpi/handlers/requests.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {

/// A CallScope that stays in registers.
template <Call kCall>
class PlainCall {
 public:
  /// It needs the lock.
  [[gnu::always_inline]] static bool can_record(const Process& process, std::uint32_t records) {
    return !process.dormant && process.clock == TickSource::kCycleCounter && !this_thread.thread->polling &&
           process.writer.has_room(records);
  }

  [[gnu::always_inline]] PlainCall(Caller caller, Process& watched)
      : process(watched),
        thread_(*this_thread.thread),
        path_(thread_.paths.find(kCall, caller, process.paths, TickSource::kCycleCounter)) {
    this_thread.outermost = caller;
  }

  [[gnu::always_inline]] int run(std::uint32_t needs, auto next, auto... arguments) {
    enter_ = read_ticks(TickSource::kCycleCounter);
    thread_.show_call(kRole, path_, enter_, needs);
    const int result = next(arguments...);
    exit_ = std::max(enter_, read_ticks(TickSource::kCycleCounter));
    is_alone_ = process.lock.try_lock_alone();
    return result;
  }

  /// If not, a second thread has come during the call, and only hand_over() may follow.
  [[nodiscard]] bool is_alone() const { return is_alone_; }

  [[gnu::always_inline]] ring::Record& operator()(EventKind kind) {
    last_ = &process.writer.record_after(records_++);
    return last_->set(enter_, exit_, path_, kind, kRole, thread_.index);
  }

  [[nodiscard]] Ticks entered() const { return enter_; }

  [[gnu::always_inline]] void finish() {
    if (records_ == 0) [[unlikely]]
      (*this)(EventKind::kCall);
    last_->flags |= process.requests.any_active() ? kLastOfCall | kRequestsOpen : kLastOfCall;
    process.writer.commit_some(records_);
    process.lock.unlock_alone();
    thread_.show_return(ring::ThreadState::kOutside, exit_, raw(exit_) - raw(enter_));
    this_thread.outermost.stack = nullptr;
  }

  /// In place of finish(): `rest(scope)` does what is left.
  [[gnu::always_inline]] void hand_over(auto rest) {
    if (is_alone_) {
      process.writer.keep_open(records_);
    } else {
      process.lock.lock();
      exit_ = std::max(enter_, process.lock.stamp(TickSource::kCycleCounter));
    }
    finish_in_scope(process, path_, enter_, exit_, rest);
    this_thread.outermost.stack = nullptr;
  }

  Process& process;

 private:
  static constexpr Role kRole = role_of(name_of(kCall));

  [[gnu::noinline, gnu::cold]] static void finish_in_scope(Process& process, ring::PathIndex path, Ticks enter,
                                                           Ticks exit, auto rest) {
    CallScope scope(process, *this_thread.thread, path, kRole, true);
    scope.has_run(enter, exit);
    rest(scope);
  }

  Thread& thread_;
  ring::PathIndex path_;
  std::uint32_t records_ = 0;
  ring::Record* last_ = nullptr;
  Ticks enter_{};
  Ticks exit_{};
  bool is_alone_ = false;
};

/// Nothing, if the call is not plain, and has not been made.
template <Call kCall>
[[gnu::always_inline]] inline std::optional<int> start_plain(Caller caller, Process& process, auto next, auto data,
                                                             int count, MPI_Datatype type, int peer, int tag,
                                                             MPI_Comm handle, MPI_Request* request) {
  constexpr Operation kOperation = kCall == Call::kIsend ? Operation::kSend : Operation::kReceive;
  if (!process.lock.try_lock_alone()) [[unlikely]]
    return std::nullopt;
  Communicator* comm =
      PlainCall<kCall>::can_record(process, 2) && tag >= 0 ? process.communicators.find(handle) : nullptr;
  const Envelope other = comm != nullptr ? process.communicators.envelope(*comm, peer, tag) : Envelope{.peer = kNoRank};
  process.lock.unlock_alone();
  if (other.peer == kNoRank) [[unlikely]]
    return std::nullopt;

  const FromTypes size(process, [&] { return kCall == Call::kIsend ? process.library.bytes(count, type) : 0; });
  PlainCall<kCall> call(caller, process);
  const int result = call.run(0, next, data, count, type, peer, tag, handle, request);
  const std::uint64_t bytes = result == MPI_SUCCESS ? *size : 0;
  if (call.is_alone() &&
      (result != MPI_SUCCESS || process.requests.add_plain(call, *request, kOperation, other, bytes))) [[likely]] {
    call.finish();
  } else {
    call.hand_over([=](CallScope& scope) {
      if (result == MPI_SUCCESS)
        scope.process.requests.add(scope, *request, {.envelope = other, .bytes = bytes, .operation = kOperation});
    });
  }
  return result;
}

/// Claims the requests and shows what they need, unless one is not plain. Returns how many needs there are.
[[gnu::always_inline]] inline std::optional<std::uint32_t> claim_plain(Process& process, const MPI_Request* handles,
                                                                       int count, Slot* slots) {
  const Thread& thread = *this_thread.thread;
  std::uint32_t needs = 0;
  for (int index = 0; index < count; ++index) {
    const Slot slot = slots[index] = process.requests.claim(handles[index]);
    if (slot != kNoSlot && process.requests[slot].is_plain) [[likely]] {
      const Request& request = process.requests[slot];
      thread.show_need(needs++, request.operation == Operation::kSend ? Awaits::kReceiver : Awaits::kSender,
                       request.envelope.channel(), raw(request.envelope.peer));
    } else if (slot != kNoSlot || is_injected) {
      for (; index >= 0; --index) {
        if (slots[index] != kNoSlot) process.requests.give_back(slots[index]);
      }
      return std::nullopt;
    } else if (handles[index] != process.library.null_request) {
      thread.show_need(needs++, Awaits::kUnknown, 0, 0);
    }
  }
  return needs;
}

template <Call kCall>
[[gnu::always_inline]] inline std::optional<int> wait_plain(Caller caller, Process& process, auto next, int count,
                                                            MPI_Request* handles, MPI_Status* given) {
  constexpr int kMost = kCall == Call::kWait ? 1 : ring::kMaxAwaited;
  if (count <= 0 || count > kMost || handles == nullptr || !process.lock.try_lock_alone()) [[unlikely]]
    return std::nullopt;
  std::array<Slot, kMost> slots;
  const std::optional<std::uint32_t> needs =
      PlainCall<kCall>::can_record(process, count) ? claim_plain(process, handles, count, slots.data()) : std::nullopt;
  process.lock.unlock_alone();
  if (!needs) [[unlikely]]
    return std::nullopt;

  std::array<MPI_Status, kMost> own;
  // It is the same as MPI_STATUS_IGNORE in both kinds of library.
  MPI_Status* statuses = given == MPI_STATUSES_IGNORE ? own.data() : given;
  PlainCall<kCall> call(caller, process);
  int result = MPI_SUCCESS;
  if constexpr (kCall == Call::kWait) {
    result = call.run(*needs, next, handles, statuses);
  } else {
    result = call.run(*needs, next, count, handles, statuses);
  }
  int done = 0;
  while (call.is_alone() && result == MPI_SUCCESS && done < count &&
         (slots[done] == kNoSlot || process.requests.complete_plain(call, slots[done], statuses[done])))
    ++done;
  if (done == count) [[likely]] {
    call.finish();
    return result;
  }
  call.hand_over([rest = slots.data() + done, left = count - done, status = statuses + done, result](CallScope& scope) {
    handlers::Claims claims(scope, rest, left);
    if (kCall == Call::kWait && scope.process.library.delivered(result)) claims.complete(0, *status);
    if (kCall != Call::kWait && claims.has_outputs(result)) claims.complete_all(status, result);
  });
  return result;
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
