#include "exporters/diff/comparison.hpp"

#include "tests/support/catch.hpp"

namespace waitline::test {
namespace {

Digest::Finding finding_in(const std::string& function, const std::string& reason, double lost) {
  return {.reason = reason, .function = function, .parts = {function}, .seconds = lost, .if_spread = lost};
}

Digest run_with(std::vector<Digest::Finding> findings) {
  Digest run;
  std::tie(run.state, run.length, run.findings) = std::tuple("finished", 10, std::move(findings));
  return run;
}

std::vector<std::string> changes_in(const Comparison& comparison) {
  std::vector<std::string> changes;
  for (const Comparison::Findings& pair : comparison.findings)
    changes.push_back((pair.before != nullptr ? pair.before : pair.after)->reason + " " + std::string(pair.change()));
  return changes;
}

TEST_CASE("a busy machine is not taken for the cause that was mended in the same code", "[exporters]") {
  const Digest before = run_with({finding_in("solve", "more_work", 4), finding_in("solve", "off_cpu", 3)});
  const Digest after = run_with({finding_in("solve", "off_cpu", 1)});
  const Comparison comparison(before, after);
  CHECK(changes_in(comparison) == std::vector<std::string>{"more_work went", "off_cpu shrank"});
  CHECK(comparison.foreseen.value().if_spread == 4);
}

TEST_CASE("a finding is paired with its closest kin, whichever comes first", "[exporters]") {
  const Digest before = run_with({finding_in("solve", "more_work", 4), finding_in("solve", "blocked", 3)});
  const Digest after = run_with({finding_in("solve", "blocked", 3)});
  CHECK(changes_in({before, after}) == std::vector<std::string>{"more_work went", "blocked stayed"});
}

TEST_CASE("the foreseen saving is never longer than the run", "[exporters]") {
  const Digest before = run_with({finding_in("read", "slow_stage", 7), finding_in("sum", "lock", 6)});
  const Digest after = run_with({});
  CHECK(Comparison(before, after).foreseen.value().if_spread == 7);
}

}  // namespace
}  // namespace waitline::test
