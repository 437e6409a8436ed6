#include "collectors/node/course/memory_trend.hpp"

#include <algorithm>
#include <array>

namespace waitline {
namespace {

constexpr std::size_t kMostFloors = 256;
/// Programs take memory in their first seconds, and then keep it.
constexpr Duration kLeastGrowing = 5s;
constexpr Duration kLeastSuspect = 1500ms;
/// Buffers and the allocator's own slack add up to less than both of these.
constexpr double kLeastBytes = 32e6;
constexpr double kLeastShare = 0.05;
/// In each part of the time it has grown by this share of its mean growth, so that single steps up are no trend.
constexpr double kSteadyGrowth = 0.25;

}  // namespace

void MemoryTrend::add(std::uint64_t bytes, NodeTime now) {
  if (!floors_.empty() && now < floors_.back().at + spacing_) {
    floors_.back().bytes = std::min(floors_.back().bytes, bytes);
    return;
  }
  if (floors_.size() == kMostFloors) {
    for (std::size_t index = 0; index < kMostFloors / 2; ++index)
      floors_[index] = {floors_[2 * index].at, std::min(floors_[2 * index].bytes, floors_[2 * index + 1].bytes)};
    floors_.resize(kMostFloors / 2);
    spacing_ *= 2;
  }
  floors_.push_back({now, bytes});
}

double MemoryTrend::rate_over(Duration span, double least_growth) const {
  constexpr std::size_t kParts = 5;
  if (floors_.empty() || floors_.back().at - floors_.front().at < span) return 0;
  const Duration each = span / kParts;
  std::array<double, kParts> least{};
  for (const Floor& floor : floors_) {
    const auto age = static_cast<std::size_t>((floors_.back().at - floor.at) / each);
    if (age >= kParts) continue;
    double& part = least.at(kParts - 1 - age);
    part = part == 0 ? static_cast<double>(floor.bytes) : std::min(part, static_cast<double>(floor.bytes));
  }
  const double growth = least.back() - least.front();
  const auto stalls = [&](double one, double next) { return next - one < kSteadyGrowth * growth / (kParts - 1); };
  const bool grows = least.front() > 0 && growth >= std::max(least_growth, kLeastShare * least.back()) &&
                     std::ranges::adjacent_find(least, stalls) == least.end();
  return grows ? growth / seconds(span - each) : 0;
}

double MemoryTrend::rate() const {
  return floors_.empty()
             ? 0
             : rate_over(std::max((floors_.back().at - floors_.front().at) / 2, kLeastGrowing), kLeastBytes);
}

bool MemoryTrend::is_suspect() const { return rate() > 0 || rate_over(kLeastSuspect, kLeastBytes / 4) > 0; }

}  // namespace waitline
