#include "tests/support/planted_job.hpp"

#include <cmath>
#include <numeric>
#include <sstream>

namespace waitline::test {
namespace {

enum class Pattern : std::uint8_t { kCollectives, kStencil, kPipeline, kManager, kOverlap };
enum class Fault : std::uint8_t { kOneFunction, kEverything, kVaries, kOwnFunction, kSlope, kOnePhase, kNoProgress };
enum class Fix : std::uint8_t { kNone, kSpread, kRemoved };

constexpr std::uint32_t kPhases = 2;
constexpr std::uint32_t kFunctionsInPhase = 4;

std::string function_name(std::uint32_t function) { return "kernel_" + std::to_string(function); }

/// From 0 to 1. It depends on nothing else, so a mended run has the same noise.
double chance(std::uint64_t seed, std::uint64_t one, std::uint64_t two, std::uint64_t three) {
  return static_cast<double>(combine(combine(combine(seed, one), two), three) >> 11U) * 0x1p-53;
}

struct Plant {
  Fault fault{};
  std::vector<WorldRank> ranks;  // with kVaries, only their number counts
  std::uint32_t function = 0;
  double extra = 0;  // as a share of a step
  Fix fix = Fix::kNone;

  /// kOwnFunction and kOnePhase run code that the other ranks never do, in a stretch whose other work is even.
  [[nodiscard]] bool has_own_code() const { return fault == Fault::kOwnFunction || fault == Fault::kOnePhase; }
  [[nodiscard]] std::string code() const {
    return has_own_code() ? "extra_" + std::to_string(function) : function_name(function);
  }
};

struct Program {
  Program(Dice& dice, std::uint32_t most_ranks)
      : seed(dice.below(1U << 30U)),
        pattern(static_cast<Pattern>(dice.below(4))),
        ranks(static_cast<std::uint32_t>(std::lround(2 * std::pow(most_ranks / 2.0, dice.below(1001) / 1000.0)))),
        noise(dice.below(31) / 1000.0),
        step(1ms * (pattern == Pattern::kPipeline ? 5 + dice.below(15) : 20 + dice.below(180))),
        steps(static_cast<std::uint32_t>((8s + 1s * dice.below(8)) / step)),
        variant(dice.below(3)),
        // Among few ranks, a manager without work would be a cause.
        first_worker(pattern == Pattern::kManager && ranks >= 32 ? 1 : 0) {
    for (double& weight : weights) weight = 1 + dice.below(9);
    const double sum = std::reduce(weights.begin(), weights.end());
    for (double& weight : weights) weight /= sum;
    std::vector<WorldRank> free;
    for (std::uint32_t rank = first_worker; rank < ranks; ++rank) free.push_back(WorldRank{rank});
    if (dice.one_in(2)) dice.shuffle(free);
    const std::uint32_t first_phase = dice.below(kPhases);
    for (std::uint32_t count = dice.below(3), index = 0; index < count; ++index) {
      auto fault = static_cast<Fault>(std::max(dice.below(4), 1U) - 1);
      // More of everything twice would be one cause.
      if (index > 0 && fault == Fault::kEverything && plants[0].fault == fault) fault = Fault::kOneFunction;
      const std::size_t culprits = dice.one_in(3) ? 1 + dice.below(std::max(ranks / 4, 1U)) : 1;
      const auto first = free.begin() + dice.below(free.size() - culprits + 1);
      Plant& plant =
          plants.emplace_back(Plant{fault,
                                    {first, first + static_cast<std::ptrdiff_t>(culprits)},
                                    (first_phase + index) % kPhases * kFunctionsInPhase + dice.below(kFunctionsInPhase),
                                    (20 + dice.below(81)) / 100.0});
      free.erase(first, first + static_cast<std::ptrdiff_t>(culprits));
      std::ranges::sort(plant.ranks);
    }
    if (dice.one_in(3)) vary(dice);
  }

