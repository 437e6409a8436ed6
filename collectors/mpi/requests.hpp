// Follows point-to-point requests from their start to their completion.
#pragma once

#include "collectors/mpi/communicators.hpp"
#include "core/containers/slab.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {

class CallScope;

enum class Operation : std::uint8_t {
  kReceive,
  kSend,
  kBufferedSend,     // it lasts until its buffer is flushed
  kPartitionedSend,  // it begins once all partitions are ready
  kCollective,
  kWithOtherJob,
};

struct Request {
  std::uint64_t handle = 0;
  Envelope envelope{};
  std::uint32_t number = 0;      // of a send, counted up; of a receive, its place with the sequencer
  Communicator* comm = nullptr;  // of a collective, and to translate a wildcard's source
  std::uint64_t bytes = 0;
  Ticks posted{};
  std::uint64_t collective = 0;  // its id, which changes with each start
  std::uint32_t own_send = 0;    // of the receive of an Isendrecv: the number of its send
  std::int32_t partitions = 0;
  std::int32_t partitions_left = 0;
  Operation operation = Operation::kReceive;
  bool has_no_status = false;  // that says where its message came from
  bool persistent = false;
  bool active = false;
  bool claimed = false;          // a call that may complete it is under way
  bool is_plain = false;         // a send, or a receive from a given rank, as Isend and Irecv make them
  bool has_lost_handle = false;  // to a request of another thread, during that call

  /// It has completed, and keeps its place for the next request with its handle. Libraries use a few over and over.
  [[nodiscard]] bool is_vacant() const { return !active && !persistent; }

  [[nodiscard]] bool sends() const { return operation > Operation::kReceive && operation < Operation::kCollective; }
};

class Requests {
 public:
  /// Starts the request unless it is persistent or active already.
  void add(CallScope& call, Handle handle, Request request);
  /// The same for a plain one, if it can take the place of its handle's last holder.
  [[gnu::always_inline]] bool add_plain(auto& call, Handle handle, Operation operation, const Envelope& envelope,
                                        std::uint64_t bytes) {
    const Slot* slot = by_handle_.find(key_of(handle));
    if (slot == nullptr) return false;
    Request& request = requests_[*slot];
    if (!request.is_plain || (request.active && (request.claimed || !request.sends()))) [[unlikely]]
      return false;
    if (std::exchange(request.active, true)) {
      call(EventKind::kSendDone).message.request = request.number;  // as in add()
    } else {
      ++active_;
    }
    request.operation = operation;
    request.envelope = envelope;
    request.bytes = bytes;
    request.posted = call.entered();
    request.number = operation == Operation::kReceive ? post(call, envelope) : start_send(call, envelope, bytes);
    return true;
  }
  /// Before and after a call that starts a persistent request, and may give it another handle. Null if it failed.
  Slot claim_idle(Handle handle);
  void start(CallScope& call, Slot slot, const MPI_Request* handle);

  /// Records a send that no request of its own follows, and returns its number.
  [[gnu::always_inline]] std::uint32_t start_send(auto& call, const Envelope& to, std::uint64_t bytes) {
    if (++sends_ == 0) ++sends_;
    call.process.sequencer.send(call, to, bytes, call.entered(), sends_, kNonblocking);
    return sends_;
  }
  std::uint32_t buffer_send(CallScope& call, const Envelope& to, std::uint64_t bytes);
  /// Completes the buffered sends on a communicator, or on kAnyComm.
  void flush_buffer(CallScope& call, std::uint32_t comm);

  /// Partitioned operations pair once and for all, in the order of their making. So each has a channel of its own.
  Envelope next_partitioned_channel(const Envelope& envelope, bool sends);
  void note_ready(CallScope& call, Handle handle, int partitions);

  /// Before a call that may complete the request, since that call clears the handle. kNoSlot if there is nothing to
  /// follow. One of complete(), abandon() and unclaim() must come after the call.
  [[gnu::always_inline]] Slot claim(Handle handle) {
    const Slot* slot = by_handle_.find(key_of(handle));
    if (slot == nullptr || !requests_[*slot].active || std::exchange(requests_[*slot].claimed, true)) return kNoSlot;
    return *slot;
  }
  [[nodiscard]] bool knows(Handle handle) const;
  void complete(CallScope& call, Slot slot, const MPI_Status& status) { retire(call, slot, &status); }
  /// The same for a plain one, if that takes one record.
  [[gnu::always_inline]] bool complete_plain(auto& call, Slot slot, const MPI_Status& status) {
    Request& request = requests_[slot];
    if (Library::cancelled(status) || requests_.size() > kMostWithVacancies) [[unlikely]]
      return false;
    if (request.operation == Operation::kSend) {
      call(EventKind::kSendDone).message.request = request.number;
    } else if (status.MPI_TAG != request.envelope.tag ||
               !call.process.sequencer.complete_in_turn(call, request.number, Library::received_bytes(status),
                                                        request.posted)) [[unlikely]] {
      return false;
    }
    request.active = request.claimed = false;
    --active_;
    return true;
  }
  /// For a call that has not begun.
  void give_back(Slot slot) { requests_[slot].claimed = false; }
  /// The request failed, and moved no message.
  void abandon(CallScope& call, Slot slot);
  void unclaim(CallScope& call, Slot slot) {
    requests_[slot].claimed = false;
    if (requests_[slot].has_lost_handle) [[unlikely]]
      retire(call, slot, nullptr);
  }

  /// Takes the request out, for a call that frees it or gives it a new handle.
  bool take(Handle handle, Request& request);
  /// Ends a request that was taken out. `status` is null if it has not completed, and nobody will see that.
  void dismiss(CallScope& call, Request& request, const MPI_Status* status);

  [[nodiscard]] const Request& operator[](Slot slot) const { return requests_[slot]; }
  [[nodiscard]] bool any_active() const { return active_ > 0; }

 private:
  static constexpr std::uint32_t kMaxRequests = 1U << 20U;

  static constexpr std::uint32_t kMostWithVacancies = 4096;

  /// Older ones are taken to have left the buffer.
  static constexpr std::uint32_t kBufferedKept = 64;

  struct Buffered {
    std::uint32_t comm;
    std::uint32_t number;  // 0 for none
  };

  void start(CallScope& call, Request& request);
  void end_receive(CallScope& call, const Request& request, const MPI_Status* status);
  void end(CallScope& call, Request& request, const MPI_Status* status);
  void retire(CallScope& call, Slot slot, const MPI_Status* status);
  [[gnu::always_inline]] static Slot post(auto& call, const Envelope& from) {
    const Slot place = call.process.sequencer.post(from);
    call(EventKind::kPost).message = {call.entered(), 0, 0, from, place};
    return place;
  }

  Slab<Request> requests_{kMaxRequests};
  FlatMap<Slot> by_handle_;
  FlatMap<std::uint32_t> partitioned_;  // how many were made, by envelope and direction
  std::array<Buffered, kBufferedKept> buffered_{};
  std::uint32_t buffered_count_ = 0;
  std::uint32_t sends_ = 0;
  std::uint32_t active_ = 0;
};

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
