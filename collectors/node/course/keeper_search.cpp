#include "collectors/node/course/keeper_search.hpp"

namespace waitline {
namespace {

constexpr unsigned kRegionBits = 20;
constexpr std::size_t kMostRegions = 2048;
constexpr std::size_t kMostWriters = 64;
constexpr Duration kBetweenFollowings = 400ms;
constexpr std::uint32_t kMostFollowings = 25;
/// Faults that lie further apart are in different mappings.
constexpr std::uint64_t kLongestAdvance = std::uint64_t{1} << 30U;

SiteId commonest(const std::map<SiteId, std::uint32_t>& counts) {
  const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
  return most != counts.end() ? most->first : kNoSite;
}

template <class What>
std::unique_ptr<PerfSampler> try_sampler(pid_t thread, What what) {
  try {
    return std::make_unique<PerfSampler>(thread, what);
  } catch (const std::exception&) {
    return nullptr;  // the finding then names no line
  }
}

}  // namespace

KeeperSearch::KeeperSearch(pid_t process, pid_t thread, SiteNamer& namer)
    : thread_(thread),
      namer_(namer),
      space_(process, namer.modules),
      faults_(try_sampler(thread, PerfSampler::PageFaults{})) {}

SiteId KeeperSearch::take_place(PerfSampler& sampler) {
  const Unwound stack = unwind(sampler.take(), space_, JobTime::max());
  return namer_.name_sample(stack.frames, stack.is_whole, false);
}

void KeeperSearch::follow_frontier() {
  const std::uint64_t advance = frontier_ - std::min(frontier_, std::exchange(last_frontier_, frontier_));
  if (writes_ && (frontier_ >= settled_at_ || ++followings_ > kMostFollowings)) {
    SiteId last = kNoSite;
    int writes = 0;
    for (; writes_->next_time(); ++writes) last = take_place(*writes_);
    // A word that is written again and again is in use, and says nothing of who has kept it.
    if (last != kNoSite && writes < PerfSampler::Writes::kMost && frontier_ >= settled_at_ &&
        last_writers_.size() < kMostWriters)
      ++last_writers_[last];
    writes_.reset();
  }
  if (!writes_ && advance > 0 && advance < kLongestAdvance) {
    const std::uint64_t word = (frontier_ + advance / 2) & ~std::uint64_t{7};
    writes_ = try_sampler(thread_, PerfSampler::Writes{word});
    std::tie(settled_at_, followings_) = std::pair(word + advance, 0);
  }
  frontier_ = 0;
}

void KeeperSearch::poll(NodeTime now) {
  if (!faults_) return;
  if (faults_->next_time()) {
    const SiteId place = take_place(*faults_);
    if (first_touches_.size() >= kMostRegions) first_touches_.clear();
    if (place != kNoSite) first_touches_[faults_->faulted_at() >> kRegionBits] = place;
    frontier_ = std::max(frontier_, faults_->faulted_at());
  }
  faults_->trigger();
  if (now < next_following_ || frontier_ == 0) return;
  next_following_ = now + kBetweenFollowings;
  follow_frontier();
}

SiteId KeeperSearch::keeper() const {
  // A first word is still being watched, and may contradict the faults.
  if (!last_writers_.empty() || (writes_ && first_touches_.size() < kMostFollowings)) return commonest(last_writers_);
  std::map<SiteId, std::uint32_t> regions;
  for (const auto& [region, place] : first_touches_) ++regions[place];
  return commonest(regions);
}

}  // namespace waitline
