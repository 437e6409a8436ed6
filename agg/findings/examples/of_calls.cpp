#include <map>

#include "agg/findings/examples/examples.hpp"

namespace waitline {
namespace {

using Step = Playback::Step;

constexpr std::size_t kWaitersSearched = 64;
constexpr std::size_t kLongestChain = 64;
/// So a row has at most this many spans; shorter ones could not be seen.
constexpr std::int64_t kFinestSpans = 200;
constexpr std::ptrdiff_t kTinyCallsShown = 30;
/// So a span's label has at most four names.
constexpr double kLeastShareNamed = 0.2;

class CallCutter {
 public:
  CallCutter(const ExampleSource& source, const Playback& playback)
      : source_(source), playback_(playback), waits_(source.finding.waits()) {}

  std::optional<Example> cut() {
    if (!(info(source_.finding.reason).example == ReasonInfo::kRunOfCalls ? frame_calls() : frame_wait()))
      return std::nullopt;
    for (const std::vector<WorldRank>* others : {&waits_.causing, &waits_.waiting}) {
      const std::size_t most = others == &waits_.causing ? kExampleRows / 2 : kExampleRows;
      for (const WorldRank rank : std::span(*others).first(std::min(others->size(), kExampleRows))) {
        if (ranks_.size() < most) add_rank(rank);
      }
    }
    std::ranges::sort(ranks_);
    // No row may end early just because the excerpt does.
    for (const WorldRank rank : ranks_) {
      const std::span<const Step> steps = playback_.steps_of(raw(rank));
      from_ = std::max(from_, std::min(steps.front().began(), core_from_));
      to_ = std::min(to_, std::max(steps.back().exit, core_to_));
    }
    example_ = {from_ - source_.job_start, to_ - source_.job_start};
    for (const WorldRank rank : ranks_) add_row(rank);
    return to_ > from_ ? std::optional(std::move(example_)) : std::nullopt;
  }

 private:
  [[nodiscard]] bool is_culprit(WorldRank rank) const { return std::ranges::binary_search(waits_.causing, rank); }

  void add_rank(WorldRank rank) {
    if (std::ranges::count(ranks_, rank) == 0 && !playback_.steps_of(raw(rank)).empty()) ranks_.push_back(rank);
  }

  /// The ranks that pass the delay on, up to a culprit. Empty if it goes back to none.
  [[nodiscard]] std::vector<WorldRank> chain_behind(const Step& wait) const {
    std::vector<WorldRank> chain{wait.rank};
    for (const Step* step = &wait; step->awaited != kNoRank && chain.size() < kLongestChain;) {
      chain.push_back(step->awaited);
      if (waits_.causing.empty() || is_culprit(step->awaited)) return chain;
      const std::span<const Step> theirs = playback_.steps_of(raw(step->awaited));
      const Step* longest = nullptr;
      for (auto one = std::ranges::upper_bound(theirs, step->enter, {}, &Step::exit);
           one != theirs.end() && one->enter < step->ready; ++one) {
        if (longest == nullptr || one->ready - one->enter > longest->ready - longest->enter) longest = &*one;
      }
      if (longest == nullptr) break;
      step = longest;
    }
    return {};
  }

  /// The typical wait is the one that half of the waiting is in longer ones than.
  bool frame_wait() {
    std::vector<const Step*> waits;
    Duration all{};
    for (const RankSpan& waiter : spans_of(waits_.waiting, 0, 0, kWaitersSearched)) {
      for (const Step& step : playback_.steps_of(raw(waiter.rank))) {
        if (step.awaited == kNoRank || step.enter < source_.from || step.ready > source_.to ||
            source_.sites.name_of(step.call) != waits_.call || chain_behind(step).empty())
          continue;
        waits.push_back(&step);
        all += step.ready - step.enter;
      }
    }
    if (waits.empty()) return false;
    std::ranges::stable_sort(waits, {}, [](const Step* step) { return step->ready - step->enter; });
    auto typical = waits.begin();
    for (Duration left = all / 2; left > (*typical)->ready - (*typical)->enter; ++typical)
      left -= (*typical)->ready - (*typical)->enter;
    const Step& wait = **typical;
    const std::vector<WorldRank> chain = chain_behind(wait);
    for (const WorldRank rank : std::span(chain).last(std::min(chain.size(), kExampleRows - 1))) add_rank(rank);
    add_rank(wait.rank);
    const Duration margin = std::min<Duration>(wait.ready - wait.began(), 4 * (wait.ready - wait.enter));
    core_from_ = wait.enter;
    core_to_ = std::min(wait.exit, source_.to);
    from_ = std::max(source_.from, wait.enter - 3 * margin / 2);
    to_ = std::min(source_.to, wait.exit + 3 * margin / 2);
    return true;
  }

  bool frame_calls() {
    if (waits_.causing.empty()) return false;
    const std::span<const Step> steps = playback_.steps_of(raw(waits_.causing.front()));
    const auto first = std::ranges::lower_bound(steps, source_.from, {}, &Step::enter);
    const auto end = std::ranges::upper_bound(steps, source_.to, {}, &Step::exit);
    if (end - first < 2 * kTinyCallsShown) return false;
    const auto middle = first + (end - first) / 2;
    core_from_ = from_ = middle->enter;
    core_to_ = to_ = middle[kTinyCallsShown - 1].exit;
    return true;
  }

