// Handlers for the calls that send, receive and probe. Each takes the library's function and the call's arguments.
#pragma once

#include <tuple>

#include "collectors/mpi/call_scope.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY::handlers {

/// One end of a message, as a call's arguments name it.
class Endpoint {
 public:
  [[gnu::always_inline]] Endpoint(CallScope& call, MPI_Comm handle, int peer, int tag, bool sends)
      : call_(call), comm_(call.communicator(handle)), wildcard_(!sends && peer == MPI_ANY_SOURCE) {
    if (comm_ == nullptr) return;
    envelope_ = call.process.communicators.envelope(*comm_, peer, tag);
    if (envelope_.peer == kNoRank) [[unlikely]] {
      outside_ = comm_->reaches_other_job && peer != MPI_PROC_NULL;
      if (!wildcard_) comm_ = nullptr;
      if (!wildcard_ && outside_) call.meet_other_job();
    }

    // Another thread may free it during the call, and only a wildcard needs it afterwards.
    if (wildcard_) ++comm_->users;
  }
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  [[gnu::always_inline]] ~Endpoint() {
    if (wildcard_ && comm_ != nullptr) call_.process.communicators.release(comm_);
  }

  void await(Awaits kind) const {
    if (comm_ != nullptr || outside_) call_.await(outside_ ? Awaits::kUnknown : kind, envelope_);
  }

  void sent(const auto& bytes) const {
    Process& process = call_.process;
    if (comm_ == nullptr) return;
    if (call_.records()) {
      process.sequencer.send(call_, envelope_, *bytes, call_.entered());
    } else {
      process.sequencer.count_send(envelope_);
    }
  }

  void received(const MPI_Status& status, std::uint8_t flags = 0) const {
    const Envelope from = source(status);
    if (from.peer == kNoRank && outside_) call_.meet_other_job();
    if (from.peer == kNoRank) return;
    if (!call_.records()) return call_.process.sequencer.count_receive(from, flags);
    call_.process.sequencer.receive(call_, from, Library::received_bytes(status), call_.entered(), flags);
  }

  /// A matched probe sees the message, and keeps its place on the channel for the receive to come.
  void matched(MPI_Message message, const MPI_Status& status) const {
    received(status, kPeek);
    if (const Envelope from = source(status); from.peer != kNoRank) {
      call_.process.requests.add(call_, message, {.envelope = from});
    }
  }

  /// Null unless the other end is, or may be, a rank of this job.
  [[nodiscard]] const Envelope* envelope() const { return comm_ != nullptr ? &envelope_ : nullptr; }

  void add_request(MPI_Request handle, Request request) const {
    if (comm_ == nullptr) {
      request.operation = Operation::kWithOtherJob;
      if (outside_) call_.process.requests.add(call_, handle, request);
      return;
    }

    request.envelope = envelope_;
    if (wildcard_) ++(request.comm = comm_)->users;
    call_.process.requests.add(call_, handle, request);
  }

 private:
  [[nodiscard]] Envelope source(const MPI_Status& status) const {
    if (comm_ == nullptr) return {.peer = kNoRank};
    const WorldRank peer = wildcard_ ? call_.process.communicators.to_world(*comm_, status.MPI_SOURCE) : envelope_.peer;
    return {envelope_.comm, status.MPI_TAG, peer};
  }

  CallScope& call_;
  Communicator* comm_;
  Envelope envelope_{};
  bool wildcard_;
  bool outside_ = false;  // the other end is, or may be, in another job
};

/// Stands in for a status that the program ignores.
class Status {
 public:
  explicit Status(MPI_Status* given) : status_(given == MPI_STATUS_IGNORE ? &own_ : given) {}
  Status(const Status&) = delete;
  Status& operator=(const Status&) = delete;
  ~Status() = default;

  [[nodiscard]] MPI_Status* get() const { return status_; }
  const MPI_Status& operator*() const { return *status_; }

 private:
  MPI_Status own_;  // only read once the library has filled it
  MPI_Status* status_;
};

auto bytes_of(const CallScope& call, auto count, MPI_Datatype type) {
  return FromTypes(call.process, [&call, count, type] { return call.process.library.bytes(count, type); });
}

int timed(CallScope& call, auto next, auto... arguments) { return call.run(next, arguments...); }

int send(CallScope& call, auto next, const void* data, auto count, MPI_Datatype type, int peer, int tag,
         MPI_Comm comm) {
  const Endpoint to(call, comm, peer, tag, true);
  to.await(Awaits::kReceiver);
  const auto bytes = bytes_of(call, count, type);
  const int result = call.run(next, data, count, type, peer, tag, comm);
  if (result == MPI_SUCCESS) to.sent(bytes);
  return result;
}

int buffer_send(CallScope& call, auto next, const void* data, auto count, MPI_Datatype type, int peer, int tag,
                MPI_Comm comm) {
  const Endpoint to(call, comm, peer, tag, true);
  const auto bytes = bytes_of(call, count, type);
  const int result = call.run(next, data, count, type, peer, tag, comm);
  if (result == MPI_SUCCESS && to.envelope() != nullptr)
    call.process.requests.buffer_send(call, *to.envelope(), *bytes);
  return result;
}

