#include "collectors/mpi/requests.hpp"

#include "collectors/mpi/call_scope.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {

void Requests::add(CallScope& call, Handle handle, Request request) {
  // Open MPI gives all sends that complete at once the same handle, so its earlier holder is done.
  if (Request earlier; take(handle, earlier)) dismiss(call, earlier, nullptr);
  if (const Slot* claimed = by_handle_.find(key_of(handle))) requests_[*claimed].has_lost_handle = true;
  request.handle = key_of(handle);
  request.has_lost_handle = false;
  request.is_plain = request.operation <= Operation::kSend && !request.persistent && !request.has_no_status &&
                     request.comm == nullptr && request.own_send == 0;
  if (!request.persistent && !request.active) start(call, request);
  const Slot slot = requests_.acquire(request);
  Slot* entry = slot == kNoSlot ? nullptr : by_handle_.try_emplace(request.handle);
  if (entry != nullptr) [[likely]] {
    *entry = slot;
    return;
  }
  if (slot != kNoSlot) requests_.release(slot);
  if (request.persistent && request.operation < Operation::kCollective)
    call.process.sequencer.lose_track(request.envelope.peer, request.sends());
  dismiss(call, request, nullptr);
}

bool Requests::knows(Handle handle) const {
  const Slot* slot = by_handle_.find(key_of(handle));
  return slot != nullptr && !requests_[*slot].is_vacant();
}

Slot Requests::claim_idle(Handle handle) {
  const Slot* slot = by_handle_.find(key_of(handle));
  if (!knows(handle) || requests_[*slot].active || std::exchange(requests_[*slot].claimed, true)) return kNoSlot;
  return *slot;
}

void Requests::start(CallScope& call, Slot slot, const MPI_Request* handle) {
  if (slot == kNoSlot) return;
  Request& request = requests_[slot];
  request.claimed = false;
  if (handle == nullptr) return;
  start(call, request);
  if (key_of(*handle) == request.handle) [[likely]]
    return;
  // Open MPI makes a new request while the old one's message is still in the buffer.
  if (!request.has_lost_handle) by_handle_.erase(request.handle);
  const Request moved = request;
  requests_.release(slot);
  add(call, *handle, moved);
}

std::uint32_t Requests::buffer_send(CallScope& call, const Envelope& to, std::uint64_t bytes) {
  Buffered& place = buffered_[buffered_count_++ % kBufferedKept];
  if (place.number != 0) call(EventKind::kSendDone).message.request = place.number;
  place = {to.comm, start_send(call, to, bytes)};
  return place.number;
}

void Requests::flush_buffer(CallScope& call, std::uint32_t comm) {
  for (Buffered& send : buffered_) {
    if (send.number != 0 && (comm == kAnyComm || comm == send.comm))
      call(EventKind::kSendDone).message.request = std::exchange(send.number, 0);
  }
}

Envelope Requests::next_partitioned_channel(const Envelope& envelope, bool sends) {
  std::uint32_t* made = partitioned_.try_emplace(combine(combine(envelope.channel(), raw(envelope.peer)), sends));
  const std::uint64_t id = combine(envelope.comm, made != nullptr ? (*made)++ : 0);
  return {hidden_id(id), envelope.tag, envelope.peer};
}

void Requests::note_ready(CallScope& call, Handle handle, int partitions) {
  const Slot* slot = by_handle_.find(key_of(handle));
  if (slot == nullptr) return;
  Request& request = requests_[*slot];
  if (request.operation != Operation::kPartitionedSend || partitions <= 0) return;
  request.partitions_left -= partitions;
  if (request.partitions_left == 0) request.number = start_send(call, request.envelope, request.bytes);
}

