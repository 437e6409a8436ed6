// Follows point-to-point requests from their start to their completion.
#pragma once

#include "collectors/mpi/communicators.hpp"
#include "core/slab.hpp"

namespace waitline::probe {

class CallScope;

struct Request {
  std::uint64_t handle = 0;
  Envelope envelope{};
  std::uint32_t number = 0;      // of a send, counted up; of a receive, its place with the sequencer
  Communicator* comm = nullptr;  // kept only to translate a wildcard's source
  std::uint64_t bytes = 0;
  Ticks posted{};
  std::uint64_t operation = 0;  // of a non-blocking collective, which has `comm` too
  bool sends = false;
  bool persistent = false;
  bool active = false;
  bool claimed = false;  // a call that may complete it is under way
};

class Requests {
 public:
  /// Starts the request unless it is persistent or active already.
  void add(CallScope& call, Handle handle, Request request);
  void start(CallScope& call, Handle handle);

  /// Before a call that may complete the request, since that call clears the handle. kNoSlot if there is nothing to
  /// follow. One of complete(), abandon() and unclaim() must come after the call.
  Slot claim(Handle handle) {
    const Slot* slot = by_handle_.find(key_of(handle));
    if (slot == nullptr || !requests_[*slot].active || std::exchange(requests_[*slot].claimed, true)) return kNoSlot;
    return *slot;
  }
  [[nodiscard]] bool knows(Handle handle) const { return by_handle_.find(key_of(handle)) != nullptr; }
  void complete(CallScope& call, Slot slot, const MPI_Status& status);
  /// The request failed, and moved no message.
  void abandon(CallScope& call, Slot slot);
  void unclaim(CallScope& call, Slot slot);

  /// Takes the request out, for a call that frees it or gives it a new handle.
  bool take(Handle handle, Request& request);
  /// Ends a request that was taken out. `status` is null if it has not completed, and nobody will see that.
  void dismiss(CallScope& call, Request& request, const MPI_Status* status);

  [[nodiscard]] const Request& operator[](Slot slot) const { return requests_[slot]; }
  [[nodiscard]] bool any_active() const { return active_ > 0; }

 private:
  static constexpr std::uint32_t kMaxRequests = 1U << 20U;

  void start(CallScope& call, Request& request);
  void end(CallScope& call, Request& request, const MPI_Status* status);
  void retire(CallScope& call, Slot slot);

  Slab<Request> requests_{kMaxRequests};
  FlatMap<Slot> by_handle_;
  std::uint32_t sends_ = 0;
  std::uint32_t active_ = 0;
};

}  // namespace waitline::probe
