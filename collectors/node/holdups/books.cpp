#include "collectors/node/holdups/books.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostMerged = 2048;
constexpr std::size_t kMostHoldupsMerged = 64;

}  // namespace

void merge(std::vector<Sample>& samples, const Sample& sample) {
  Sample placed = sample;
  if (samples.size() >= kMostMerged) {
    placed.place = kNoSite;
    placed.worker = 0;
  }
  const auto same =
      std::ranges::find_if(samples, [&](const Sample& one) { return one.is_like(sample) || one.is_like(placed); });
  if (same != samples.end()) {
    same->time += sample.time;
  } else {
    samples.push_back(placed);
  }
}

void merge(std::vector<OwnLoss>& losses, const OwnLoss& loss) {
  const SiteId site = losses.size() < kMostMerged ? loss.site : kNoSite;
  const auto same = std::ranges::find_if(losses, [&](const OwnLoss& one) {
    return one.metric == loss.metric && one.site == site && one.group == loss.group;
  });
  if (same != losses.end()) {
    same->time += loss.time;
  } else if (loss.time > 0ns) {
    losses.push_back({.metric = loss.metric, .time = loss.time, .site = site, .group = loss.group});
  }
}

void merge(std::vector<Holdup>& holdups, const Holdup& holdup) {
  const auto same = std::ranges::find_if(holdups, [&](const Holdup& one) {
    return one.kind == holdup.kind &&
           (holdups.size() >= kMostHoldupsMerged ||
            (one.site == holdup.site && one.circumstances.hint == holdup.circumstances.hint &&
             one.circumstances.command == holdup.circumstances.command));
  });
  if (same == holdups.end()) return holdups.push_back(holdup);
  const Holdup earlier = std::exchange(*same, holdup);
  if (earlier.placement.is_worse_than(holdup.placement)) same->placement = earlier.placement;
  same->lost += earlier.lost;
  same->if_spread += earlier.if_spread;
  same->if_removed += earlier.if_removed;
}

void Books::add(Holdup holdup, Shares shares, SiteId place, Duration length) {
  holdup.lost = scaled(length, shares.lost);
  holdup.if_spread = scaled(length, shares.if_spread);
  holdup.if_removed = scaled(length, shares.if_removed);
  merge(holdups, holdup);
  if (place != kNoSite)
    merge(causes, {.place = place, .time = length, .traits = Sample::kStandIn, .cause_of = holdup.kind});
}

void Books::add(Holdup holdup, Shares shares, std::span<const ThreadSight* const> culprits, const Moment& moment) {
  if (culprits.empty() || shares.if_removed <= 0) return;
  for (const ThreadSight* one : culprits) {
    merge(causes, {.place = moment.informant.place_of(*one),
                   .time = moment.length / culprits.size(),
                   .traits = Sample::kStandIn,
                   .cause_of = holdup.kind,
                   .worker = static_cast<std::uint32_t>(one->id)});
  }
  holdup.circumstances.program = culprits.front()->of->program;
  add(std::move(holdup), shares, kNoSite, moment.length);
}

void Books::take(Books& other) {
  for (const Holdup& holdup : std::exchange(other.holdups, {})) merge(holdups, holdup);
  for (const Sample& sample : std::exchange(other.causes, {})) merge(causes, sample);
}

Duration Books::lost() const {
  Duration all{};
  for (const Holdup& holdup : holdups) all += holdup.lost;
  return all;
}

void Gate::pass(Books now, const Moment& moment, Books& through) {
  const double fading = moment.fading(memory_);
  lost_ = fading * lost_ + seconds(now.lost());
  time_ = fading * time_ + seconds(moment.length);
  is_open_ = lost_ >= least_share_ * std::max(time_, seconds(memory_) / 2);
  if (held_.empty() || moment.time > held_since_ + memory_)
    std::tie(held_, held_since_) = std::pair(Books{}, moment.time);
  held_.take(now);
  if (is_open_) through.take(held_);
}

}  // namespace waitline
