// Finds the compiled code that keeps a thread's growing memory.
//
// Mostly that is the last to have touched a region for the first time. But on a heap, a scratch array may push the end
// further each time, and what is kept then takes its place without a page fault. So where the faults move upwards, one
// word ahead of them is watched, and the code that writes it last has kept it.
#pragma once

#include "collectors/node/sampling/perf_sampler.hpp"
#include "collectors/node/symbols/site_namer.hpp"

namespace waitline {

class KeeperSearch {
 public:
  KeeperSearch(pid_t process, pid_t thread, SiteNamer& namer);

  /// Call it about ten times a second.
  void poll(NodeTime now);
  /// None if that is unknown so far, or if the kernel does not allow the search.
  [[nodiscard]] SiteId keeper() const;
  [[nodiscard]] pid_t thread() const { return thread_; }

 private:
  SiteId take_place(PerfSampler& sampler);
  void follow_frontier();

  pid_t thread_;
  SiteNamer& namer_;
  AddressSpace space_;
  std::unique_ptr<PerfSampler> faults_;
  std::map<std::uint64_t, SiteId> first_touches_;  // by region
  std::uint64_t frontier_ = 0;                     // the highest fault since it was last followed
  std::uint64_t last_frontier_ = 0;
  NodeTime next_following_{};
  std::unique_ptr<PerfSampler> writes_;
  std::uint64_t settled_at_ = 0;  // once the frontier is there, the watched word has its last writer
  std::uint32_t followings_ = 0;  // of that word
  std::map<SiteId, std::uint32_t> last_writers_;
};

}  // namespace waitline
