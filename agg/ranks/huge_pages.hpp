// The state of thousands of ranks is visited in no order, and then much of the time goes into translating addresses.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace waitline {

/// Moves a large heap to huge pages, where Linux can (6.1 and later). A small one would only grow by it.
class HugePages {
 public:
  void follow_heap() {
    constexpr int kCollapse = 25;  // MADV_COLLAPSE
    constexpr std::ptrdiff_t kLeastGrowth = 16 << 20;
    char* const end = static_cast<char*>(sbrk(0));
    if (end - done_ < kLeastGrowth) return;
    char* const begin = done_ - reinterpret_cast<std::uintptr_t>(done_) % static_cast<std::uintptr_t>(getpagesize());
    madvise(begin, static_cast<std::size_t>(end - begin), kCollapse);
    done_ = end - (2 << 20);
  }

 private:
  char* done_ = static_cast<char*>(sbrk(0));
};

}  // namespace waitline