  /// Turns the job into one of the rarer kinds.
  void vary(Dice& dice) {
    const std::uint32_t kind = dice.below(5);
    if (plants.empty() || kind == 0) {
      drifts = true;
      // Only a cause that costs more than the drift must come first.
      std::erase_if(plants, [](const Plant& plant) { return plant.fault != Fault::kOneFunction || plant.extra < 0.6; });
      return;
    }
    Plant& plant = plants.front();
    plant.fault = std::array{Fault::kOwnFunction, Fault::kSlope, Fault::kOnePhase, Fault::kNoProgress}.at(kind - 1);
    if (plant.fault == Fault::kOwnFunction) return;
    plants.resize(1);
    if (plant.fault != Fault::kNoProgress) return;
    pattern = Pattern::kOverlap;
    first_worker = 0;
    plant.ranks.clear();
    for (std::uint32_t rank = 0; rank + 1 < ranks; rank += 2) plant.ranks.push_back(WorldRank{rank});
    plant.function = kFunctionsInPhase + plant.function % kFunctionsInPhase;
  }

  /// From 1 to 1.25, and another one and a half seconds later. `series` tells independent ones apart.
  [[nodiscard]] double drift_of(std::uint32_t rank, std::uint32_t at, std::uint64_t series) const {
    const double place = at * seconds(step) / 1.5 + chance(seed, rank, 0, series);
    const auto knot = [&](double whole) { return chance(seed + series, rank, static_cast<std::uint64_t>(whole), 0); };
    return 1 + 0.25 * std::lerp(knot(place), knot(place + 1), place - std::floor(place));
  }

  [[nodiscard]] double extra_of(const Plant& plant, std::uint32_t rank, std::uint32_t at,
                                std::uint32_t function) const {
    double extra = plant.fault == Fault::kEverything ? plant.extra * weights.at(function)
                   : function == plant.function      ? plant.extra
                                                     : 0;
    if (plant.fault == Fault::kOnePhase) extra *= at == 1 + seed % (steps / 2) ? steps / 2.0 : 0;
    const std::uint32_t workers = ranks - first_worker;
    if (extra == 0 || plant.fix == Fix::kRemoved || plant.fault == Fault::kNoProgress) return 0;
    if (plant.fault == Fault::kSlope)
      return plant.fix == Fix::kSpread ? extra / 2 : extra * (rank - first_worker) / (workers - 1);
    if (plant.fix == Fix::kSpread) return extra * static_cast<double>(plant.ranks.size()) / workers;
    const auto shift = static_cast<std::uint32_t>(chance(seed, at, function, 1) * workers);
    return (plant.fault == Fault::kVaries ? (rank + shift) % workers < plant.ranks.size()
                                          : std::ranges::binary_search(plant.ranks, WorldRank{rank}))
               ? extra
               : 0;
  }

  void work(SimulatedJob& job, std::uint32_t rank, std::uint32_t at, std::uint32_t phase) const {
    // The yardstick shows most of a core's drift, but not all.
    const double shown = drifts ? drift_of(rank, at, 100) : 1;
    const double slowness = drifts ? std::pow(shown, 0.8) * std::pow(drift_of(rank, at, 101), 0.4) : 1;
    job.set_slowness(rank, shown);
    for (std::uint32_t function = phase * kFunctionsInPhase; function < (phase + 1) * kFunctionsInPhase; ++function) {
      // Each call varies by `noise`, and each rank is up to half of that faster or slower throughout.
      const double draw = chance(seed, rank, at, 2 + function) + chance(~seed, rank, at, 2 + function) - 1;
      const double scale =
          slowness * seconds(step) * (1 + noise * (std::sqrt(6.0) * draw + chance(seed, rank, 0, 0) - 0.5));
      double share = weights.at(function);
      for (const Plant& plant : plants) {
        const double extra = extra_of(plant, rank, at, function);
        if (plant.has_own_code() && extra > 0) job.work(rank, plant.code(), from_seconds(extra * scale));
        share += plant.has_own_code() ? 0 : extra;
      }
      job.work(rank, function_name(function), from_seconds(share * scale));
    }
  }

  [[nodiscard]] std::vector<std::vector<std::uint32_t>> torus() const {
    auto columns = static_cast<std::uint32_t>(std::sqrt(ranks));
    std::vector<std::vector<std::uint32_t>> neighbours(ranks);
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      for (const std::uint32_t offset : {1U, ranks - 1, columns, ranks - columns}) {
        if (const std::uint32_t peer = (rank + offset) % ranks; std::ranges::count(neighbours[rank], peer) == 0)
          neighbours[rank].push_back(peer);
      }
    }
    return neighbours;
  }

