// Decides where a call of an entry goes. A definition among the start-up objects is every caller's. Without one, the
// library came by dlopen, and two callers may mean different libraries by the same name.
#pragma once

#include "collectors/mpi/front/watched_library.hpp"

namespace waitline::probe {

/// Where every call of an entry goes, once that is known.
// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): entries have no other way to their state
inline constinit EntryTable fixed_routes;

/// For an entry that has no fixed route yet.
void* route(Entry entry, const void* caller);

/// After an unload, other objects may come to lie at their addresses.
void forget_callers();

/// A program may test a weak import to learn whether it has MPI. The loader has bound those to the probe.
void clear_weak_imports(const AllObjects& objects);

}  // namespace waitline::probe
