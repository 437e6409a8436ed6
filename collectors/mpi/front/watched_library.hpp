// The one MPI library whose calls the probe wraps. It is the first that the program reaches through the probe.
#pragma once

#include "collectors/loader/object_list.hpp"
#include "collectors/mpi/front/backend.hpp"

namespace waitline::probe {

/// Every MPI library defines it, and no serial stand-in or profiling tool does.
inline constexpr SymbolName kMarkOfMpi = "PMPI_Init";

/// The names of all entries, in static memory.
std::span<const SymbolName> entry_names();

/// Both do nothing if a library has been adopted already.
void adopt_startup_library();
/// Also does nothing for an object that is no MPI library.
void adopt_library(const link_map& object);

bool has_library();
/// Null while there is no library, and for one of an unknown kind.
const Backend* backend();
/// Whether calls that lead to this function must keep passing through the probe.
bool may_be_watched(const AllObjects& objects, Entry entry, void* function);
/// The wrapper that goes on to this very function, or else the function itself.
void* wrapper_or(Entry entry, void* function);

/// Programs ask whether their library has a call by looking for its name, and must not find the probe's entry.
void withdraw_missing_entries();
/// If the library has been unloaded, its addresses are forgotten.
void check_library_is_loaded();
/// Tells the collector, once, if a program that initialises MPI by this function will not be watched.
void note_if_unwatched(const AllObjects& objects, const void* init);

}  // namespace waitline::probe