  void run_in_phases(SimulatedJob& job) const {
    const auto neighbours = torus();
    for (std::uint32_t at = 0; at < steps; ++at) {
      for (std::uint32_t phase = 0; phase < kPhases; ++phase) {
        for (std::uint32_t rank = 0; rank < ranks; ++rank) work(job, rank, at, phase);
        if (pattern == Pattern::kStencil) {
          job.exchange(neighbours, 10 + phase);
        } else if (phase == 0 || variant < 2) {
          job.collective(phase == 0 || variant == 0 ? Role::kAllToAll : Role::kBarrier, 10 + phase);
        } else {
          job.collective(Role::kAllToOne, 12);
          job.collective(Role::kOneToAll, 13);
        }
      }
      if (pattern == Pattern::kStencil && (variant == 0 || (variant == 1 && at % 10 == 0)))
        job.collective(Role::kAllToAll, 20);
    }
  }

  /// Lanes of a few stages, which meet after each batch.
  void run_pipeline(SimulatedJob& job) const {
    const std::uint32_t stages = 2 + 2 * variant;
    for (std::uint32_t at = 1; at <= steps; ++at) {
      for (std::uint32_t rank = 0; rank < ranks; ++rank) {
        for (std::uint32_t phase = 0; phase < kPhases; ++phase) work(job, rank, at, phase);
        if ((rank + 1) % stages != 0 && rank + 1 < ranks) job.handshake(rank, rank + 1, 10);
      }
      if (at % (25 * stages) == 0 || at == steps) job.collective(Role::kBarrier, 20);
    }
  }

  /// The manager hands out a task to each, and takes the results as they come.
  void run_manager(SimulatedJob& job) const {
    std::vector<std::uint32_t> workers(ranks - 1);
    std::iota(workers.begin(), workers.end(), 1);
    for (std::uint32_t at = 0; at < steps; ++at) {
      for (std::uint32_t phase = 0; phase < kPhases; ++phase) {
        for (std::uint32_t rank = 1; rank < ranks; ++rank) {
          job.send(0, rank, 10 + phase);
          job.receive(rank, 0, 20 + phase);
          work(job, rank, at, phase);
          job.send(rank, 0, 30 + phase);
        }
        if (first_worker == 0) work(job, 0, at, phase);
        std::ranges::sort(workers, {}, [&](std::uint32_t rank) { return job.clock(rank); });
        for (const std::uint32_t rank : workers) job.receive(0, rank, 40 + phase);
      }
    }
  }

  /// Every other rank sends a large message to the next, and computes meanwhile. That one then computes as long.
  void run_overlap(SimulatedJob& job) const {
    const Plant& plant = plants.front();
    job.message_bytes = 100'000;
    for (std::uint32_t at = 0; at < steps; ++at) {
      for (std::uint32_t rank = 0; rank < ranks; ++rank) work(job, rank, at, 0);
      for (std::uint32_t rank = 0; rank + 1 < ranks; rank += 2) {
        job.start_send(rank, rank + 1, 10);
        job.work(rank, plant.code(), from_seconds(plant.extra * seconds(step)));
        job.finish_send(rank, rank + 1, 11, plant.fix != Fix::kNone);
        job.work(rank + 1, "edges", from_seconds(plant.extra * seconds(step)));
      }
      if (ranks % 2 == 1) job.work(ranks - 1, "edges", from_seconds(plant.extra * seconds(step)));
      job.collective(Role::kAllToAll, 20);
    }
  }

  Duration run(SimulatedJob& job) const {
    pattern == Pattern::kOverlap    ? run_overlap(job)
    : pattern == Pattern::kPipeline ? run_pipeline(job)
    : pattern == Pattern::kManager  ? run_manager(job)
                                    : run_in_phases(job);
    return job.finalize();
  }