void Requests::start(CallScope& call, Request& request) {
  request.active = true;
  request.posted = call.entered();
  ++active_;
  switch (request.operation) {
    case Operation::kReceive:
      request.number = post(call, request.envelope);
      return;
    case Operation::kSend:
      request.number = start_send(call, request.envelope, request.bytes);
      return;
    case Operation::kBufferedSend:
      request.number = buffer_send(call, request.envelope, request.bytes);
      return;
    case Operation::kPartitionedSend:
      request.partitions_left = request.partitions;
      request.number = request.partitions == 0 ? start_send(call, request.envelope, request.bytes) : 0;
      return;
    case Operation::kCollective:
      request.collective = mix(request.collective) | 4U;  // unlike those of Init and Finalize
      return;
    case Operation::kWithOtherJob:
      return;
  }
}

void Requests::end(CallScope& call, Request& request, const MPI_Status* status) {
  request.active = false;
  --active_;
  if (request.operation == Operation::kReceive) return end_receive(call, request, status);
  if (request.operation == Operation::kCollective) {
    const Communicator& comm = *request.comm;
    ring::Record& record = call(EventKind::kCollective);
    record.flags =
        kNonblocking | (std::exchange(call.waits_for_collective, false) && status != nullptr ? kReceivesBytes : 0);
    record.collective = {{}, request.collective, 0, comm.members, comm.place, {}};
    record.flags |= comm.is_inter ? 0 : kHasDetails;
    record.collective.detail.set(CollectiveDetail::Started<Ticks>{request.posted, comm.id});
  } else if (request.sends() && request.number != 0) {
    if (status != nullptr && Library::cancelled(*status))
      return call.process.sequencer.cancel_send(call, request.envelope, request.number);
    if (request.operation != Operation::kBufferedSend) call(EventKind::kSendDone).message.request = request.number;
  }
}

void Requests::end_receive(CallScope& call, const Request& request, const MPI_Status* status) {
  Process& process = call.process;
  if (request.own_send != 0) call(EventKind::kSendDone).message.request = request.own_send;
  const bool cancelled = status != nullptr && Library::cancelled(*status);
  const bool tells_source = status != nullptr && !request.has_no_status;
  Envelope from = request.envelope;
  if (tells_source) {
    from.tag = status->MPI_TAG;
    if (request.comm != nullptr) from.peer = process.communicators.to_world(*request.comm, status->MPI_SOURCE);
  }
  if (cancelled || from.peer == kAnyPeer || from.tag == kAnyTag) {
    if (!cancelled && !tells_source) process.sequencer.lose_track(from.peer);
    if (!cancelled && tells_source && request.comm != nullptr && request.comm->reaches_other_job) call.meet_other_job();
    return process.sequencer.withdraw(call, request.number);
  }
  const std::uint64_t bytes = tells_source ? Library::received_bytes(*status) : request.bytes;
  process.sequencer.complete(call, request.number, from, bytes, request.posted);
}

void Requests::retire(CallScope& call, Slot slot, const MPI_Status* status) {
  Request& request = requests_[slot];
  end(call, request, status);
  request.claimed = false;
  if (!request.has_lost_handle && (request.persistent || (request.is_plain && requests_.size() <= kMostWithVacancies)))
    return;
  if (!request.has_lost_handle) by_handle_.erase(request.handle);
  if (request.comm != nullptr) call.process.communicators.release(request.comm);
  requests_.release(slot);
}

void Requests::abandon(CallScope& call, Slot slot) { complete(call, slot, Library::cancelled_status()); }

bool Requests::take(Handle handle, Request& request) {
  const Slot* slot = by_handle_.find(key_of(handle));
  if (slot == nullptr || requests_[*slot].claimed) return false;
  request = requests_[*slot];
  requests_.release(*slot);
  by_handle_.erase(key_of(handle));
  if (!request.is_vacant()) return true;
  request = {};
  return false;
}

void Requests::dismiss(CallScope& call, Request& request, const MPI_Status* status) {
  if (request.active) end(call, request, status);
  call.process.communicators.release(request.comm);
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
