#include "collectors/node/course/python_faults.hpp"

#include <algorithm>

#include "os/proc_files.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostFaultingPlaces = 256;
/// The pages that were taken may be this many times those that were kept.
constexpr double kMostTakenOverKept = 2;

}  // namespace

void PythonFaults::follow(pid_t process) {
  if (process == process_) return;
  *this = {};
  if (process == 0) return;
  process_ = process;
  stat_ = FileDescriptor(open(("/proc/" + std::to_string(process) + "/stat").c_str(), O_RDONLY | O_CLOEXEC));
  first_ = before_ = count();
}

std::int64_t PythonFaults::count() const {
  // After the name and the state, the minor faults are the seventh number.
  constexpr int kNumbersBefore = 6;
  if (process_ == 0) return 0;
  const std::string text = read_short(stat_);
  std::string_view fields = std::string_view(text).substr(std::min(text.rfind(')') + 3, text.size()));
  for (int field = 0; field < kNumbersBefore; ++field) take_number(fields);
  return take_number(fields);
}

void PythonFaults::end_look() { has_met_faults_ = count() > before_; }

void PythonFaults::add(SiteId place) {
  if (places_.size() < kMostFaultingPlaces || places_.contains(place)) ++places_[place];
}

SiteId PythonFaults::keeper_of(std::uint64_t growth) const {
  const auto most = std::ranges::max_element(places_, {}, [](const auto& entry) { return entry.second; });
  const auto taken = static_cast<double>((before_ - first_) * getpagesize());
  return most != places_.end() && taken <= kMostTakenOverKept * static_cast<double>(growth) ? most->first : kNoSite;
}

}  // namespace waitline
