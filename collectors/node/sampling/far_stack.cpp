#include "collectors/node/sampling/far_stack.hpp"

#include <sys/uio.h>

#include <cstring>

#include "os/system.hpp"

namespace waitline {
namespace {

constexpr std::uint64_t kPageBytes = 4096;
/// Callers mostly follow close above a large frame, so each word that was lacked brings so many pages.
constexpr std::uint64_t kPagesAtOnce = 3;
/// Copying so many takes some 30 microseconds.
constexpr std::size_t kMostPages = 48;
/// They cover several turns of the collector at the shortest interval.
constexpr std::size_t kMostWholeStacks = 32;
/// The first is the rate of the samples themselves. At the second, the looks cost next to nothing.
constexpr Duration kShortestInterval = 8ms;
constexpr Duration kLongestInterval = 256ms;
/// Up to this interval, the collector's usual turns are too rare.
constexpr Duration kFrequentLooks = 32ms;
constexpr Duration kWantedFor = 2s;

bool is_same_place(const CodeAddress& one, const CodeAddress& other) {
  return one.module == other.module && one.address == other.address;
}

bool is_same_function(const CodeAddress& one, const CodeAddress& other) {
  return one.module == other.module &&
         one.module->symbols().function_start(one.address) == other.module->symbols().function_start(other.address);
}

}  // namespace

const FarStack::Whole* FarStack::nearest(const Unwound& cut, NodeTime taken, std::size_t& level) const {
  const Whole* best = nullptr;
  for (const Whole& whole : wholes_) {
    const std::vector<std::uint64_t>& ends = whole.stack.frame_ends;
    const auto place = static_cast<std::size_t>(std::ranges::find(ends, cut.frame_ends.back()) - ends.begin());
    if (place == ends.size() || !is_same_function(whole.stack.frames[place], cut.frames.back())) continue;
    if (best != nullptr && std::chrono::abs(best->taken - taken) < std::chrono::abs(whole.taken - taken)) continue;
    best = &whole;
    level = place;
  }
  return best;
}

void FarStack::want_page_of(std::uint64_t place) {
  if (wanted_pages_.size() >= kMostPages) wanted_pages_.clear();
  for (std::uint64_t page = 0; page < kPagesAtOnce; ++page)
    wanted_pages_.insert((place & -kPageBytes) + page * kPageBytes);
}

void FarStack::complete(Unwound& stack, NodeTime taken) {
  if (!stack.lacked_word || !may_sample_) return;
  wanted_until_ = taken + kWantedFor;
  std::size_t level = 0;
  const Whole* whole = nearest(stack, taken, level);
  if (whole == nullptr) {
    want_page_of(*stack.lacked_word);
    between_looks_ = kShortestInterval;
    return;
  }
  const std::span<const CodeAddress> callers = std::span(whole->stack.frames).subspan(level + 1);
  stack.frames.insert(stack.frames.end(), callers.begin(), callers.end());
  stack.is_whole = true;
}

bool FarStack::needs_frequent_looks() const { return between_looks_ <= kFrequentLooks && node_now() < wanted_until_; }

void FarStack::take_sample(NodeTime taken, AddressSpace& space) {
  StackCopy copy = sampler_->take();
  const Unwound cut = unwind(copy, space, JobTime::max());
  between_looks_ = std::min(between_looks_ + between_looks_ / 8, kLongestInterval);
  if (!cut.lacked_word) return;
  copy.read_beyond = [&](std::uint64_t place) -> std::optional<std::uint64_t> {
    const auto page = std::ranges::find(copied_pages_, place & -kPageBytes);
    std::uint64_t word = 0;
    if (page == copied_pages_.end() || place % sizeof word != 0) return std::nullopt;
    std::memcpy(&word, &copies_[(page - copied_pages_.begin()) * kPageBytes + place % kPageBytes], sizeof word);
    return word;
  };
  Unwound stack = unwind(copy, space, JobTime::max());
  if (stack.lacked_word) want_page_of(*stack.lacked_word);
  if (!stack.is_whole) return;
  std::size_t level = 0;
  const Whole* last = nearest(cut, taken, level);
  if (last == nullptr || !std::ranges::equal(std::span(last->stack.frames).subspan(level + 1),
                                             std::span(stack.frames).subspan(cut.frames.size()), is_same_place))
    between_looks_ = kShortestInterval;
  if (wholes_.size() == kMostWholeStacks) wholes_.pop_front();
  wholes_.push_back({taken, std::move(stack)});
}

void FarStack::copy_pages() {
  copied_pages_.assign(wanted_pages_.begin(), wanted_pages_.end());
  copies_.resize(copied_pages_.size() * kPageBytes);
  std::vector<iovec> pages;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): addresses in the other process
  for (const std::uint64_t page : copied_pages_) pages.push_back({reinterpret_cast<void*>(page), kPageBytes});
  const iovec own{copies_.data(), copies_.size()};
  // The copying stops at the top of the stack.
  const ssize_t bytes = process_vm_readv(thread_, &own, 1, pages.data(), pages.size(), 0);
  copied_pages_.resize(static_cast<std::size_t>(std::max<ssize_t>(bytes, 0)) / kPageBytes);
}

void FarStack::look(NodeTime now, AddressSpace& space) {
  try {
    if (!sampler_) sampler_ = CpuSampler::start(thread_, CpuSampler::kOnDemand, space);
  } catch (const std::exception&) {
    // The samples stay cut, and are counted as such.
    may_sample_ = false;
    wanted_until_ = {};
    return;
  }
  while (const std::optional<NodeTime> taken = sampler_->next_time()) take_sample(*taken, space);
  next_look_ = now + between_looks_;
  copy_pages();
  sampler_->trigger();
}

}  // namespace waitline
