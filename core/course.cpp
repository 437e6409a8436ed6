#include "core/course.hpp"

#include <cmath>
#include <map>
#include <utility>

namespace waitline {
namespace {

/// A pace is a mean over this share of the steps, and over no fewer than the second.
constexpr double kShareInPace = 0.05;
constexpr double kLeastStepsInPace = 5;
/// An end is foretold by this share of the steps. It leaves out a slow start, and takes in output that comes seldom.
constexpr double kShareThatForetells = 0.6;

double share_in_pace(const Steps& steps) {
  return std::clamp(kLeastStepsInPace / steps.count_between(0, 1), kShareInPace, 1.0);
}

}  // namespace

bool Steps::are_valid() const {
  constexpr std::uint64_t kMostSteps = std::uint64_t{1} << 50U;
  const auto falls = [](const Mark& one, const Mark& next) { return next.count <= one.count || next.at < one.at; };
  return marks.size() != 1 && count() < kMostSteps && std::ranges::adjacent_find(marks, falls) == marks.end();
}

double Steps::count_between(double from, double to) const {
  return (to - from) * static_cast<double>(marks.back().count - marks.front().count);
}

JobTime Steps::time_at(double share) const {
  const double wanted = static_cast<double>(marks.front().count) + count_between(0, share);
  const auto next = std::lower_bound(marks.begin() + 1, marks.end() - 1, wanted, [](const Mark& mark, double count) {
    return static_cast<double>(mark.count) < count;
  });
  const Mark& last = next[-1];
  return last.at + scaled(next->at - last.at,
                          (wanted - static_cast<double>(last.count)) / static_cast<double>(next->count - last.count));
}

double Steps::pace(double from, double to) const {
  return seconds(time_at(to) - time_at(from)) / count_between(from, to);
}

double Steps::first_pace() const { return pace(0, share_in_pace(*this)); }

double Steps::latest_pace() const { return pace(1 - share_in_pace(*this), 1); }

std::optional<Duration> Steps::time_to_go() const {
  if (marks.empty() || planned < count()) return std::nullopt;
  constexpr double kLongest = 1e9;
  return from_seconds(
      std::min(static_cast<double>(planned - count() + 1) * pace(1 - kShareThatForetells, 1), kLongest));
}

void keep_costliest(std::vector<FileUse>& files) {
  std::ranges::stable_sort(files, std::greater{}, &FileUse::time);
  std::map<std::string, FileUse> sums;
  for (const FileUse& file : std::exchange(files, {})) {
    const auto [sum, is_new] = sums.try_emplace(file.path, file);
    if (is_new) continue;
    sum->second.time += file.time;
    sum->second.calls += file.calls;
    sum->second.bytes += file.bytes;
  }
  for (auto& [path, sum] : sums) files.push_back(std::move(sum));
  std::ranges::stable_sort(files, std::greater{}, &FileUse::time);
  files.resize(std::min(files.size(), kMaxFiles));
}

}  // namespace waitline
