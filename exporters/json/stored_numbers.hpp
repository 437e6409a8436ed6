// Ranks, lines and counts in a stored report. The library would turn any number into one, however far out of range.
#pragma once

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <vector>

namespace waitline {

std::uint32_t as_count(const auto& value) {
  const auto number = value.template get<double>();
  if (number < 0 || number > std::numeric_limits<std::uint32_t>::max())
    throw std::invalid_argument("it has " + value.dump() + " as a rank, a line or a count");
  return static_cast<std::uint32_t>(number);
}

std::uint32_t count_or(const auto& object, const char* key, std::uint32_t otherwise) {
  return object.contains(key) ? as_count(object.at(key)) : otherwise;
}

std::vector<std::uint32_t> as_counts(const auto& list) {
  std::vector<std::uint32_t> counts;
  for (const auto& value : list) counts.push_back(as_count(value));
  return counts;
}

/// Whether a report's job has ranks that can be compared, and so an efficiency.
bool has_ranks(const auto& job) { return job.value("type", "mpi") == "mpi" || job.value("ranks", 0.0) > 1; }

}  // namespace waitline
