// Handlers for the calls that make and free communicators, windows and files, and for the collective calls on files.
#pragma once

#include "collectors/mpi/collective_handlers.hpp"

namespace waitline::probe::handlers {

template <std::size_t kPlace>
auto from_end(auto... arguments) {
  return std::get<sizeof...(arguments) - 1 - kPlace>(std::tuple(arguments...));
}

int derive_comm(CallScope& call, auto next, MPI_Comm parent, auto... arguments) {
  const int result = collective(call, parent, kNoRoot, kMovesNothing, next, parent, arguments...);
  if (result == MPI_SUCCESS)
    call.process.communicators.derive(parent, *from_end<0>(arguments...), *from_end<0>(arguments...));
  return result;
}

int merge_comm(CallScope& call, auto next, MPI_Comm parent, int high, MPI_Comm* merged) {
  const int result = call.run(next, parent, high, merged);
  if (result == MPI_SUCCESS) call.process.communicators.derive(parent, *merged, *merged);
  return result;
}

int start_duplicate(CallScope& call, auto next, MPI_Comm parent, MPI_Comm* copy, MPI_Request* request) {
  const int result = call.run(next, parent, copy, request);
  if (result == MPI_SUCCESS) call.process.communicators.derive(parent, *copy, parent);
  return result;
}

int assemble_comm(CallScope& call, auto next, auto... arguments) {
  const int result = call.run(next, arguments...);
  if (result == MPI_SUCCESS) call.process.communicators.assemble(*from_end<0>(arguments...));
  return result;
}

int free_handle(CallScope& call, auto next, auto* handle) {
  if (handle != nullptr) call.process.communicators.forget(*handle);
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
int use_file(CallScope& call, auto next, MPI_File file, auto... arguments) {
  return collective_on_other(call, file, next, file, arguments...);
}

int close_file(CallScope& call, auto next, MPI_File* handle) {
  const Handle file = handle != nullptr ? *handle : nullptr;
  const int result = collective_on_other(call, file, next, handle);
  if (result == MPI_SUCCESS) call.process.communicators.forget(file);
  return result;
}

}  // namespace waitline::probe::handlers
