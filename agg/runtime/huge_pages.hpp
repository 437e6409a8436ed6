// The state of thousands of ranks is visited in no order, and then much of the time goes into translating addresses.
#pragma once

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

#include "core/time.hpp"

namespace waitline {

/// Lets a heap that has become large grow in huge pages. A small one would only waste them.
class HugePages {
 public:
  HugePages() {
    // Or each step's mail would get new pages from the system, and give them back.
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
  }

  void follow_heap() {
    constexpr int kLarge = 16 << 20;
    char* const end = static_cast<char*>(sbrk(0));
    if (end - begin_ < kLarge || end == advised_) return;
    if (advised_ == nullptr) {
      // Room is then advised before it is touched, and a window's lists use the same pages again.
      mallopt(M_TOP_PAD, kSpareRoom);
      mallopt(M_MMAP_THRESHOLD, 2 * kLarge);
      mallopt(M_TRIM_THRESHOLD, 16 * kLarge);
    }
    char* const page = begin_ - reinterpret_cast<std::uintptr_t>(begin_) % static_cast<std::uintptr_t>(getpagesize());
    madvise(page, static_cast<std::size_t>(end - page), MADV_HUGEPAGE);
    advised_ = end;
  }

  /// A huge job's lists differ in size from one window to the next, and leave gaps of a third of the heap.
  void give_back_gaps(NodeTime now) {
    constexpr std::ptrdiff_t kHuge = 192 << 20;
    constexpr Duration kBetweenTrims = 500ms;
    if (static_cast<char*>(sbrk(0)) - begin_ < kHuge + kSpareRoom || now < next_trim_) return;
    malloc_trim(0);
    next_trim_ = now + kBetweenTrims;
  }

 private:
  static constexpr int kSpareRoom = 128 << 20;

  NodeTime next_trim_{};
  char* begin_ = static_cast<char*>(sbrk(0));
  char* advised_ = nullptr;
};

}  // namespace waitline
