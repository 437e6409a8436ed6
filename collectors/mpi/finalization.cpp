#include "collectors/mpi/finalization.hpp"

#include "collectors/mpi/call_scope.hpp"

namespace waitline::probe::inline WAITLINE_MPI_FAMILY {
namespace {

class Finalization {
 public:
  Finalization(Caller caller, Process& process)
      : caller_(caller),
        process_(process),
        path_(process.header.listening.load()
                  ? this_thread.thread->paths.find(Call::kFinalize, caller, process.paths, process.clock)
                  : ring::PathIndex{raw(Call::kFinalize)}) {}

  void enter() {
    if (call_) return;
    this_thread.outermost = caller_;
    call_.emplace(process_, *this_thread.thread, path_, Role::kFinalize, process_.header.listening.load());
    call_->await_members(kFinalizeComm, 0, process_.header.identity.ranks);
    call_->enter();
  }

  void leave() {
    enter();
    call_->leave();
    const ring::Identity& identity = process_.header.identity;
    (*call_)(EventKind::kCollective).collective = {{}, kFinalizeComm, 0, identity.ranks, CommRank{raw(identity.rank)},
                                                   {}};
    watched_process.store(nullptr, std::memory_order_release);
    call_.reset();
    this_thread.outermost = {};
  }

 private:
  Caller caller_;
  Process& process_;
  ring::PathIndex path_;
  std::optional<CallScope> call_;
};

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a callback has no other way to it
constinit Finalization* under_way = nullptr;

}  // namespace

bool add_last_callback(const Library& library) {
  const auto copy = [](MPI_Comm, int, void*, void*, void*, int* is_copied) {
    *is_copied = 0;
    return int{MPI_SUCCESS};
  };
  const auto remove = [](MPI_Comm, int, void*, void*) {
    if (under_way != nullptr) under_way->enter();
    return int{MPI_SUCCESS};
  };
#ifdef OPEN_MPI
  MPI_Comm last_freed = library.self;
#else
  MPI_Comm last_freed = library.world;
#endif
  int key = 0;
  return library.create_key(copy, remove, &key, nullptr) == MPI_SUCCESS &&
         library.set_attribute(last_freed, key, nullptr) == MPI_SUCCESS;
}

int finalize(Caller caller, Process& process, int (*next)()) {
  if (under_way != nullptr) return next();  // from another tool's wrapper
  Finalization finalization(caller, process);
  under_way = &finalization;
  if (!process.knows_last_callback) finalization.enter();
  const int result = next();
  finalization.leave();
  under_way = nullptr;
  return result;
}

}  // namespace waitline::probe::inline WAITLINE_MPI_FAMILY
