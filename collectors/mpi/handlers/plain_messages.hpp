// A short way for the cheapest calls, where the probe's own time shows most: a blocking send or receive between two
// given ranks of the world, in a process whose threads need no lock. It does what the handlers would do.
#pragma once

#include "collectors/mpi/handlers/messages.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {

[[gnu::always_inline]] inline bool is_plain(const Process& process, auto /*data*/, int /*count*/, MPI_Datatype /*type*/,
                                            int peer, int tag, MPI_Comm comm, auto... /*status*/) {
  return !process.lock.enabled() && comm == process.library.world && (peer | tag) >= 0;
}

/// All that a dormant probe has to do.
template <Call kCall, class Data, class... Status>
[[gnu::always_inline]] inline int count_plain(Caller caller, Process& process, auto next, Data data, int count,
                                              MPI_Datatype type, int peer, int tag, MPI_Comm comm, Status... status) {
  const Envelope other = Communicators::world_envelope(peer, tag);
  this_thread.outermost = caller;
  const int result = next(data, count, type, peer, tag, comm, status...);
  this_thread.outermost.stack = nullptr;
  if (kCall == Call::kSend && result == MPI_SUCCESS) process.sequencer.count_send(other);
  if (kCall == Call::kRecv && process.library.delivered(result)) process.sequencer.count_receive(other, 0);
  return result;
}

template <Call kCall>
[[gnu::always_inline]] inline bool can_record_plainly(const Process& process) {
  return !process.dormant && process.clock == TickSource::kCycleCounter && !this_thread.thread->polling &&
         process.writer.has_room(1) && (kCall == Call::kSend || !process.sequencer.has_open_receive());
}

template <Call kCall, class Data, class... Status>
[[gnu::always_inline]] inline int record_plain(Caller caller, Process& process, auto next, Data data, int count,
                                               MPI_Datatype type, int peer, int tag, MPI_Comm comm, Status... given) {
  constexpr bool kSends = kCall == Call::kSend;
  constexpr Role kRole = role_of(name_of(kCall));
  Thread& thread = *this_thread.thread;
  const ring::PathIndex path = thread.paths.find(kCall, caller, process.paths, TickSource::kCycleCounter);
  MPI_Status own_status;
  MPI_Status* status = &own_status;
  ((status = given == MPI_STATUS_IGNORE ? status : given), ...);

  this_thread.outermost = caller;
  thread.show_need(0, kSends ? Awaits::kReceiver : Awaits::kSender, Communicators::world_envelope(peer, tag).channel(),
                   peer);

  const Ticks enter = read_ticks(TickSource::kCycleCounter);
  thread.show_call(kRole, path, enter, 1);
  const int result = next(data, count, type, peer, tag, comm, (static_cast<void>(given), status)...);
  const Ticks exit = std::max(enter, read_ticks(TickSource::kCycleCounter));

  ring::Record& record = process.writer.record_after(0);
  record.set(enter, exit, path, kSends ? EventKind::kSend : EventKind::kReceive, kRole, thread.index);
  record.flags = process.requests.any_active() ? kLastOfCall | kRequestsOpen : kLastOfCall;
  if (kSends ? result == MPI_SUCCESS : process.library.delivered(result)) [[likely]] {
    const Envelope other = Communicators::world_envelope(peer, tag);
    record.message.mark = enter;
    // One by one: copying the fields together would wait for their stores.
    record.message.envelope.comm = other.comm;
    record.message.envelope.tag = tag;
    record.message.envelope.peer = other.peer;
    record.message.request = kSends ? 0 : kNoSlot;
    record.message.bytes = kSends ? process.library.bytes(count, type) : Library::received_bytes(*status);
    record.message.sum = kSends ? process.sequencer.count_send(other) : process.sequencer.count_next_receive(other);
  } else {
    record.kind = EventKind::kCall;
  }
  process.writer.commit_some(1);
  thread.show_return(ring::ThreadState::kOutside, exit, raw(exit) - raw(enter));
  this_thread.outermost.stack = nullptr;
  return result;
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
