// A gauge is a quantity that a collector reads off a rank now and then, such as its memory.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "core/ids.hpp"
#include "core/time.hpp"

namespace waitline {

/// Checkpoints and frames have these numbers.
enum class GaugeKind : std::uint8_t {
  kCores = 0,
  kWorkerCores = 1,
  kAsleep = 2,
  kIoRate = 3,
  kMemory = 4,
  kGpuUse = 5,
  kGpuMemory = 6,
  kCoreLimit = 7,
  kMemoryLimit = 8,
  kGpuMemoryLimit = 9,
  kPoolWorkers = 10,
  kBusyWorkers = 11,
};

struct GaugeInfo {
  /// What stands for several readings once a series has to drop detail.
  enum Summary : std::uint8_t { kMean, kPeak };

  GaugeKind what;
  std::string_view name;
  Summary summary;
};

/// A rate or a share is that of the time since the reading before. A rank's children count as part of it.
inline constexpr auto kGauges = std::to_array<GaugeInfo>({
    {GaugeKind::kCores, "cores", GaugeInfo::kMean},
    {GaugeKind::kWorkerCores, "worker_cores", GaugeInfo::kMean},
    {GaugeKind::kAsleep, "asleep", GaugeInfo::kMean},
    {GaugeKind::kIoRate, "io_bytes_per_second", GaugeInfo::kMean},
    {GaugeKind::kMemory, "memory_bytes", GaugeInfo::kPeak},
    {GaugeKind::kGpuUse, "gpu_use", GaugeInfo::kMean},
    {GaugeKind::kGpuMemory, "gpu_memory_bytes", GaugeInfo::kPeak},
    {GaugeKind::kCoreLimit, "cores_available", GaugeInfo::kPeak},
    {GaugeKind::kMemoryLimit, "memory_limit_bytes", GaugeInfo::kPeak},
    {GaugeKind::kGpuMemoryLimit, "gpu_memory_total_bytes", GaugeInfo::kPeak},
    {GaugeKind::kPoolWorkers, "pool_workers", GaugeInfo::kPeak},
    {GaugeKind::kBusyWorkers, "busy_workers", GaugeInfo::kMean},
});

constexpr const GaugeInfo& info(GaugeKind what) { return kGauges.at(raw(what)); }
static_assert(std::ranges::all_of(kGauges, [](const GaugeInfo& entry) { return &info(entry.what) == &entry; }));

/// One reading. Its rank and its time are those of the status that it travels with.
struct Gauge {
  GaugeKind what{};
  double value = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(what, value);
  }
};

/// The readings of one gauge on one rank, in the order of their times.
struct Series {
  struct Point {
    JobTime at{};
    double value = 0;

    template <class Archive>
    void serialize(Archive& archive) {
      archive(at, value);
    }
  };

  /// These three give 0 where there is no reading.
  [[nodiscard]] double latest() const { return points.empty() ? 0 : points.back().value; }
  [[nodiscard]] double value_at(JobTime time) const {
    const auto next = std::ranges::upper_bound(points, time, {}, &Point::at);
    return next == points.begin() ? 0 : next[-1].value;
  }
  [[nodiscard]] double mean_after(JobTime time) const {
    double sum = 0;
    for (const Point& point : after(time)) sum += point.value;
    return sum / static_cast<double>(std::max<std::size_t>(after(time).size(), 1));
  }

  [[nodiscard]] std::span<const Point> after(JobTime time) const {
    return {std::ranges::upper_bound(points, time, {}, &Point::at), points.end()};
  }

  std::vector<Point> points;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(points);
  }
};

/// A series for each gauge of one rank.
struct RankGauges {
  const Series& operator[](GaugeKind what) const { return series.at(raw(what)); }

  std::vector<Series> series = std::vector<Series>(kGauges.size());

  template <class Archive>
  void serialize(Archive& archive) {
    archive(series);
  }
};

}  // namespace waitline