  /// A stretch or region, as the code to blame and the rest.
  struct Work {
    std::string usual;
    std::string cause;
    double share_of_cause = 0;
  };

  static std::string names_of(const std::map<std::string, double>& times) {
    std::vector<std::pair<std::string, double>> functions(times.begin(), times.end());
    std::ranges::stable_sort(functions, std::greater{}, &std::pair<std::string, double>::second);
    double all = 0;
    for (const auto& [function, time] : functions) all += time;
    std::string names;
    for (const auto& [function, time] : functions) {
      if (names.empty() || time > kLeastShareNamed * all) names += (names.empty() ? "" : ", ") + function;
    }
    return names;
  }

  /// What samples have found the rank to do in that part of its code, in the seconds around.
  [[nodiscard]] Work describe_work(WorldRank rank, SiteId path) const {
    const SiteId origin = source_.sites.origin_of(path);
    const bool is_blamed = is_culprit(rank) && std::ranges::binary_search(source_.mend.origins, origin);
    std::map<std::string, double> usual;
    std::map<std::string, double> causes;
    double all = 0;
    double in_causes = 0;
    const RankSpan around{rank, source_.grid.of(source_.from), source_.grid.of(source_.to)};
    source_.profiles.for_each_sample({&around, 1}, [&](const Sample& sample, double time) {
      if (sample.origin != origin || sample.thread == Sample::kOtherThread) return;
      const std::string function = function_of(sample, source_);
      const bool is_to_blame = is_blamed && is_cause(source_.finding, function);
      (is_to_blame ? causes : usual)[function] += time;
      in_causes += is_to_blame ? time : 0;
      all += time;
    });
    if (all > 0 || path == kNoSite) return {names_of(usual), names_of(causes), all > 0 ? in_causes / all : 0};
    const Site* region = source_.sites.find(path);
    // A stretch that comes only once may have no sample, while the finding has those of the others.
    if (const std::string& cause = source_.finding.waits().cause.place.function;
        is_blamed && region == nullptr && !cause.empty())
      return {cause, cause, 1};
    const std::string name = region != nullptr ? region->name : source_.sites.describe_stretch(path).name;
    return {name, name, is_blamed ? 1.0 : 0.0};
  }

  void add_row(WorldRank rank) {
    const auto row_of = [&](WorldRank one) {
      return static_cast<std::uint32_t>(std::ranges::find(ranks_, one) - ranks_.begin());
    };
    std::vector<Example::Span>& spans = example_.rows.emplace_back(Example::Row{rank}).spans;
    const auto add = [&](JobTime from, JobTime to, const auto& describe) {
      from = std::max(from, from_);
      to = std::min(to, to_);
      if (to - from < (to_ - from_) / kFinestSpans) return false;
      spans.push_back(describe());
      spans.back().from = from - source_.job_start;
      spans.back().to = to - source_.job_start;
      return true;
    };
    std::map<SiteId, Work> works;
    const std::span<const Step> steps = playback_.steps_of(raw(rank));
    for (auto step = std::ranges::upper_bound(steps, from_, {}, &Step::exit);
         step != steps.end() && step->began() < to_; ++step) {
      const auto call = [&](Example::Doing doing) {
        return [&, doing] { return Example::Span{.doing = doing, .name = source_.sites.name_of(step->call)}; };
      };
      if (!works.contains(step->before)) works[step->before] = describe_work(rank, step->before);
      const Work& work = works[step->before];
      // Samples give only the shares. The cause comes last, where the others wait for it.
      const JobTime turn = step->enter - from_seconds(work.share_of_cause * seconds(step->enter - step->began()));
      add(step->began(), turn, [&] { return Example::Span{.doing = Example::Doing::kWork, .name = work.usual}; });
      add(turn, step->enter, [&] { return Example::Span{.doing = Example::Doing::kCause, .name = work.cause}; });
      // Beside the finding's waits, the moment may hold some that have had another cause.
      if (add(step->enter, step->ready, call(Example::Doing::kWait)) && !chain_behind(*step).empty() &&
          step->ready <= to_ && step->awaited != rank && row_of(step->awaited) < ranks_.size()) {
        example_.arrows.push_back({row_of(step->awaited), step->ready - source_.job_start, row_of(rank),
                                   std::min(step->exit, to_) - source_.job_start});
      }
      const bool is_blamed = is_culprit(rank) && std::ranges::binary_search(source_.mend.origins, step->call);
      add(step->ready, step->exit, call(is_blamed ? Example::Doing::kCause : Example::Doing::kCall));
    }
  }

  const ExampleSource& source_;
  const Playback& playback_;
  const Bottleneck& waits_;
  std::vector<WorldRank> ranks_;
  JobTime from_{};
  JobTime to_{};
  JobTime core_from_{};  // what must be shown
  JobTime core_to_{};
  Example example_;
};

}  // namespace

std::optional<Example> example_of_calls(const ExampleSource& source, const Playback& playback) {
  return CallCutter(source, playback).cut();
}

}  // namespace waitline
