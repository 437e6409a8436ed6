#include <mutex>
#include <thread>

#include "collectors/probe/turn_lock.hpp"
#include "tests/support/catch.hpp"
#include "wire/ring/handover.hpp"
#include "wire/ring/reader.hpp"
#include "wire/ring/writer.hpp"

namespace waitline::ring {
namespace {

using Catch::Matchers::Contains;

/// The writer uses the reader's own mapping, since ThreadSanitizer knows memory by its address.
struct TestRing {
  explicit TestRing(std::uint32_t records) : reader(make(records, file)), writer(header(), records) {}

  static int make(std::uint32_t records, FileDescriptor& file) {
    Header* header = create(records, file);
    header->identity.ranks = 1;
    munmap(header, size_in_bytes(records));
    return file.get();
  }

  Header& header() { return const_cast<Header&>(reader.header()); }

  void write_call(std::uint64_t number, std::uint64_t records) {
    for (; records > 0; --records) writer.append() = {.enter = Ticks{number}, .exit = Ticks{~number}};
    writer.commit();
  }

  std::vector<Record> read(std::uint64_t most = 1000) {
    std::vector<Record> records;
    reader.read(most, [&](const Record& record) { records.push_back(record); });
    return records;
  }

  FileDescriptor file;
  Reader reader;
  Writer writer;
};

TEST_CASE("a full ring drops whole calls, counts them, and marks the gap", "[wire][ring]") {
  TestRing ring(64);
  for (std::uint64_t call = 0; call < 30; ++call) ring.write_call(call, 3);
  CHECK(ring.header().dropped == 27);
  CHECK(ring.read(10).size() == 10);
  ring.write_call(30, 1);
  CHECK(ring.header().dropped == 28);  // it waits for half the ring
  CHECK(ring.read().size() == 53);
  ring.write_call(31, 2);
  const std::vector<Record> records = ring.read();
  REQUIRE(records.size() == 3);
  CHECK(records[0].kind == EventKind::kGap);
  CHECK_FALSE(records[1].has(kLastOfCall));
  CHECK(records[2].has(kLastOfCall));
}

TEST_CASE("a reader beside a writer sees every record whole and in order, or counted as dropped", "[wire][ring]") {
  constexpr std::uint64_t kCalls = 100'000;
  TestRing ring(256);
  std::atomic<bool> done = false;
  std::thread probe([&] {
    ThreadSlot& slot = ring.header().threads[0];
    for (std::uint64_t call = 1; call <= kCalls; ++call) {
      ring.write_call(call, 2);
      publish(slot, [&] {
        slot.since.store(Ticks{call}, std::memory_order_release);
        slot.ticks_in_mpi.store(call, std::memory_order_release);
      });
      if (call % 200 == 0) std::this_thread::yield();
    }
    done = true;
  });
  std::uint64_t seen = 0;
  std::uint64_t faults = 0;
  std::uint64_t expected = 1;  // or 0 after a gap
  while (!done || ring.reader.backlog() > 0) {
    for (const Record& record : ring.read()) {
      const std::uint64_t call = raw(record.enter);
      if (record.kind != EventKind::kGap) {
        ++seen;
        if (raw(record.exit) != ~call || (expected != 0 && call != expected)) ++faults;
      }
      expected = record.kind == EventKind::kGap ? 0 : call + (record.has(kLastOfCall) ? 1 : 0);
    }
    if (const auto view = ring.reader.thread(0); view && raw(view->since) != view->ticks_in_mpi) ++faults;
  }
  probe.join();
  CHECK(faults == 0);
  CHECK(seen + ring.header().dropped == 2 * kCalls);
}

TEST_CASE("threads that take turns get times in the order of their turns", "[wire][ring]") {
  const TickSource clock = GENERATE(TickSource::kCycleCounter, TickSource::kMonotonic);
  probe::TurnLock lock;
  lock.enable();
  std::vector<Ticks> stamps;
  const auto take_turns = [&] {
    for (int turn = 0; turn < 100'000; ++turn) {
      const std::scoped_lock held(lock);
      stamps.push_back(lock.stamp(clock));
    }
  };
  std::size_t alone = 0;
  std::thread other([&] {
    lock.share();
    {
      const std::scoped_lock held(lock);
      alone = stamps.size();
    }
    take_turns();
  });
  take_turns();
  other.join();
  CHECK(stamps.size() == 200'000);
  CHECK(std::ranges::is_sorted(stamps));
  CHECK(std::ranges::adjacent_find(std::span(stamps).subspan(alone)) == std::span(stamps).subspan(alone).end());
}

TEST_CASE("a corrupt ring is read within its bounds", "[wire][ring]") {
  TestRing ring(64);
  ring.header().head = 1000;
  ring.header().path_count = 0xffffffff;
  ring.header().paths[0].depth = 1000;
  ring.header().call_names[0].fill('x');
  CHECK(ring.reader.corrupt());
  CHECK(ring.read().empty());
  CHECK_FALSE(ring.reader.path(PathIndex{kMaxCalls}));
  CHECK_FALSE(ring.reader.path(PathIndex{0xffffffff}));
  CHECK(ring.reader.call_name(0).size() == 48);
}

TEST_CASE("what is not a ring of this version is refused with the cause", "[wire][ring]") {
  const FileDescriptor unsealed(memfd_create("other", 0));
  CHECK_THROWS_WITH(Reader(unsealed.get()), Contains("not sealed"));
  TestRing ring(64);
  ring.header().identity.records = 1U << 20U;
  CHECK_THROWS_WITH(Reader(ring.file.get()), Contains("wrong size"));
  ring.header().identity.version = 99;
  CHECK_THROWS_WITH(Reader(ring.file.get()), Contains("version 99"));
}

}  // namespace
}  // namespace waitline::ring
