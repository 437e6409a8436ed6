// Finds the callers that lie beyond the kernel's copy of a running thread's stack.
//
// By the time that a sample is read, the thread's stack has changed. So this takes whole stacks of its own: it copies
// the far pages, and has the kernel sample the thread right afterwards. A cut sample then gets the callers of the whole
// stack that is nearest in time among those that have its last frame in the same place.
#pragma once

#include <deque>
#include <set>

#include "collectors/node/sampling/cpu_sampler.hpp"

namespace waitline {

class FarStack {
 public:
  explicit FarStack(pid_t thread) : thread_(thread) {}

  /// Adds the callers to a stack that lacked a word, if they are known.
  void complete(Unwound& stack, NodeTime taken);

  /// Only while samples are cut, and less often while their callers stay the same.
  [[nodiscard]] bool is_due(NodeTime now) const { return now < wanted_until_ && now >= next_look_; }
  [[nodiscard]] bool needs_frequent_looks() const;
  void look(NodeTime now, AddressSpace& space);

 private:
  struct Whole {
    NodeTime taken{};
    Unwound stack;
  };

  /// Null if no whole stack has that one's last frame. Otherwise `level` says where.
  const Whole* nearest(const Unwound& cut, NodeTime taken, std::size_t& level) const;
  void want_page_of(std::uint64_t place);
  void take_sample(NodeTime taken, AddressSpace& space);
  void copy_pages();

  pid_t thread_;
  std::unique_ptr<CpuSampler> sampler_;
  bool may_sample_ = true;
  std::set<std::uint64_t> wanted_pages_;
  std::vector<std::uint64_t> copied_pages_;
  std::vector<char> copies_;
  std::deque<Whole> wholes_;
  Duration between_looks_{};
  NodeTime next_look_{};
  NodeTime wanted_until_{};
};

}  // namespace waitline
