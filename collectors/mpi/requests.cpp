#include "collectors/mpi/requests.hpp"

#include "collectors/mpi/call_scope.hpp"

namespace waitline::probe {

void Requests::add(CallScope& call, Handle handle, Request request) {
  // Open MPI gives all sends that complete at once the same handle, so its earlier holder is done.
  if (Request earlier; take(handle, earlier)) dismiss(call, earlier, nullptr);
  request.handle = key_of(handle);
  if (!request.persistent && !request.active) start(call, request);
  const Slot slot = requests_.acquire(request);
  Slot* entry = slot == kNoSlot ? nullptr : by_handle_.try_emplace(request.handle);
  if (entry != nullptr) [[likely]] {
    *entry = slot;
    return;
  }
  if (slot != kNoSlot) requests_.release(slot);
  if (request.persistent) call.process.sequencer.lose_track(request.envelope.peer, request.sends);
  dismiss(call, request, nullptr);
}

void Requests::start(CallScope& call, Handle handle) {
  const Slot* slot = by_handle_.find(key_of(handle));
  if (slot != nullptr && !requests_[*slot].active) start(call, requests_[*slot]);
}

void Requests::start(CallScope& call, Request& request) {
  Sequencer<Ticks>& sequencer = call.process.sequencer;
  request.active = true;
  request.posted = call.entered();
  ++active_;
  if (request.operation != 0) return;
  if (request.sends) {
    request.number = ++sends_;
    sequencer.send(call, request.envelope, request.bytes, call.entered(), request.number, kNonblocking);
  } else {
    request.number = sequencer.post(request.envelope);
    call(EventKind::kPost).message = {request.posted, 0, 0, request.envelope, request.number};
  }
}

void Requests::end(CallScope& call, Request& request, const MPI_Status* status) {
  Process& process = call.process;
  request.active = false;
  --active_;
  if (request.operation != 0) {
    const Communicator& comm = *request.comm;
    ring::Record& record = call(EventKind::kCollective);
    record.flags =
        kNonblocking | (std::exchange(call.waits_for_collective, false) && status != nullptr ? kReceivesBytes : 0);
    record.collective = {Duration{raw(request.posted)}, 0ns, request.operation, 0, comm.peer_count, comm.member, {}};
    return;
  }
  const bool cancelled = status != nullptr && Library::cancelled(*status);
  if (request.sends) {
    if (cancelled) return process.sequencer.cancel_send(call, request.envelope, request.number);
    call(EventKind::kSendDone).message.request = request.number;
    return;
  }
  Envelope from = request.envelope;
  if (status != nullptr) {
    from.tag = status->MPI_TAG;
    if (request.comm != nullptr) from.peer = process.communicators.to_world(*request.comm, status->MPI_SOURCE);
  }
  if (cancelled || from.peer == kAnyPeer || from.tag == kAnyTag) {
    if (status == nullptr) process.sequencer.lose_track(from.peer);
    return process.sequencer.withdraw(call, request.number);
  }
  const std::uint64_t bytes = status == nullptr ? 0 : Library::received_bytes(*status);
  process.sequencer.complete(call, request.number, from, bytes, request.posted);
}

void Requests::retire(CallScope& call, Slot slot) {
  Request& request = requests_[slot];
  request.claimed = false;
  if (request.persistent) return;
  // Another thread may have been given the same handle meanwhile.
  if (const Slot* entry = by_handle_.find(request.handle); entry != nullptr && *entry == slot)
    by_handle_.erase(request.handle);
  if (request.comm != nullptr) call.process.communicators.release(request.comm);
  requests_.release(slot);
}

void Requests::complete(CallScope& call, Slot slot, const MPI_Status& status) {
  end(call, requests_[slot], &status);
  retire(call, slot);
}

void Requests::abandon(CallScope& call, Slot slot) { complete(call, slot, Library::cancelled_status()); }

void Requests::unclaim(CallScope& call, Slot slot) {
  Request& request = requests_[slot];
  request.claimed = false;
  if (const Slot* entry = by_handle_.find(request.handle); entry != nullptr && *entry == slot) return;
  end(call, request, nullptr);
  retire(call, slot);
}

bool Requests::take(Handle handle, Request& request) {
  const Slot* slot = by_handle_.find(key_of(handle));
  if (slot == nullptr || requests_[*slot].claimed) return false;
  request = requests_[*slot];
  requests_.release(*slot);
  by_handle_.erase(key_of(handle));
  return true;
}

void Requests::dismiss(CallScope& call, Request& request, const MPI_Status* status) {
  if (request.active) end(call, request, status);
  call.process.communicators.release(request.comm);
}

}  // namespace waitline::probe
