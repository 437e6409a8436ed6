#include "exporters/diff/run_series.hpp"

#include <fmt/core.h>

#include <set>

#include "core/text.hpp"
#include "exporters/text/text_layout.hpp"

namespace waitline {
namespace {

constexpr std::size_t kMostUnscaled = 10;
/// Of the largest run. Less is within the noise of sampling.
constexpr double kLeastExcess = 0.03;
/// A function scales while it takes no more than this many times what it ideally would.
constexpr double kMostOverIdeal = 1.3;

double cores_of(const Digest& run) { return static_cast<double>(std::max(run.ranks, 1U)) * run.threads; }

bool has_finished(const Digest& run) { return run.state == "finished" && run.length > 0; }

double time_in(const Digest& run, const std::string& name, bool by_samples) {
  if (run.calls.contains(name)) return run.calls.at(name).mean;
  const auto& codes = by_samples ? run.functions : run.paths;
  if (!codes.contains(name)) return 0;
  return by_samples ? codes.at(name).most.value_or(0) / run.threads : codes.at(name).mean;
}

double ideal_time(const RunSeries& series, double smallest_time, double smallest_cores, double cores) {
  return series.scaling == RunSeries::kWeak ? smallest_time : smallest_time * smallest_cores / cores;
}

std::vector<RunSeries::Function> unscaled_functions(const RunSeries& series, std::span<const Digest* const> runs) {
  const bool by_samples = std::ranges::none_of(runs, [](const Digest* run) { return run->functions.empty(); });
  const Digest& largest = *runs.back();
  std::set<std::string> names;
  for (const auto* codes : {&largest.calls, by_samples ? &largest.functions : &largest.paths}) {
    for (const auto& [name, code] : *codes) names.insert(name);
  }
  std::vector<RunSeries::Function> functions;
  for (const std::string& name : names) {
    RunSeries::Function function{name};
    bool has_scaled = true;
    for (const Digest* run : runs) {
      const double time = function.times.emplace_back(time_in(*run, name, by_samples));
      const double ideal = ideal_time(series, function.times.front(), cores_of(*runs.front()), cores_of(*run));
      function.excess = time - ideal;
      has_scaled = has_scaled && (time <= kMostOverIdeal * ideal || function.excess < kLeastExcess * run->length ||
                                  cores_of(*run) == cores_of(*runs.front()));
      if (has_scaled) function.scales_up_to = cores_of(*run);
    }
    if (!has_scaled && function.excess >= kLeastExcess * largest.length) functions.push_back(std::move(function));
  }
  std::ranges::stable_sort(functions, std::greater{}, &RunSeries::Function::excess);
  functions.resize(std::min(functions.size(), kMostUnscaled));
  return functions;
}

}  // namespace

RunSeries::RunSeries(std::span<const Digest> given, Scaling how) : scaling(how) {
  for (const Digest& run : given) runs.push_back({&run, cores_of(run)});
  std::ranges::stable_sort(runs, {}, &Run::cores);
  std::vector<const Digest*> finished;
  for (Run& run : runs) {
    const Digest& digest = *run.digest;
    if (!has_finished(digest)) {
      notes.push_back(fmt::format("Job {} has not finished, so it says nothing of the scaling.", digest.id));
      continue;
    }
    if (!digest.is_complete)
      notes.push_back(fmt::format("The report of job {} is incomplete; see its notes.", digest.id));
    finished.push_back(&digest);
    run.efficiency =
        ideal_time(*this, finished.front()->length, cores_of(*finished.front()), run.cores) / digest.length;
  }
  const auto other =
      std::ranges::find_if(given, [&](const Digest& run) { return run.program != given.front().program; });
  if (other != given.end())
    notes.push_back(fmt::format("The programs differ: {} and {}.", given.front().program, other->program));
  if (scales()) functions = unscaled_functions(*this, finished);
}

bool RunSeries::scales() const {
  std::set<double> sizes;
  for (const Run& run : runs) {
    if (run.efficiency) sizes.insert(run.cores);
  }
  return sizes.size() > 1;
}

std::string find_regression(std::span<const Digest> runs, double most_longer) {
  const Digest& last = runs.back();
  if (!has_finished(last)) return fmt::format("job {} has not finished: it is {}", last.id, last.state);
  std::vector<double> lengths;
  for (const Digest& run : runs.first(runs.size() - 1)) {
    if (cores_of(run) != cores_of(last))
      throw std::runtime_error(
          fmt::format("--fail-above needs runs of one size, but job {} has {:.0f} cores and job {} has {:.0f}", run.id,
                      cores_of(run), last.id, cores_of(last)));
    if (!has_finished(run))
      throw std::runtime_error(
          fmt::format("--fail-above has nothing to go by in job {}, which has not finished", run.id));
    lengths.push_back(run.length);
  }
  std::ranges::sort(lengths);
  const double usual = (lengths[(lengths.size() - 1) / 2] + lengths[lengths.size() / 2]) / 2;
  if (last.length <= (1 + most_longer) * usual) return "";
  return fmt::format("job {} took {:.1f} % longer than {}, which is above {:g} %", last.id,
                     100 * (last.length / usual - 1),
                     lengths.size() > 1 ? "the median of the runs before" : "the run before", 100 * most_longer);
}

}  // namespace waitline