int flush_buffer(CallScope& call, auto next, auto... words) {
  const int result = call.run(next, words...);
  if (result == MPI_SUCCESS) call.process.requests.flush_buffer(call, kAnyComm);
  return result;
}

int flush_buffer_of(CallScope& call, auto next, Word handle, auto... words) {
  const int result = call.run(next, handle, words...);
  if (const Communicator* comm = result == MPI_SUCCESS ? call.communicator(as<MPI_Comm>(handle)) : nullptr)
    call.process.requests.flush_buffer(call, short_id(comm->id));
  return result;
}

int request_send(Operation operation, bool persistent, CallScope& call, auto next, const void* data, auto count,
                 MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request* request) {
  const Endpoint to(call, comm, peer, tag, true);
  const auto bytes = bytes_of(call, count, type);
  const int result = call.run(next, data, count, type, peer, tag, comm, request);
  if (result == MPI_SUCCESS) {
    to.add_request(*request, {.bytes = *bytes, .operation = operation, .persistent = persistent});
  }
  return result;
}

int start_send(CallScope& call, auto... arguments) { return request_send(Operation::kSend, false, call, arguments...); }
int prepare_send(CallScope& call, auto... arguments) {
  return request_send(Operation::kSend, true, call, arguments...);
}
int start_buffered_send(CallScope& call, auto... arguments) {
  return request_send(Operation::kBufferedSend, false, call, arguments...);
}
int prepare_buffered_send(CallScope& call, auto... arguments) {
  return request_send(Operation::kBufferedSend, true, call, arguments...);
}

int receive(CallScope& call, auto next, void* data, auto count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
            MPI_Status* given) {
  const Endpoint from(call, comm, peer, tag, false);
  const Status status(given);
  from.await(Awaits::kSender);
  const int result = call.run(next, data, count, type, peer, tag, comm, status.get());
  if (call.process.library.delivered(result)) from.received(*status);
  return result;
}

int request_receive(bool persistent, CallScope& call, auto next, void* data, auto count, MPI_Datatype type, int peer,
                    int tag, MPI_Comm comm, MPI_Request* request) {
  const Endpoint from(call, comm, peer, tag, false);
  const int result = call.run(next, data, count, type, peer, tag, comm, request);
  if (result == MPI_SUCCESS) from.add_request(*request, {.persistent = persistent});
  return result;
}

int post_receive(CallScope& call, auto... arguments) { return request_receive(false, call, arguments...); }
int prepare_receive(CallScope& call, auto... arguments) { return request_receive(true, call, arguments...); }

/// `run(status)` calls the library.
int exchange(CallScope& call, MPI_Comm comm, auto count, MPI_Datatype type, int to_peer, int to_tag, int from_peer,
             int from_tag, MPI_Status* given, auto run) {
  const Endpoint to(call, comm, to_peer, to_tag, true);
  const Endpoint from(call, comm, from_peer, from_tag, false);
  const Status status(given);
  to.await(Awaits::kReceiver);
  from.await(Awaits::kSender);
  const auto bytes = bytes_of(call, count, type);
  const int result = run(status.get());
  if (call.process.library.delivered(result)) {
    to.sent(bytes);
    from.received(*status);
  }
  return result;
}

int send_and_receive(CallScope& call, auto next, const void* out, auto out_count, MPI_Datatype out_type, int to,
                     int to_tag, void* in, auto in_count, MPI_Datatype in_type, int from, int from_tag, MPI_Comm comm,
                     MPI_Status* given) {
  return exchange(call, comm, out_count, out_type, to, to_tag, from, from_tag, given, [&](MPI_Status* status) {
    return call.run(next, out, out_count, out_type, to, to_tag, in, in_count, in_type, from, from_tag, comm, status);
  });
}

int send_and_replace(CallScope& call, auto next, void* data, auto count, MPI_Datatype type, int to, int to_tag,
                     int from, int from_tag, MPI_Comm comm, MPI_Status* given) {
  return exchange(call, comm, count, type, to, to_tag, from, from_tag, given, [&](MPI_Status* status) {
    return call.run(next, data, count, type, to, to_tag, from, from_tag, comm, status);
  });
}

/// One request for a send and a receive.
template <class Count>
int start_exchange(CallScope& call, auto next, Word data, Word count, Word type, Word peer, Word tag, auto... words) {
  const auto comm = as<MPI_Comm>(from_end<1>(words...));
  const Endpoint to(call, comm, as<int>(peer), as<int>(tag), true);
  const Endpoint from(call, comm, as<int>(from_end<3>(words...)), as<int>(from_end<2>(words...)), false);
  const auto bytes = bytes_of(call, as<Count>(count), as<MPI_Datatype>(type));
  const int result = call.run(next, data, count, type, peer, tag, words...);
  if (result != MPI_SUCCESS) return result;
  MPI_Request handle = *as<MPI_Request*>(from_end<0>(words...));
  if (from.envelope() == nullptr) {
    (to.envelope() != nullptr || as<int>(from_end<3>(words...)) == MPI_PROC_NULL ? to : from)
        .add_request(handle, {.bytes = *bytes, .operation = Operation::kSend});
    return result;
  }
  const std::uint32_t send =
      to.envelope() != nullptr ? call.process.requests.start_send(call, *to.envelope(), *bytes) : 0;
  from.add_request(handle, {.own_send = send, .has_no_status = !call.process.library.exchanges_have_status});
  return result;
}

