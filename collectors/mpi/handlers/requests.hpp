// Handlers for the calls that start, complete and free requests.
#pragma once

#include "collectors/mpi/handlers/messages.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY::handlers {

/// The requests that were passed to one Wait or Test.
class Claims {
 public:
  Claims(CallScope& call, int count, const MPI_Request* handles) : call_(call), requests_(call.process.requests) {
    if (count <= 0 || handles == nullptr) return;
    slots_ = call.thread.requests.reserve(static_cast<std::size_t>(count));
    own_statuses_ = call.thread.statuses.reserve(static_cast<std::size_t>(count));
    if (slots_ == nullptr || own_statuses_ == nullptr) return;
    bool has_messages = false;
    for (; count_ < count; ++count_) {
      const Slot slot = slots_[count_] = requests_.claim(handles[count_]);
      if (slot == kNoSlot) {
        call.await_unknown(handles[count_]);
        has_strangers_ = has_strangers_ || (is_injected && handles[count_] != call.process.library.null_request &&
                                            !requests_.knows(handles[count_]));
      } else if (const Request& request = requests_[slot]; request.operation >= Operation::kCollective) {
        call.await_unknown(handles[count_]);
        if (request.operation == Operation::kCollective) last_collective_ = count_;
        if (request.operation == Operation::kWithOtherJob) call.meet_other_job();
      } else {
        has_messages = true;
        const bool may_come_from_outside = request.comm != nullptr && request.comm->reaches_other_job;
        call.await(may_come_from_outside ? Awaits::kUnknown
                   : request.sends()     ? Awaits::kReceiver
                                         : Awaits::kSender,
                   request.envelope);
      }
    }

    // A call books one wait at most, and its messages come first.
    if (has_messages || call.role() == Role::kPoll) last_collective_ = -1;
  }
  /// Takes over some that were claimed already.
  Claims(CallScope& call, Slot* slots, int count)
      : call_(call), requests_(call.process.requests), slots_(slots), count_(count) {}
  Claims(const Claims&) = delete;
  Claims& operator=(const Claims&) = delete;
  ~Claims() {
    for (int index = 0; index < count_; ++index) {
      if (slots_[index] != kNoSlot) requests_.unclaim(call_, slots_[index]);
    }
  }

  [[nodiscard]] MPI_Status* statuses(MPI_Status* given) const {
    return given == MPI_STATUSES_IGNORE && count_ > 0 ? own_statuses_ : given;
  }

  /// Whether a call that completes several requests has set its outputs.
  [[nodiscard]] bool has_outputs(int result) const {
    return count_ > 0 && (result == MPI_SUCCESS || call_.process.library.is(result, MPI_ERR_IN_STATUS));
  }

  void complete(int index, const MPI_Status& status) {
    call_.waits_for_collective = index == last_collective_ || (last_collective_ >= 0 && call_.role() == Role::kWaitAny);
    if (const Slot slot = take(index); slot != kNoSlot) {
      requests_.complete(call_, slot, status);
      if (call_.role() == Role::kWaitAny) last_collective_ = -1;
    } else if (has_strangers_ && status.MPI_SOURCE >= 0 && status.MPI_TAG >= 0) {
      call_(EventKind::kGap);  // a receive from before the probe came has taken a message
    }
  }

  /// The same in a call that completes several, where each status may hold an error of its own.
  void complete(int index, const MPI_Status& status, int result) {
    const Library& library = call_.process.library;
    if (result == MPI_SUCCESS || library.delivered(status.MPI_ERROR)) return complete(index, status);
    if (library.is(status.MPI_ERROR, MPI_ERR_PENDING)) return;
    if (const Slot slot = take(index); slot != kNoSlot) requests_.abandon(call_, slot);
  }

  void complete_all(const MPI_Status* statuses, int result) {
    for (int index = 0; index < count_; ++index) complete(index, statuses[index], result);
  }

 private:
  Slot take(int index) { return index >= 0 && index < count_ ? std::exchange(slots_[index], kNoSlot) : kNoSlot; }

