#include <cmath>
#include <map>
#include <numeric>

#include "agg/findings/examples/examples.hpp"

namespace waitline {
namespace {

constexpr Duration kSampledStretch = 2s;
constexpr double kLeastShareShown = 0.02;

/// By thread and function, in nanoseconds.
using ThreadTimes = std::vector<std::map<std::string, double>>;

double sum_of(const std::map<std::string, double>& functions) {
  double sum = 0;
  for (const auto& [function, time] : functions) sum += time;
  return sum;
}

Example::Row row_of_shares(const ExampleSource& source, const Example& example,
                           const std::map<std::string, double>& times) {
  std::vector<std::pair<std::string, double>> functions(times.begin(), times.end());
  std::ranges::stable_sort(functions, std::greater{}, &std::pair<std::string, double>::second);
  const double length = nanoseconds(example.end - example.start);
  const double scale = length / std::max(length, sum_of(times));
  Example::Row row;
  Duration at = example.start;
  const auto add = [&](double time, Example::Doing doing, const std::string& name) {
    if (time < kLeastShareShown * length) return;
    const Duration end = std::min(at + Duration{std::llround(time)}, example.end);
    row.spans.push_back({std::exchange(at, end), end, doing, name});
  };
  for (const auto& [function, time] : functions)
    add(scale * time, is_cause(source.finding, function) ? Example::Doing::kCause : Example::Doing::kWork, function);
  add(scale * sum_of(times) - nanoseconds(at - example.start), Example::Doing::kWork, "other functions");
  add(nanoseconds(example.end - at), Example::Doing::kWait, "not at work");
  return row;
}

/// Workers that have no task leave no samples. What the pool has lost says for how long they were idle.
void add_idle_workers(const ExampleSource& source, const RankSpan& span, Example& example) {
  const bool has_straggler = source.finding.reason == Reason::kUnevenWorkers;
  const LossKind kind = has_straggler ? LossKind::kStraggler : LossKind::kUnfedWorkers;
  Duration lost{};
  for (const HoldupRow& row : source.holdups) {
    if (row.holdup.kind == kind && row.rank == span.rank && row.interval >= span.first && row.interval <= span.last)
      lost += row.holdup.lost;
  }
  const double workers = source.finding.waits().circumstances.workers;
  Example::Row& cause = example.rows.back();
  // Only the time in which it held up the pool was sampled.
  std::erase_if(cause.spans, [](const Example::Span& one) { return one.doing == Example::Doing::kWait; });
  if (cause.spans.empty() || lost == 0ns) return;
  cause.name = has_straggler ? "slowest" : "feeder";
  const Duration idle = has_straggler && workers > 1 ? scaled(lost, workers / (workers - 1)) : lost;
  const Duration end = std::min(example.start + idle, cause.spans.back().to);
  example.rows.push_back(
      {span.rank, 0, {{example.start, end, Example::Doing::kWait, "idle"}}, has_straggler ? "others" : "workers"});
}

}  // namespace

std::optional<Example> example_of_samples(const ExampleSource& source) {
  // Only whole intervals, since a sample has no finer time.
  const Interval first =
      source.grid.of(std::max(source.from, source.to - kSampledStretch) - 1ns) + source.grid.stride();
  const Interval last = source.grid.of(source.to + 1ns) - source.grid.stride();
  if (last < first) return std::nullopt;
  Example example{Grid::start(first) - source.job_start, source.grid.last_moment(last) - source.job_start, false};
  const std::vector<WorldRank>& causing = source.finding.waits().causing;
  for (const RankSpan& one : spans_of(causing, first, last, kExampleRows)) {
    ThreadTimes threads(source.profiles.threads_of(one.rank));
    source.profiles.for_each_sample(
        {&one, 1},
        [&](const Sample& sample, double) {
          if (sample.thread < threads.size())
            threads[sample.thread][function_of(sample, source)] += nanoseconds(sample.time);
        },
        source.mend.way == Mend::kAsBooked && !source.mend.kinds.empty() ? source.mend.kinds.front() : LossKind::kNone);
    if (std::ranges::all_of(threads, [](const auto& functions) { return functions.empty(); })) continue;
    // Of a large team, the busiest and the idlest.
    std::vector<std::uint32_t> shown(threads.size());
    std::iota(shown.begin(), shown.end(), 0);
    std::ranges::stable_sort(shown, std::greater{}, [&](std::uint32_t thread) { return sum_of(threads[thread]); });
    if (shown.size() > kExampleRows) shown.erase(shown.begin() + kExampleRows / 2, shown.end() - kExampleRows / 2);
    if (example.rows.size() + shown.size() > kExampleRows) break;
    std::ranges::sort(shown);
    for (const std::uint32_t thread : shown)
      example.rows.push_back({one.rank, thread, row_of_shares(source, example, threads[thread]).spans});
    const Reason reason = source.finding.reason;
    if ((reason == Reason::kUnevenWorkers || reason == Reason::kUnfedWorkers) && example.rows.size() < kExampleRows)
      add_idle_workers(source, one, example);
  }
  return example.rows.empty() ? std::nullopt : std::optional(std::move(example));
}

}  // namespace waitline
