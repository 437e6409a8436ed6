#include "agg/runtime/bulletin.hpp"

#include <future>

#include "tests/support/catch.hpp"
#include "tests/support/cluster.hpp"

namespace waitline::test {
namespace {

TEST_CASE("a reader gets the last step's results, and keeps them unchanged while the analysis goes on",
          "[agg][runtime]") {
  Cluster cluster({.keep_ended = 1s});
  Bulletin bulletin(cluster.coordinator);
  cluster.open(2);
  auto reading = std::async(std::launch::async, [&] { return bulletin.read(); });
  while (reading.wait_for(1ms) != std::future_status::ready) bulletin.attend();
  const std::shared_ptr<const Snapshot> running = reading.get();

  cluster.finish();
  bulletin.outdate();
  const std::shared_ptr<const Snapshot> ended = bulletin.refresh();
  CHECK(bulletin.read() == ended);
  cluster.step(2s);
  CHECK(cluster.job_ids().empty());
  CHECK(running->jobs.at(0).report()->state == JobState::kRunning);
  CHECK(ended->jobs.at(0).report()->state == JobState::kAborted);
}

TEST_CASE("only the reports that a reader wants are made, and each once a step", "[agg][runtime]") {
  Cluster cluster({});
  Bulletin bulletin(cluster.coordinator);
  cluster.open(2, JobKey{1}, "a");
  cluster.open(2, JobKey{2}, "b");
  const auto only = [](const std::string& id) {
    return [=](const JobInfo& job) { return job.id == id ? Detail::kFull : Detail::kNone; };
  };
  const std::shared_ptr<const Snapshot> first = bulletin.refresh(only("a"));
  CHECK_FALSE(first->find("b")->full);
  const std::shared_ptr<const Snapshot> second = bulletin.refresh(only("b"));
  CHECK(second->find("a")->report() == first->find("a")->report());

  bulletin.outdate();
  const std::shared_ptr<const Snapshot> third = bulletin.refresh(only("a"));
  CHECK(third->find("a")->report() != first->find("a")->report());
  CHECK(third->find("b")->report() == second->find("b")->report());
}

TEST_CASE("while the analysis is held up, a reader gets the results from before", "[agg][runtime]") {
  Cluster cluster({});
  Bulletin bulletin(cluster.coordinator);
  cluster.open(2);
  bulletin.attend();
  bulletin.outdate();
  CHECK(bulletin.read()->jobs.size() == 1);
}

}  // namespace
}  // namespace waitline::test