template <bool kSends>
int prepare_partitions(CallScope& call, auto next, Word data, Word partitions, Word count, Word type, Word peer,
                       Word tag, Word comm, Word info, Word handle) {
  const Endpoint other(call, as<MPI_Comm>(comm), as<int>(peer), as<int>(tag), true);
  const auto bytes = bytes_of(call, as<int>(partitions) * as<MPI_Count>(count), as<MPI_Datatype>(type));
  const int result = call.run(next, data, partitions, count, type, peer, tag, comm, info, handle);
  if (result != MPI_SUCCESS) return result;
  Request request{.bytes = *bytes,
                  .partitions = as<int>(partitions),
                  .operation = kSends ? Operation::kPartitionedSend : Operation::kReceive,
                  .has_no_status = true,
                  .persistent = true};
  if (other.envelope() == nullptr) {
    other.add_request(*as<MPI_Request*>(handle), request);
  } else {
    request.envelope = call.process.requests.next_partitioned_channel(*other.envelope(), kSends);
    call.process.requests.add(call, *as<MPI_Request*>(handle), request);
  }
  return result;
}

int ready_partitions(CallScope& call, int count, auto next, auto... words) {
  const int result = call.run(next, words...);
  if (result == MPI_SUCCESS) call.process.requests.note_ready(call, as<MPI_Request>(from_end<0>(words...)), count);
  return result;
}

int ready_partition(CallScope& call, auto next, auto... words) { return ready_partitions(call, 1, next, words...); }

int ready_partition_range(CallScope& call, auto next, Word low, Word high, Word request) {
  return ready_partitions(call, as<int>(high) - as<int>(low) + 1, next, low, high, request);
}

int ready_partition_list(CallScope& call, auto next, Word count, Word list, Word request) {
  return ready_partitions(call, as<int>(count), next, count, list, request);
}

int probe(CallScope& call, auto next, int peer, int tag, MPI_Comm comm, MPI_Status* given) {
  const Endpoint from(call, comm, peer, tag, false);
  const Status status(given);
  from.await(Awaits::kSender);
  const int result = call.run(next, peer, tag, comm, status.get());
  if (result == MPI_SUCCESS) from.received(*status, kPeek);
  return result;
}

int try_probe(CallScope& call, auto next, int peer, int tag, MPI_Comm comm, int* found, MPI_Status* given) {
  const Endpoint from(call, comm, peer, tag, false);
  const Status status(given);
  from.await(Awaits::kSender);
  const int result = call.run(next, peer, tag, comm, found, status.get());
  if (result == MPI_SUCCESS && *found != 0) from.received(*status, kPeek);
  return result;
}

int matched_probe(CallScope& call, auto next, int peer, int tag, MPI_Comm comm, MPI_Message* message,
                  MPI_Status* given) {
  const Endpoint from(call, comm, peer, tag, false);
  const Status status(given);
  from.await(Awaits::kSender);
  const int result = call.run(next, peer, tag, comm, message, status.get());
  if (result == MPI_SUCCESS) from.matched(*message, *status);
  return result;
}

int try_matched_probe(CallScope& call, auto next, int peer, int tag, MPI_Comm comm, int* found, MPI_Message* message,
                      MPI_Status* given) {
  const Endpoint from(call, comm, peer, tag, false);
  const Status status(given);
  from.await(Awaits::kSender);
  const int result = call.run(next, peer, tag, comm, found, message, status.get());
  if (result == MPI_SUCCESS && *found != 0) from.matched(*message, *status);
  return result;
}

int receive_matched(CallScope& call, auto next, void* data, auto count, MPI_Datatype type, MPI_Message* message,
                    MPI_Status* given) {
  Request request;
  const bool known = message != nullptr && call.process.requests.take(*message, request);
  const Status status(given);
  const int result = call.run(next, data, count, type, message, status.get());
  request.posted = call.entered();
  if (known)
    call.process.requests.dismiss(call, request, call.process.library.delivered(result) ? status.get() : nullptr);
  return result;
}

int post_matched(CallScope& call, auto next, void* data, auto count, MPI_Datatype type, MPI_Message* message,
                 MPI_Request* handle) {
  Request request;
  const bool known = message != nullptr && call.process.requests.take(*message, request);
  const int result = call.run(next, data, count, type, message, handle);
  request.posted = call.entered();
  if (known && result == MPI_SUCCESS) call.process.requests.add(call, *handle, request);
  if (known && result != MPI_SUCCESS) call.process.requests.dismiss(call, request, nullptr);
  return result;
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY::handlers
