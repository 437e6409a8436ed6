#include "agg/detectors/causes/thread_contrast.hpp"

#include <set>

#include "agg/detectors/causes/code_contrast.hpp"
#include "agg/detectors/causes/explain.hpp"

namespace waitline {
namespace {

class ThreadSamples {
 public:
  ThreadSamples(const Claim& claim, const Inquiry& inquiry)
      : claim_(claim),
        evidence_(inquiry.evidence),
        spans_(spans_of(claim.culprits.main(), claim.first, claim.last, kWitnessRanks)) {}

  /// Compares the busier threads with the rest of their team. It names them if they are few, and the same in all ranks.
  [[nodiscard]] SampleSums uneven(std::vector<std::uint32_t>& slow_threads) const {
    SampleSums sums{.are_of_one_team = true};
    std::set<std::vector<std::uint32_t>> busier;
    for (const RankSpan& one : spans_) {
      std::vector<double> work(evidence_.profiles.threads_of(one.rank));
      const auto each = [&](auto visit) {
        evidence_.profiles.for_each_sample({&one, 1}, [&](const Sample& sample, double time) {
          if (sample.has(Sample::kInParallel) && sample.thread < work.size()) visit(sample, time);
        });
      };
      each([&](const Sample& sample, double time) { work[sample.thread] += time; });
      const auto [least, most] = std::ranges::minmax(work);
      if (most - least < kSteadyImbalance * one.weight * claim_.culprits.of(one.rank)) continue;
      const double middle = (least + most) / 2;
      std::vector<std::uint32_t> above;
      for (std::uint32_t thread = 0; thread < work.size(); ++thread) {
        if (work[thread] > middle) above.push_back(thread);
      }
      const auto busy = static_cast<double>(above.size());
      busier.insert(2 * above.size() <= work.size() ? above : std::vector<std::uint32_t>{});
      each([&](const Sample& sample, double time) {
        work[sample.thread] > middle ? add_own(sums, sample, time / busy)
                                     : sums.usual.add(sample.place, time / (static_cast<double>(work.size()) - busy));
      });
    }
    if (busier.size() == 1) slow_threads = *busier.begin();
    return sums.own.empty() ? in_construct() : std::move(sums);
  }

  /// A stack that was cut short may only seem to be outside a region, but then the other threads run its code too.
  [[nodiscard]] SampleSums serial() const {
    SampleSums sums;
    for (const RankSpan& one : spans_) {
      const double others = std::max(evidence_.profiles.threads_of(one.rank), 2U) - 1;
      evidence_.profiles.for_each_sample({&one, 1}, [&](const Sample& sample, double time) {
        if (sample.has(Sample::kAwaitsGpu)) return;
        if (sample.thread > 0) return sums.usual.add(sample.place, time / others);
        sums.own.add(sample.place, time);
        if (!sample.has(Sample::kInParallel)) sums.own_in_origins.add(sample.place, time);
      });
    }
    return sums;
  }

  /// Whether the threads are idle mostly beside regions of a smaller team, and not beside serial code.
  [[nodiscard]] bool has_small_teams() const {
    const double sampled = those([](const Sample& sample) { return sample.thread == 0; }).own.sum();
    const double idle = claim_.culprits.typical();
    return sampled > kMostly * idle && serial().own_in_origins.sum() < kSerialExplainsIdle * idle;
  }

  [[nodiscard]] SampleSums in_small_teams() const {
    SampleSums sums = those([](const Sample& sample) { return sample.has(Sample::kStraggles); });
    return sums.own.empty() ? those([](const Sample& sample) { return sample.has(Sample::kInParallel); })
                            : std::move(sums);
  }

  [[nodiscard]] SampleSums holding_locks() const {
    return those([](const Sample& sample) { return sample.has(Sample::kHoldsLock); });
  }

  [[nodiscard]] SampleSums in_io() const {
    return those([](const Sample& sample) { return sample.has(Sample::kInIo) && !sample.has(Sample::kInSmallIo); });
  }

 private:
  static void add_own(SampleSums& sums, const Sample& sample, double time) {
    sums.own.add(sample.place, time);
    sums.own_in_origins.add(sample.place, time);
  }

  template <class Fits>
  [[nodiscard]] SampleSums those(Fits fits) const {
    SampleSums sums;
    evidence_.profiles.for_each_sample(spans_, [&](const Sample& sample, double time) {
      if (fits(sample)) add_own(sums, sample, time);
    });
    return sums;
  }

  /// Where the threads take turns at being the last, it takes what the costliest barrier's function runs while many
  /// wait.
  [[nodiscard]] SampleSums in_construct() const {
    const std::string function = evidence_.sites.place_of(claim_.paths.heaviest()).function;
    const auto with = [&](Sample::Trait trait) {
      return those(
          [&](const Sample& sample) { return sample.has(trait) && lies_in(sample.place, function, evidence_.sites); });
    };
    SampleSums straggling = with(Sample::kStraggles);
    return straggling.own.empty() ? with(Sample::kInParallel) : std::move(straggling);
  }

  const Claim& claim_;
  const Evidence& evidence_;
  std::vector<RankSpan> spans_;
};

}  // namespace

bool find_code_behind(LossKind kind, const Claim& claim, const Evidence& evidence, Bottleneck& waits) {
  enum class Worker : std::uint32_t {};
  Weights<Worker> workers;
  SampleSums sums;
  const auto add = [&](const Sample& sample, double time) {
    sums.own.add(sample.place, time);
    sums.own_in_origins.add(sample.place, time);
    workers.add(Worker{sample.worker}, time);
  };
  evidence.profiles.for_each_sample(spans_of(waits.causing, claim.first, claim.last), add, kind);
  Contrast code = contrast(sums, evidence.sites);
  if (code.parts.empty()) return false;
  waits.cause = {.place = code.parts.front().place,
                 .called_from = code.parts.front().called_from,
                 .lacks_names = code.lacks_names,
                 .parts = std::move(code.parts)};
  if (kind == LossKind::kStraggler && workers.largest_share() > kMostlyOneWorker)
    waits.worker = raw(workers.heaviest());
  return true;
}

Diagnosis explain_threads(const Claim& claim, LossKind kind, const Inquiry& inquiry) {
  const SiteTable& sites = inquiry.evidence.sites;
  const ThreadSamples samples(claim, inquiry);
  const bool has_small_teams = kind == LossKind::kSerialCode && samples.has_small_teams();
  std::vector<std::uint32_t> slow_threads;
  Contrast code = contrast(kind == LossKind::kOmpBarrier   ? samples.uneven(slow_threads)
                           : has_small_teams               ? samples.in_small_teams()
                           : kind == LossKind::kSerialCode ? samples.serial()
                           : kind == LossKind::kOmpLock    ? samples.holding_locks()
                                                           : samples.in_io(),
                           sites);
  Diagnosis diagnosis{.is_sampled = !code.parts.empty()};
  diagnosis.waits.slow_threads = std::move(slow_threads);
  if (has_small_teams) diagnosis.waits.variant = Bottleneck::Variant::kSmallTeam;
  if (code.parts.empty())
    code.parts.push_back({sites.place_of(claim.paths.heaviest()), "", claim.paths.largest_share()});
  diagnosis.waits.cause = {.place = code.parts.front().place,
                           .called_from = code.parts.front().called_from,
                           .lacks_names = code.lacks_names,
                           .parts = std::move(code.parts)};
  return diagnosis;
}

}  // namespace waitline
