#include "agg/detectors/causes/code_contrast.hpp"

#include <cmath>
#include <map>

#include "core/python_files.hpp"

namespace waitline {
namespace {

bool is_header(std::string_view file) {
  return file.ends_with(".h") || file.ends_with(".hpp") || file.ends_with(".hh");
}
bool is_main(std::string_view name) { return name == "main" || name == "MAIN__" || name == kUnknownCallers; }

struct Amounts {
  double own = 0;
  double in_origins = 0;
  double usual = 0;

  void operator+=(const Amounts& other) {
    own += other.own;
    in_origins += other.in_origins;
    usual += other.usual;
  }
  [[nodiscard]] double excess() const { return std::min(own - usual, in_origins); }
};

struct Frame {
  std::string_view name;
  const Site* line;  // within that function
  std::uint32_t function = 0;
};

struct Stack {
  std::vector<Frame> frames;  // the innermost first, and each function once
  Amounts time;
  bool ends_nameless = false;
};

struct Tally {
  Amounts whole;
  Amounts itself;
  double levels = 0;  // above the innermost function, weighted by `in_origins`
};

struct Candidate {
  std::uint32_t function = 0;
  bool with_callees = false;
  double excess = 0;
  double specificity = 0;
  double height = 0;
  double own = 0;
};

class Contraster {
 public:
  Contraster(const SampleSums& sums, const SiteTable& sites) : sites_(sites), period_(nanoseconds(sums.period)) {
    std::map<SiteId, Amounts> places;
    sums.own.for_each([&](SiteId place, double time) { places[place] += {time, sums.own_in_origins.of(place)}; });
    sums.usual.for_each([&](SiteId place, double time) { places[place].usual = time; });
    for (const auto& [place, time] : places) add_stack(place, time, sums.looks_into_libraries);
    if (sums.are_of_one_team) cut_to_common_callers();
  }

  Contrast find() {
    Contrast found;
    double all = 0;
    for (const Tally& tally : tallies()) all += std::max(tally.itself.excess(), 0.0);
    double nameless = 0;
    while (found.parts.size() < kMostParts) {
      const std::optional<Candidate> next = choose();
      if (!next || (next->excess < kLeastSampledPart * all && !found.parts.empty())) break;
      if (!found.parts.empty() && found.specificity > 1 - kHardlyRunByOthers && is_noise(*next)) {
        double unused = 0;
        take(*next, unused);
        all -= next->excess;
        continue;
      }
      if (found.parts.empty()) {
        found.specificity = next->specificity;
        found.first_own = next->own;
        found.first_usual = next->own * (1 - next->specificity);
      }
      found.parts.push_back(take(*next, nameless));
      found.excess += next->excess;
    }
    for (CausePart& part : found.parts) part.share /= std::max(all, found.excess);
    std::ranges::stable_sort(found.parts, std::greater{}, &CausePart::share);
    found.lacks_names = nameless > kMuchWithoutNames * found.excess;
    return found;
  }

 private:
  /// Beside code that only the culprits run, a function that all run must exceed the others' by more than chance.
  [[nodiscard]] bool is_noise(const Candidate& one) const {
    return one.specificity < kDistinctCode && one.excess < kBeyondSamplingNoise * std::sqrt(period_ * one.own);
  }

  void add_stack(SiteId place, const Amounts& time, bool looks_into_libraries) {
    total_ += time;
    std::vector<Frame> frames;
    const Site* line = sites_.find(place);
    for (const Site* site = nullptr; line != nullptr && frames.size() < kMaxSiteDepth; line = site) {
      site = sites_.find(line->parent);
      if (site != nullptr) frames.push_back({site->name, line});
    }
    if (frames.empty()) return;
    // A helper in a header, or one without a name, says less than the function that uses it, unless that is main.
    // So does all that a user's Python calls in libraries.
    auto telling = std::ranges::find_if(frames, [](const Frame& frame) { return is_users_python(frame.line->file); });
    if (telling != frames.end() && !looks_into_libraries) frames.erase(frames.begin(), telling);
    telling = std::ranges::find_if(
        frames, [](const Frame& frame) { return !is_nameless(frame.name) && !is_header(frame.line->file); });
    Stack& stack = stacks_.emplace_back(Stack{.time = time, .ends_nameless = is_nameless(frames.front().name)});
    for (auto frame = telling == frames.end() || is_main(telling->name) ? frames.begin() : telling;
         frame != frames.end(); ++frame) {
      frame->function = numbers_.try_emplace(frame->name, numbers_.size()).first->second;
      if (std::ranges::count(stack.frames, frame->function, &Frame::function) == 0) stack.frames.push_back(*frame);
    }
  }