  /// With one cause mended, or all.
  [[nodiscard]] double length(Fix fix, const Plant* only = nullptr) const {
    Program mended = *this;
    for (std::size_t index = 0; index < plants.size(); ++index)
      mended.plants[index].fix = only == nullptr || only == &plants[index] ? fix : Fix::kNone;
    SimulatedJob job(ranks, false);
    return seconds(mended.run(job));
  }

  [[nodiscard]] std::string describe() const {
    std::ostringstream text;
    text << std::array{"collectives", "stencil", "pipeline", "manager", "overlap"}.at(raw(pattern)) << " " << variant
         << ", " << ranks << " ranks, " << steps << " steps of " << step / 1ms << " ms, noise " << noise
         << (drifts ? ", drift" : "");
    for (const Plant& plant : plants)
      text << "; "
           << std::array{"slow", "all slow", "varying", "own code", "slope", "one phase", "no progress"}.at(
                  raw(plant.fault))
           << " " << plant.ranks.size() << " from rank " << raw(plant.ranks.front()) << " by " << plant.extra << " in "
           << plant.code();
    return text.str();
  }

  std::uint64_t seed;
  Pattern pattern;
  std::uint32_t ranks;
  double noise;
  Duration step;
  std::uint32_t steps;
  std::uint32_t variant;
  std::uint32_t first_worker;
  std::array<double, std::size_t{kPhases} * kFunctionsInPhase> weights{};
  std::vector<Plant> plants;
  bool drifts = false;
};

bool fits(const std::vector<Finding>& findings, const Plant& plant, std::uint32_t ranks) {
  const Finding& finding = findings.front();
  const Bottleneck& waits = finding.waits();
  if (plant.fault != Fault::kEverything && waits.cause.place.function != plant.code()) return false;
  if (plant.fault == Fault::kVaries) return finding.reason == Reason::kSlowRankVaries;
  if (finding.reason != (plant.fault == Fault::kNoProgress ? Reason::kNoProgress : Reason::kMoreWork)) return false;
  if (plant.fault != Fault::kSlope) return waits.causing == plant.ranks;
  // A slope has no sharp edge. It is one cause, though, and lies with the last ranks.
  const auto names_it = [&](const Finding& one) { return one.waits().cause.place.function == plant.code(); };
  return std::ranges::count_if(findings, names_it) == 1 && 4 * raw(waits.causing.front()) >= ranks &&
         10 * (raw(waits.causing.back()) + 1) > 9 * ranks;
}

/// Whether it tells the user to change a program whose work is even.
bool blames_program(const Finding& finding) {
  return finding.reason != Reason::kSlowCore && finding.reason != Reason::kSlowRank &&
         finding.reason != Reason::kNoSingleCause && finding.waits().variant != Bottleneck::Variant::kMayBeCores;
}

}  // namespace

Trial run_trial(std::uint64_t seed, std::uint32_t most_ranks, const SimulatedJob::Watching& how) {
  Dice dice(seed);
  Program program(dice, most_ranks);
  // A cause that costs little is rightly no finding.
  while (!program.plants.empty() && program.length(Fix::kSpread) > 0.88 * program.length(Fix::kNone))
    program = Program(dice, most_ranks);
  SimulatedJob job(program.ranks, true, 1000s + 1ms * dice.below(10'000));
  const double length = seconds(program.run(job));
  Trial trial{.description = program.describe(), .is_healthy = program.plants.empty(), .report = job.watch(how)};
  const std::vector<Finding>& findings = trial.report.findings;
  const auto found =
      findings.empty() ? program.plants.end() : std::ranges::find_if(program.plants, [&](const Plant& plant) {
        return fits(findings, plant, program.ranks);
      });
  trial.is_right = trial.is_healthy
                       ? findings.empty() || (program.drifts && std::ranges::none_of(findings, blames_program))
                       : found != program.plants.end();
  if (found == program.plants.end()) return trial;
  const Saving claimed = findings.front().saving.value_or(Saving{});
  for (const auto& [fix, saving] : {std::pair(Fix::kSpread, claimed.if_spread), {Fix::kRemoved, claimed.if_removed}}) {
    const double truth = std::max(length - program.length(fix, &*found), 0.0);
    trial.saving_errors.push_back((seconds(saving) - truth) / std::max(truth, 0.02 * length));
  }
  return trial;
}

}  // namespace waitline::test
