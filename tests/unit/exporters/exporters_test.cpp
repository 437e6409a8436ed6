#include "core/text.hpp"
#include "exporters/http/routes.hpp"
#include "exporters/text/text_layout.hpp"
#include "exporters/text/text_report.hpp"
#include "tests/support/catch.hpp"

namespace waitline {
namespace {

using Catch::Matchers::Contains;

struct OneJob {
  explicit OneJob(std::uint32_t ranks, const std::string& function = "solve") {
    job.job = {.id = "4711.0", .program = "app", .ranks = ranks};
    job.elapsed = 10s;
    job.efficiency = {0.5, 0.9};
    const Site caller = Site::make(kNoSite, function, "", 0, SiteKind::kFunction);
    job.sites[caller.id].site = caller;
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      RankReport& entry = job.ranks.emplace_back(RankReport{true, 10s, rank == 0 ? 9s : 2s});
      entry.metrics[Metric::kLateSender] = rank == 0 ? 0s : 7s;
      entry.metrics[Metric::kWaitNxN] = 1ms * rank;
      job.totals += entry.metrics;
      const Site call = Site::make(caller.id, "MPI_Recv", "/src/app.c", rank == 0 ? 1 : 11 + rank, SiteKind::kMpiCall);
      job.sites[call.id] = {call, {.calls = 1, .metrics = entry.metrics}};
    }
  }

  operator Snapshot() const {
    return {{{.info = job.job, .summary = [report = std::make_shared<const JobReport>(job)] { return report; }}}};
  }

  JobReport job;
};

std::size_t lines_of(const std::string& text) { return static_cast<std::size_t>(std::ranges::count(text, '\n')); }

TEST_CASE("the text report says who waits, where, and what to do, on one screen", "[exporters]") {
  CHECK_THAT(text_report(OneJob(2).job), Contains("45 % = load balance 50 % x communication 90 %") &&
                                             Contains("most on rank 0 (9 s)") &&
                                             Contains("7 s  35 %  late_sender, mostly on rank 1") &&
                                             Contains("solve (app.c:12)") && Contains("Send earlier"));
  CHECK(lines_of(text_report(OneJob(4096).job)) <= 24);
}

TEST_CASE("a job's series are bounded whatever its size", "[exporters]") {
  const std::string text = respond(OneJob(4096), "/metrics").body;
  std::size_t series = 0;
  for (std::size_t at = 0; (at = text.find("job_id=", at + 1)) != std::string::npos;) ++series;
  CHECK(series > 100);
  CHECK(series < 200);
  CHECK_THAT(text, Contains(R"(waitline_wait_seconds_total{job_id="4711.0",kind="late_sender"} 28665)"));
}

TEST_CASE("names are escaped in labels and in JSON", "[exporters]") {
  const OneJob source(2, R"(a"}\)");
  CHECK_THAT(respond(source, "/metrics").body, Contains(R"(site="a\"}\\ ()"));
  CHECK_THAT(respond(source, "/api/v1/jobs/4711.0").body, Contains(R"("function":"a\"}\\")"));
}

TEST_CASE("an unknown job or route is a 404 that names it", "[exporters]") {
  CHECK(respond(OneJob(1), "/api/v1/jobs/9").status == 404);
  CHECK_THAT(respond(OneJob(1), "/nothing").body, Contains("no such route: /nothing"));
}

TEST_CASE("a long function's name keeps its end", "[exporters]") {
  const std::string name = "Solvers::Multigrid<Kokkos::View<double**, Kokkos::HostSpace>>::Level<3>::smooth";
  CHECK(short_name(name, 50) == "Solvers::Multigrid<...>::Level<...>::smooth");
  CHECK(short_name(name, 24) == "...Level<...>::smooth");
}

TEST_CASE("numbers never turn into exponents at the edge of a unit", "[exporters]") {
  CHECK(format_time(999'700us) == "1 s");
  CHECK(format_time(999'700ns) == "1 ms");
  CHECK(format_time(1234s) == "20.6 min");
  CHECK(format_time(1234h) == "1234 h");
  CHECK(format_bytes(999'700) == "1 MB");
}

}  // namespace
}  // namespace waitline