  /// Only the main thread's stack has the functions around a region, which would seem to set that thread apart.
  void cut_to_common_callers() {
    const std::vector<Tally> all = tallies();
    for (Stack& stack : stacks_) {
      const auto outermost = std::find_if(stack.frames.rbegin(), stack.frames.rend(), [&](const Frame& frame) {
        return all[frame.function].whole.own > 0 && all[frame.function].whole.usual > 0;
      });
      if (outermost != stack.frames.rend()) stack.frames.erase(outermost.base(), stack.frames.end());
    }
  }

  [[nodiscard]] std::vector<Tally> tallies() const {
    std::vector<Tally> all(numbers_.size());
    for (const Stack& stack : stacks_) {
      all[stack.frames.front().function].itself += stack.time;
      for (std::size_t level = 0; level < stack.frames.size(); ++level) {
        Tally& tally = all[stack.frames[level].function];
        tally.whole += stack.time;
        tally.levels += static_cast<double>(level) * stack.time.in_origins;
      }
    }
    return all;
  }

  /// Of the functions with a large excess, those come first that the other ranks run least, and of those the innermost.
  [[nodiscard]] std::optional<Candidate> choose() const {
    std::vector<Candidate> candidates;
    const std::vector<Tally> all = tallies();
    for (const auto& [name, number] : numbers_) {
      const Tally& tally = all[number];
      const bool is_own = !is_main(name) && tally.whole.usual * std::max(total_.own, total_.usual) <=
                                                kHardlyRunByOthers * tally.whole.own * total_.usual;
      const Amounts& time = is_own ? tally.whole : tally.itself;
      if (time.excess() > 0)
        candidates.push_back({number, is_own, time.excess(), 1 - time.usual / time.own,
                              is_own ? tally.levels / time.in_origins : 0, time.own});
    }
    if (candidates.empty()) return std::nullopt;
    const double least_excess = kCandidateExcess * std::ranges::max(candidates, {}, &Candidate::excess).excess;
    std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.excess < least_excess; });
    const Candidate most_specific = std::ranges::max(candidates, {}, &Candidate::specificity);
    const double finest = nanoseconds(kSamplingPeriod);
    std::erase_if(candidates, [&](const Candidate& one) {
      // Where the others clearly run a function too, a caller that only the culprits use says more.
      const double noise = std::sqrt(finest * (one.own - one.excess + finest)) / one.own;
      const bool is_explained = most_specific.excess > kCallerExplains * one.excess;
      return one.specificity <
             most_specific.specificity - std::min(kSpecificityMargin, is_explained ? kBeyondSamplingNoise * noise : 1);
    });
    return std::ranges::min(candidates, {}, [](const Candidate& one) { return std::pair(one.height, -one.excess); });
  }

  /// Removes the function's samples, so that they count in no other part. The part's share is still its excess.
  CausePart take(const Candidate& chosen, double& nameless) {
    Weights<SiteId> lines;
    double without_name = 0;
    std::erase_if(stacks_, [&](const Stack& stack) {
      const auto frame = std::ranges::find(stack.frames, chosen.function, &Frame::function);
      if (frame == stack.frames.end() || (!chosen.with_callees && frame != stack.frames.begin())) return false;
      lines.add(frame->line->id, stack.time.in_origins);
      without_name += stack.ends_nameless ? stack.time.in_origins : 0;
      return true;
    });
    nameless += chosen.excess * without_name / lines.sum();
    const Site& function = *sites_.find(sites_.find(lines.heaviest())->parent);
    const Site* caller = sites_.find(function.parent);
    const Site* named = caller;
    for (std::size_t depth = 0; named != nullptr && is_nameless(named->name); ++depth)
      named = depth < kMaxSiteDepth ? sites_.find(named->parent) : nullptr;
    if (named != nullptr) caller = named;
    return {sites_.place_of(lines.heaviest()), caller != nullptr ? caller->name : "", chosen.excess};
  }

  const SiteTable& sites_;
  double period_;
  std::vector<Stack> stacks_;
  std::map<std::string_view, std::uint32_t> numbers_;
  Amounts total_;
};

}  // namespace

Contrast contrast(const SampleSums& sums, const SiteTable& sites) { return Contraster(sums, sites).find(); }

bool lies_in(SiteId place, std::string_view function, const SiteTable& sites) {
  const Site* site = sites.find(place);
  for (std::size_t depth = 0; site != nullptr && depth < kMaxSiteDepth; ++depth, site = sites.find(site->parent)) {
    if (site->name == function) return true;
  }
  return false;
}

}  // namespace waitline
