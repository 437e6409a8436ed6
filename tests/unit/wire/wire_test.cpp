#include "core/limits.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/cluster.hpp"
#include "wire/codec/codec.hpp"
#include "wire/link/address.hpp"
#include "wire/link/clock_sync.hpp"
#include "wire/link/outbox.hpp"
#include "wire/link/spare_ports.hpp"

namespace waitline::test {
namespace {

using Cause = BadFrame::Cause;
using Catch::Matchers::Contains;

Batch sample_batch() {
  Dice dice(1);
  const Timeline job = random_job(dice, 3, 4);
  return {.job = kJob,
          .stamp = {1, 0},
          .number = 1,
          .runs = {{WorldRank{0}, 0, job.rank(0).events, RankStatus{.until = JobTime{5s}, .in_mpi = 1s, .dropped = 3}}},
          .copies = {{.from = WorldRank{1}, .to = WorldRank{0}, .bytes = 77}},
          .sites = {Site::make(kNoSite, "main", "a.c", 4, SiteKind::kFunction)}};
}

Cause cause_of(std::string_view frame) { return std::get<BadFrame>(decode(frame)).cause; }

TEST_CASE("a batch survives the wire at any alignment", "[wire]") {
  const std::string frame = encode(sample_batch());
  const std::size_t shift = GENERATE(0, 1, 3, 4);
  const std::string shifted = std::string(shift, ' ') + frame;
  const Batch batch = std::get<Batch>(decode(std::string_view(shifted).substr(shift)));
  CHECK(encode(batch) == frame);
  CHECK(batch.runs.at(0).status.value().dropped == 3);
  CHECK(batch.copies.at(0).bytes == 77);
  CHECK(batch.sites.at(0).file == "a.c");
}

TEST_CASE("bad frames are refused by cause", "[wire]") {
  std::string frame = encode(sample_batch());
  CHECK(cause_of("") == Cause::kMalformed);
  CHECK(cause_of("GET / HTTP/1.1") == Cause::kMalformed);
  CHECK(cause_of(frame.substr(0, kFramePrefixBytes)) == Cause::kMalformed);
  CHECK(cause_of(frame.substr(0, frame.size() / 16 * 8)) == Cause::kMalformed);
  CHECK(cause_of(frame + std::string(kMaxFrameBytes, '\0')) == Cause::kOversized);
  CHECK(cause_of(encode(Announcement{.job = {.id = "x", .ranks = kMaxRanks + 1}})) == Cause::kMalformed);
  frame[6] = 99;
  CHECK(cause_of(frame) == Cause::kWrongVersion);
  CHECK_THAT(std::get<BadFrame>(decode(frame)).detail, Contains("version 99"));
}

TEST_CASE("a damaged batch is refused or analysed, and never breaks the aggregator", "[wire]") {
  const std::string frame = encode(sample_batch());
  Dice dice(7);
  int refused = 0;
  int accepted = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    std::string damaged = frame;
    for (int flips = 0; flips < 3; ++flips) damaged[dice.below(damaged.size())] = static_cast<char>(dice.below(256));
    Cluster cluster({.instance = 1});
    cluster.open(3);
    Message message = decode(damaged);
    auto* batch = std::get_if<Batch>(&message);
    ++(batch != nullptr && cluster.aggregators[0].accept(*batch) ? accepted : refused);
    cluster.finish();
  }
  CHECK(refused > 100);
  CHECK(accepted > 100);
}

TEST_CASE("text from the wire comes out printable", "[wire]") {
  const Message message = decode(encode(Announcement{.job = {.id = "a\x1b[2J\xff", .ranks = 1}}));
  CHECK(std::get<Announcement>(message).job.id == "a?[2J?");
}

TEST_CASE("an outbox keeps a batch until it is acknowledged, and resends after a silence", "[wire]") {
  Outbox outbox(kJob, SourceId{1}, 10);
  std::vector<std::uint64_t> sent;
  const auto send_at = [&](Duration time) {
    outbox.send_due(NodeTime{time},
                    [&](AggregatorRank, const Batch& batch) { return sent.push_back(batch.number), true; });
  };
  for (int chunk = 0; chunk < 2; ++chunk) outbox.add({.runs = {{.events = std::vector<Event>(4)}}});
  CHECK_FALSE(outbox.has_room());
  send_at(0s);
  CHECK(sent.empty());
  outbox.adopt({kJob, {1, 0}, block_owners(1, 1)});
  send_at(0s);
  send_at(100ms);
  outbox.acknowledge(kFirstAggregator, {kJob, {1, 0}, 1, 1}, NodeTime{100ms});
  outbox.acknowledge(kFirstAggregator, {kJob, {9, 0}, 2, 2}, NodeTime{100ms});
  CHECK(outbox.has_room());
  send_at(2s);
  CHECK(sent == std::vector<std::uint64_t>{1, 2, 2});
}

TEST_CASE("a clock's estimate stays within its stated uncertainty, under drift and uneven delays", "[wire]") {
  const double drift = GENERATE(0.0, 30e-6, -30e-6);
  const auto truth = [&](NodeTime time) {
    return JobTime{1000s + time.time_since_epoch() + from_seconds(drift * seconds(time.time_since_epoch()))};
  };
  Dice dice(3);
  ClockSync clock;
  for (NodeTime now{}; now < NodeTime{10min}; now += 1s) {
    const NodeTime arrived = now + 20us + 1us * dice.below(dice.one_in(3) ? 5000 : 30);
    clock.add(now, truth(arrived), arrived + 20us + 1us * dice.below(30));
    if (clock.ready()) REQUIRE(std::chrono::abs(clock.to_job_time(now) - truth(now)) <= clock.uncertainty(now));
  }
  CHECK(clock.uncertainty(NodeTime{10min}) < 300us);
}

TEST_CASE("addresses are read as people type them", "[wire]") {
  CHECK(Address::parse("localhost:99", 1).text() == "127.0.0.1:99");
  CHECK(Address::parse("127.0.0.2", 1).text() == "127.0.0.2:1");
  CHECK(Address::parse("8080", 1).text() == "127.0.0.1:8080");
  CHECK(Address::parse("tcp://[::1]:5", 1).text() == "[::1]:5");
  CHECK_FALSE(Address::parse("*:5", 1).is_loopback());
  CHECK_THROWS_WITH(Address::parse("localhost:70000", 1), Contains("port"));
  CHECK(Address::parse("http://127.0.0.1:80/", 1).text() == "127.0.0.1:80");
  CHECK_THROWS_WITH(Address::parse("ftp://localhost/", 1), Contains("HOST:PORT"));
}

TEST_CASE("spare ports lie above the system's own and srun's", "[wire]") {
  CHECK(std::ranges::min(spare_ports(60999)) > 63000);
  CHECK_THAT(spare_ports(65533), Catch::Matchers::UnorderedEquals(std::vector<std::uint16_t>{65534, 65535}));
  CHECK(spare_ports(65535).empty());
}

TEST_CASE("a listener gets the system's choice when no spare port is free, and a given port or none", "[wire]") {
  std::vector<std::uint16_t> tried;
  const auto only_automatic = [&](const Address& address) {
    tried.push_back(address.port);
    if (address.port != 0) throw std::runtime_error("taken");
  };
  CHECK_THROWS_WITH(listen_on(Address{.port = 99}, only_automatic), "taken");
  CHECK(std::exchange(tried, {}) == std::vector<std::uint16_t>{99});
  listen_on(Address{}, only_automatic);
  CHECK(tried.size() == spare_ports(PortRange::automatic().last).size() + 1);
  CHECK(tried.back() == 0);
}

}  // namespace
}  // namespace waitline::test