  CallScope& call_;
  Requests& requests_;
  Slot* slots_ = nullptr;
  MPI_Status* own_statuses_ = nullptr;
  int count_ = 0;
  int last_collective_ = -1;
  bool has_strangers_ = false;
};

int start(CallScope& call, auto next, MPI_Request* request) {
  const Slot slot = request != nullptr ? call.process.requests.claim_idle(*request) : kNoSlot;
  const int result = call.run(next, request);
  call.process.requests.start(call, slot, result == MPI_SUCCESS ? request : nullptr);
  return result;
}

int start_all(CallScope& call, auto next, int count, MPI_Request* requests) {
  Slot* slots =
      count > 0 && requests != nullptr ? call.thread.requests.reserve(static_cast<std::size_t>(count)) : nullptr;
  const int known = slots != nullptr ? count : 0;
  for (int index = 0; index < known; ++index) slots[index] = call.process.requests.claim_idle(requests[index]);
  const int result = call.run(next, count, requests);
  for (int index = 0; index < known; ++index)
    call.process.requests.start(call, slots[index], result == MPI_SUCCESS ? &requests[index] : nullptr);
  return result;
}

int wait(CallScope& call, auto next, MPI_Request* request, MPI_Status* given) {
  Claims claims(call, 1, request);
  const Status status(given);
  const int result = call.run(next, request, status.get());
  if (call.process.library.delivered(result)) claims.complete(0, *status);
  return result;
}

int test(CallScope& call, auto next, MPI_Request* request, int* done, MPI_Status* given) {
  Claims claims(call, 1, request);
  const Status status(given);
  const int result = call.run(next, request, done, status.get());
  if (call.process.library.delivered(result) && *done != 0) claims.complete(0, *status);
  return result;
}

int wait_any(CallScope& call, auto next, int count, MPI_Request* requests, int* index, MPI_Status* given) {
  Claims claims(call, count, requests);
  const Status status(given);
  const int result = call.run(next, count, requests, index, status.get());
  if (call.process.library.delivered(result)) claims.complete(*index, *status);
  return result;
}

int test_any(CallScope& call, auto next, int count, MPI_Request* requests, int* index, int* done, MPI_Status* given) {
  Claims claims(call, count, requests);
  const Status status(given);
  const int result = call.run(next, count, requests, index, done, status.get());
  if (call.process.library.delivered(result) && *done != 0) claims.complete(*index, *status);
  return result;
}

int wait_all(CallScope& call, auto next, int count, MPI_Request* requests, MPI_Status* given) {
  Claims claims(call, count, requests);
  MPI_Status* statuses = claims.statuses(given);
  const int result = call.run(next, count, requests, statuses);
  if (claims.has_outputs(result)) claims.complete_all(statuses, result);
  return result;
}

int test_all(CallScope& call, auto next, int count, MPI_Request* requests, int* done, MPI_Status* given) {
  Claims claims(call, count, requests);
  MPI_Status* statuses = claims.statuses(given);
  const int result = call.run(next, count, requests, done, statuses);
  if (claims.has_outputs(result) && *done != 0) claims.complete_all(statuses, result);
  return result;
}

int complete_some(CallScope& call, auto next, int count, MPI_Request* requests, int* done, int* indices,
                  MPI_Status* given) {
  Claims claims(call, count, requests);
  MPI_Status* statuses = claims.statuses(given);
  const int result = call.run(next, count, requests, done, indices, statuses);
  if (claims.has_outputs(result)) {
    for (int place = 0; place < *done; ++place) claims.complete(indices[place], statuses[place], result);
  }
  return result;
}

int free_request(CallScope& call, auto next, MPI_Request* handle) {
  Request request;
  const bool known = handle != nullptr && call.process.requests.take(*handle, request);
  MPI_Status status{};
  int done = 0;
  const int result = call.run([&] {
    // The last chance to learn whether a receive was cancelled, or where its message came from.
    if (known && request.active && request.operation == Operation::kReceive)
      call.process.library.request_status(*handle, &done, &status);
    return next(handle);
  });
  if (known) call.process.requests.dismiss(call, request, done != 0 ? &status : nullptr);
  return result;
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY::handlers
