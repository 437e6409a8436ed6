// Handlers for the calls that make and free communicators, windows and files, and for the collective calls on files.
#pragma once

#include "collectors/mpi/handlers/collectives.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY::handlers {

inline void note_member(ring::Record& record, const Communicator* made) {
  if (made == nullptr || made->is_inter) return;
  record.flags |= kHasDetails;
  record.collective.detail.set(CollectiveDetail::NewComm{made->id, made->place, made->members});
}

/// For a call that only the new communicator's members make. Who they are is known only afterwards.
inline void record_creation(CallScope& call, const Communicator* made) {
  if (made == nullptr) return;
  if (made->reaches_other_job) return call.meet_other_job();
  ring::Record& record = call(EventKind::kCollective);
  record.collective = {{}, combine(made->id, "made"), 0, made->members, made->place, {}};
  note_member(record, made);
}

struct KeepsRecord {
  ring::Record** record;
  Moves operator()(const Member& /*member*/) const { return {}; }
};

int derive_comm(CallScope& call, auto next, MPI_Comm parent, auto... arguments) {
  ring::Record* record = nullptr;
  const int result = collective(call, parent, kNoRoot, KeepsRecord{&record}, next, parent, arguments...);
  if (result != MPI_SUCCESS) return result;
  const Communicator* made =
      call.process.communicators.derive(parent, *from_end<0>(arguments...), *from_end<0>(arguments...));
  if (record != nullptr) note_member(*record, made);
  return result;
}

int merge_comm(CallScope& call, auto next, MPI_Comm parent, int high, MPI_Comm* merged) {
  const int result = call.run(next, parent, high, merged);
  if (result == MPI_SUCCESS) record_creation(call, call.process.communicators.derive(parent, *merged, *merged));
  return result;
}

int start_duplicate(CallScope& call, auto next, Word parent, auto... words) {
  const int result = call.run(next, parent, words...);
  if (result != MPI_SUCCESS) return result;
  call.process.communicators.derive(as<MPI_Comm>(parent), *as<MPI_Comm*>(from_end<1>(words...)), as<MPI_Comm>(parent));
  add_collective(call, parent, from_end<0>(words...), false, true);
  return result;
}

int assemble_comm(CallScope& call, auto next, auto... words) {
  const int result = call.run(next, words...);
  if (result == MPI_SUCCESS)
    record_creation(call, call.process.communicators.assemble(*as<MPI_Comm*>(from_end<0>(words...))));
  return result;
}

int spawn(CallScope& call, auto next, auto... words) {
  call.meet_other_job();
  const int result = call.run(next, words...);
  if (result == MPI_SUCCESS) call.process.communicators.assemble(*as<MPI_Comm*>(from_end<1>(words...)));
  return result;
}

int free_handle(CallScope& call, auto next, auto* handle) {
  if (handle != nullptr) {
    const Communicator* comm = call.process.communicators.find_other(*handle);
    if (comm != nullptr && comm->reaches_other_job) call.meet_other_job();
    call.process.communicators.forget(*handle);
  }
  return call.run(next, handle);
}

int derive_other(CallScope& call, MPI_Comm parent, auto next, auto... arguments) {
  const int result = collective(call, parent, kNoRoot, kMovesNothing, next, arguments...);
  if (result == MPI_SUCCESS) call.process.communicators.derive_other(parent, *from_end<0>(arguments...));
  return result;
}

int create_window(CallScope& call, auto next, auto... arguments) {
  return derive_other(call, from_end<1>(arguments...), next, arguments...);
}
int allocate_window(CallScope& call, auto next, auto... arguments) {
  return derive_other(call, from_end<2>(arguments...), next, arguments...);
}
int open_file(CallScope& call, auto next, MPI_Comm comm, auto... arguments) {
  return derive_other(call, comm, next, comm, arguments...);
}

int collective_on_other(CallScope& call, Handle handle, auto next, auto... arguments) {
  return collective_on(
      call, [&] { return call.process.communicators.find_other(handle); }, kNoRoot, kMovesNothing, next, arguments...);
}

int fence(CallScope& call, auto next, int promises, MPI_Win window) {
  return collective_on_other(call, window, next, promises, window);
}
int use_file(CallScope& call, auto next, Word file, auto... words) {
  return collective_on_other(call, as<MPI_File>(file), next, file, words...);
}

int close_file(CallScope& call, auto next, MPI_File* handle) {
  const Handle file = handle != nullptr ? *handle : nullptr;
  const int result = collective_on_other(call, file, next, handle);
  if (result == MPI_SUCCESS) call.process.communicators.forget(file);
  return result;
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY::handlers
