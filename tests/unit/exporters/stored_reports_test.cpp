#include "daemon/index/job_row.hpp"
#include "exporters/diff/digest.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/support/catch.hpp"

namespace waitline::test {
namespace {

using Catch::Matchers::Contains;

Json sound_report() { return Json::parse(whole_report(2)); }

TEST_CASE("a stored report whose start is out of range is refused", "[exporters]") {
  Json report = sound_report();
  CHECK_NOTHROW(Digest::read(report.dump()));
  report["job"]["started_at"] = 1e300;
  CHECK_THROWS_WITH(Digest::read(report.dump()), Contains("started_at is out of range"));
}

TEST_CASE("a stored report whose line is out of range is not indexed", "[exporters]") {
  Json report = sound_report();
  report["findings"] = {{{"reason", "more_work"}, {"cause", {{"function", "solve"}, {"file", "a.c"}, {"line", 7}}}}};
  CHECK(JobRow::of(report, 1).cause == "solve (a.c:7)");
  report["findings"][0]["cause"]["line"] = 1e30;
  CHECK_THROWS_WITH(JobRow::of(report, 1), Contains("as a rank, a line or a count"));
}

}  // namespace
}  // namespace waitline::test
