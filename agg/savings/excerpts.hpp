// Puts the aggregators' pieces of excerpts together.
#pragma once

#include <map>

#include "agg/excerpt.hpp"

namespace waitline {

/// That of a large job has millions of steps, which a std::vector would hold twice while it grows.
struct Excerpt {
  PlainVector<ExcerptStep> steps;
  PlainVector<Dependency> dependencies;
  JobTime cut = JobTime::max();
};

struct Excerpts : std::map<Period, Excerpt> {
  void add(const ExcerptPieces& pieces) {
    std::pair<Period, Excerpt*> last{};
    const auto of = [&](JobTime time) -> Excerpt& {
      const Period period = ExcerptRule::period_of(time);
      if (last.second == nullptr || last.first != period) last = {period, &(*this)[period]};
      return *last.second;
    };
    for (const JobTime cut : pieces.cuts) of(cut).cut = std::min(of(cut).cut, cut);
    for (const ExcerptStep& step : pieces.steps) {
      if (Excerpt& excerpt = of(step.exit); step.exit < excerpt.cut) excerpt.steps.push_back(step);
    }
    for (const Dependency& dependency : pieces.dependencies) {
      if (Excerpt& excerpt = of(dependency.at); dependency.at < excerpt.cut) excerpt.dependencies.push_back(dependency);
    }
  }
};

}  // namespace waitline
