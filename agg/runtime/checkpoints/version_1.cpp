// Version 1 has no names or tags: numbers follow each other, little-endian, and a list or text follows its length.
#include "agg/runtime/checkpoints/version_1.hpp"

#include <capnp/message.h>

#include <bit>
#include <charconv>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace waitline::stored {
namespace {

using capnp::List;
using capnp::Orphanage;

constexpr std::uint8_t kFirstKernelReason = 6;
constexpr std::uint8_t kFirstHangReason = 11;
constexpr std::uint8_t kKernelJob = 1;

class Input {
 public:
  explicit Input(std::string_view bytes) : bytes_(bytes) {}

  std::string_view skip(std::size_t size) {
    if (size > bytes_.size()) throw std::runtime_error("the data is cut short");
    return std::exchange(bytes_, bytes_.substr(size)).substr(0, size);
  }

  template <class Number>
  Number number() {
    Number value{};
    skip(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  std::int64_t i64() { return number<std::int64_t>(); }
  std::uint64_t u64() { return number<std::uint64_t>(); }
  std::uint32_t u32() { return number<std::uint32_t>(); }
  std::uint16_t u16() { return number<std::uint16_t>(); }
  std::uint8_t u8() { return number<std::uint8_t>(); }
  float f32() { return number<float>(); }
  double f64() { return number<double>(); }
  bool flag() { return u8() != 0; }
  std::string text() { return std::string(skip(count())); }
  /// Before an optional value.
  bool is_present() { return !flag(); }

  unsigned count() { return checked(u64()); }
  unsigned short_count() { return checked(u32()); }
  /// A map from 64-bit keys, which loading makes anew.
  void skip_index(std::size_t value_bytes) { skip(short_count() * (8 + value_bytes)); }
  void expect_empty(int lists = 1) {
    for (; lists > 0; --lists) {
      if (count() != 0) throw std::runtime_error("a list that was always empty is not");
    }
  }

 private:
  /// Every element takes a byte, so a wrong count cannot make it allocate without bound.
  [[nodiscard]] unsigned checked(std::uint64_t count) const {
    if (count > bytes_.size()) throw std::runtime_error("a list is longer than its data");
    return static_cast<unsigned>(count);
  }

  std::string_view bytes_;
};

struct Version1 {
  static void read_all(Input& in, auto list) {
    for (auto element : list) read(in, element);
  }

  static void read_keyed(Input& in, auto list) {
    for (auto entry : list) {
      entry.setKey(in.u64());
      read(in, entry.initValue());
    }
  }

  static void read_numbers(Input& in, auto list) {
    for (unsigned index = 0; index < list.size(); ++index) list.set(index, in.number<decltype(list[0])>());
  }

  static void read(Input& in, Traffic::Builder out) {
    out.setMessages(in.u64());
    out.setBytes(in.u64());
  }

  static void read(Input& in, Losses::Builder out) {
    out.setDropped(in.u64());
    out.setUnmatched(in.u64());
    out.setIncomplete(in.u64());
    out.setSkipped(in.u64());
  }

  static void read(Input& in, Metrics::Builder out) {
    std::uint32_t present = in.u32();
    for (auto entry : out.initTimes(std::popcount(present))) {
      entry.setMetric(std::countr_zero(present));
      entry.setTime(in.i64());
      present &= present - 1;
    }
  }

  static void read(Input& in, SiteTotals::Builder out) {
    out.setCalls(in.u64());
    out.setTime(in.i64());
    read(in, out.initSent());
    out.setSentTo(in.u64());
    read(in, out.initMetrics());
  }

  static void read(Input& in, JobInfo::Builder out) {
    out.setKey(in.u64());
    out.setId(in.text());
    out.setProgram(in.text());
    out.setUser(in.text());
    out.setRanks(in.u32());
    out.setName(in.text());
    out.setSlurmJob(in.text());
    out.setSlurmStep(in.text());
    out.setSlurmArrayTask(in.text());
    out.setSlurmRestarts(in.u32());
  }

  static void read(Input& in, Plan::Builder out) {
    out.setJob(in.u64());
    out.setInstance(in.u64());
    out.setEpoch(in.u32());
    read_numbers(in, out.initOwners(in.count()));
  }

  static void read(Input& in, Source::Builder out) {
    out.setNode(in.text());
    read_numbers(in, out.initRanks(in.count()));
    if (in.is_present()) out.setClockUncertainty(in.i64());
    in.i64();  // a silence, always 0
    out.setSamplingProblem(in.text());
    out.setHeard(in.i64());
    out.setClosed(in.flag());
  }

  /// It was a sentence, which the first kind of note relays.
  static void read(Input& in, Note::Builder out) { out.setSubject(in.text()); }

  static void read(Input& in, RankStatus::Builder out) {
    out.setObserved(in.i64());
    out.setBegan(in.i64());
    out.setFrom(in.i64());
    out.setUntil(in.i64());
    out.setInMpi(in.i64());
    out.setDropped(in.u64());
    out.setFinalized(in.flag());
    out.setEnded(in.flag());
    out.setLag(in.i64());
    out.setQueued(in.i64());
    out.setBlocked(in.i64());
  }

  static void read(Input& in, HistoryCell::Builder out) {
    out.setKnown(in.i64());
    out.setInMpi(in.i64());
    out.setWaiting(in.i64());
  }

  static void read(Input& in, History::Builder out) {
    out.setGroups(in.u32());
    out.setLevel(in.u32());
    out.setFirst(in.i64());
    out.setIntervals(in.i64());
    read_all(in, out.initCells(in.count()));
  }

  static void read(Input& in, Totals::Builder out) {
    read_all(in, out.initByRank(in.count()));
    auto statuses = Orphanage::getForMessageContaining(out).newOrphan<List<Keyed<RankStatus>>>(in.count());
    unsigned seen = 0;
    for (unsigned rank = 0; rank < statuses.get().size(); ++rank) {
      if (!in.is_present()) continue;
      statuses.get()[seen].setKey(rank);
      read(in, statuses.get()[seen++].initValue());
    }
    statuses.truncate(seen);
    out.adoptStatuses(std::move(statuses));
    read_all(in, out.initMatrix(in.count()));
    read(in, out.initHistory());
    in.u64();  // how many were seen
    out.setAnalysed(in.u64());
    read(in, out.initTraffic());
    read(in, out.initLosses());
  }

  static void read(Input& in, Site::Builder out) {
    out.setId(in.u64());
    out.setParent(in.u64());
    out.setName(in.text());
    out.setFile(in.text());
    out.setLine(in.u32());
    out.setKind(in.u8());
  }

  static void read(Input& in, Stretch::Builder out) {
    out.setFrom(in.u64());
    out.setTo(in.u64());
  }

  static void read(Input& in, Place::Builder out) {
    out.setFunction(in.text());
    out.setFile(in.text());
    out.setLine(in.u32());
  }

  static void read_python(Input& in, Place::Builder out) {
    out.setFunction(in.text());
    out.setFile(in.text());
    out.setCell(in.u32());
    out.setLine(in.u32());
  }

  static void read(Input& in, StuckCall::Builder out) {
    read_numbers(in, out.initRanks(in.count()));
    out.setCall(in.text());
    read(in, out.initPlace());
    read_numbers(in, out.initWaitsFor(in.count()));
  }

  /// A place in a cell had "cell N" for its file.
  static void take_python_place(Place::Reader place, Place::Builder out) {
    const std::string_view file = place.getFile().cStr();
    std::uint32_t cell = 0;
    if (file.starts_with("cell ")) std::from_chars(file.begin() + 5, file.end(), cell);
    out.setFunction(place.getFunction());
    out.setFile(cell > 0 ? "" : place.getFile());
    out.setLine(place.getLine());
    out.setCell(cell);
  }

  /// Every finding had the fields of all kinds.
  static void read(Input& in, Finding::Builder out) {
    capnp::MallocMessageBuilder scratch;
    Hang::Builder hang = scratch.initRoot<Hang>();
    Bottleneck::Builder waits = hang.initWaits();
    out.setId(in.u32());
    out.setReason(in.u8());
    waits.setWait(in.u8());
    out.setActive(in.flag());
    out.setAppeared(in.i64());
    out.setLost(in.i64());
    waits.setShare(in.f64());
    read_numbers(in, waits.initCausing(in.count()));
    read_numbers(in, waits.initWaiting(in.count()));
    read(in, waits.initCause());
    waits.setCalledFrom(in.text());
    waits.setRegion(in.text());
    waits.setCauseIsStretch(in.flag());
    read(in, waits.initWhere());
    waits.setCall(in.text());
    waits.setInOtherCalls(in.flag());
    read_all(in, hang.initStuck(in.count()));
    ResourceUse::Builder use = out.initResource();
    use.setCell(in.u32());
    use.setAmount(in.f64());
    use.setAvailable(in.f64());
    if (const std::string caveat = in.text(); !caveat.empty()) out.initCaveat().setSubject(caveat);
    if (out.getReason() < kFirstKernelReason) {
      out.setBottleneck(waits);
    } else if (out.getReason() < kFirstHangReason) {
      take_python_place(waits.getWhere(), use.initPlace());
    } else {
      out.setHang(hang);
    }
  }

  static void read(Input& in, TrackedFinding::Builder out) {
    read(in, out.initFinding());
    out.setReason(in.u8());
    read_numbers(in, out.initOrigins(in.count()));
    out.setBooked(in.f64());
    out.setDescribedAtCost(in.f64());
    out.setAppeared(in.i64());
  }

  static void read(Input& in, Reading::Builder out) {
    out.setAt(in.i64());
    out.setCores(in.f32());
    out.setWorkerCores(in.f32());
    out.setAsleep(in.f32());
    out.setIoPerSecond(in.f32());
    out.setMemory(in.u64());
    out.setGpuUse(in.f32());
    out.setGpuMemory(in.u64());
  }

  static void read(Input& in, Usage::Builder out) {
    out.setCpu(in.i64());
    out.setRead(in.u64());
    out.setWritten(in.u64());
  }

  static void read(Input& in, HotSpot::Builder out) {
    read_python(in, out.initPlace());
    out.setTime(in.i64());
  }

  static void read(Input& in, Cell::Builder out) {
    out.setNumber(in.u32());
    out.setExecutionCount(in.u32());
    out.setState(in.u8());
    out.setSource(in.text());
    out.setBegan(in.i64());
    out.setTime(in.i64());
    read(in, out.initUsage());
    out.setPeakMemory(in.u64());
    read_all(in, out.initHot(in.count()));
    read_all(in, out.initHotLines(in.count()));
    read_all(in, out.initRegions(in.count()));
    read_numbers(in, out.initJobs(in.count()));
    in.expect_empty();  // the jobs' ids
  }

  static void read(Input& in, Kernel::Builder out) {
    out.setFate(in.u8());
    read(in, out.initReading());
    read(in, out.initUsage());
    for (auto place : out.initStack(in.count())) read_python(in, place);
    out.setRegion(in.text());
    out.setWorkers(in.u32());
    out.setCoresAvailable(in.f32());
    out.setMemoryLimit(in.u64());
    out.setMemoryLimitSource(in.text());
    out.setGpuMemoryTotal(in.u64());
    read_all(in, out.initReadings(in.count()));
    read_all(in, out.initCells(in.count()));
    read_all(in, out.initFindings(in.count()));
    out.setNextFinding(in.u32());
  }

  static void read(Input& in, Job::Builder out) {
    read(in, out.initInfo());
    out.setOpened(in.i64());
    if (in.is_present()) out.setEnded(in.i64());
    if (in.is_present()) read(in, out.initPlan());
    read_keyed(in, out.initSources(in.count()));
    read_all(in, out.initNotes(in.count()));
    read(in, out.initTotals());
    read_keyed(in, out.initSites(in.count()));
    read_keyed(in, out.initStretches(in.count()));
    read_keyed(in, out.initSiteTotals(in.count()));
    out.setHorizon(in.i64());
    out.setWindowBytes(in.u64());
    read_all(in, out.initFindings(in.count()));
    out.setNextFinding(in.u32());
    if (in.is_present()) read(in, out.initKernel());
    out.setMovedRanks(in.u64());
    out.setRecordings(in.u32());
    if (out.hasKernel()) out.getInfo().setKind(kKernelJob);
  }

  static void read(Input& in, Completion::Builder out) {
    out.setCall(in.u32());
    out.setPlace(in.u32());
  }

  static void read(Input& in, Half::Builder out) {
    out.setChannel(in.u64());
    out.setSum(in.u64());
    out.setBytes(in.u64());
    out.setEntered(in.i64());
    out.setRecorded(in.i64());
    read(in, out.initCompletion());
    out.setRequest(in.u32());
    out.setFlags(in.u8());
    out.setAfterGap(in.flag());
  }

  static void read(Input& in, Link::Builder out) {
    enum Holds : std::uint8_t { kNothing, kSend, kReceive };
    const std::uint8_t holds = in.u8();
    out.setNextSendSum(in.u64());
    out.setNextReceiveSum(in.u64());
    if (holds == kNothing) return;
    if (holds == kSend || holds == kReceive)
      return read_all(in, holds == kSend ? out.initSends(1) : out.initReceives(1));
    read_all(in, out.initSends(in.short_count()));
    read_all(in, out.initReceives(in.short_count()));
    read_all(in, out.initPassed(in.count()));
    out.setInStep(in.flag());
  }

  static void read(Input& in, Peer::Builder out) {
    out.setRank(in.u32());
    out.setNextPosition(in.u64());
    read(in, out.initIncoming());
    read(in, out.initOutgoing());
    read(in, out.initRecentlySent());
  }

  static void read(Input& in, OpenSend::Builder out) {
    read(in, out.initCompletion());
    out.setReceiver(in.u32());
    out.setPosted(in.i64());
  }

  static void read(Input& in, LargestWait::Builder out) {
    out.setWait(in.i64());
    out.setPlace(in.u32());
    out.setCulprit(in.u32());
    out.setCulpritEntered(in.i64());
  }

  static void read(Input& in, WaitingCall::Builder out) {
    out.setEnter(in.i64());
    out.setExit(in.i64());
    out.setSite(in.u64());
    read(in, out.initLateSender());
    read(in, out.initLateReceiver());
    out.setLateSendRecorded(in.i64());
    out.setOldestSendRecorded(in.i64());
    out.setOpenReceives(in.u32());
    out.setOpenSends(in.u32());
    out.setRole(in.u8());
    out.setThread(in.u8());
    out.setInReceiving(in.flag());
    out.setLostSender(in.flag());
  }

  static void read(Input& in, KeptWait::Builder out) {
    out.setSite(in.u64());
    out.setWait(in.i64());
    out.setSendRecorded(in.i64());
  }

  static void read(Input& in, EmptyPoll::Builder out) {
    out.setEnter(in.i64());
    out.setExit(in.i64());
    out.setSite(in.u64());
    out.setThread(in.u8());
  }

  static void read(Input& in, Polls::Builder out) { read_all(in, out.initAll(in.count())); }

  static void read(Input& in, MessageWaits::Builder out) {
    auto calls = out.initCalls(in.short_count());
    in.u32();  // how many are in use
    std::uint32_t unused = in.u32();
    std::vector<std::uint32_t> next_unused;
    for (auto call : calls) {
      read(in, call);
      next_unused.push_back(in.u32());
    }
    for (; unused < calls.size() && !calls[unused].getIsUnused(); unused = next_unused[unused])
      calls[unused].setIsUnused(true);
    read_numbers(in, out.initReceiving(in.short_count()));
    read_all(in, out.initKeptWaits(in.short_count()));
    out.setNewestKept(in.i64());
    read(in, out.initPolls());
    for (auto entry : out.initPollsBefore(in.count())) {
      entry.setKey(in.u32());
      read(in, entry.initValue());
    }
    out.setCurrent(in.u32());
    out.setNextPlace(in.u32());
  }

  static void read(Input& in, Step::Builder out) {
    out.setEnter(in.i64());
    out.setExit(in.i64());
    out.setWait(in.f32());
    out.setBefore(in.u16());
    out.setCall(in.u16());
  }

  static void read(Input& in, Wait::Builder out) {
    out.setBegin(in.i64());
    out.setLength(in.i64());
    out.setCulpritEntered(in.i64());
    out.setCulprit(in.u32());
    out.setMetric(in.u8());
  }

  static void read(Input& in, Meeting::Builder out) {
    out.setBegin(in.i64());
    out.setComm(in.u64());
  }

  static void read(Input& in, LastSync::Builder out) {
    out.setWith(in.u64());
    out.setStep(in.u64());
  }

  static void read(Input& in, Path::Builder out) {
    out.setSite(in.u64());
    out.setTime(in.i64());
    out.setOverlap(in.i64());
  }

  static void read(Input& in, Timeline::Builder out) {
    read_all(in, out.initSteps(in.count()));
    out.setForgotten(in.u64());
    read_all(in, out.initWaits(in.count()));
    read_all(in, out.initMeetings(in.count()));
    read_all(in, out.initLastExchanges(in.short_count()));
    read_all(in, out.initLastMeetings(in.count()));
    out.setInitialised(in.i64());
    out.setFinalized(in.i64());
    out.setCharted(in.i64());
    read_all(in, out.initPaths(in.count()));
    in.skip_index(2);
    in.skip_index(4);
    out.setRegion(in.u64());
    out.setLandmark(in.u64());
    out.setStart(in.i64());
    out.setLastExit(in.i64());
    out.setRequestsOpen(in.flag());
    out.setInterrupted(in.flag());
  }

  static void read(Input& in, Rank::Builder out) {
    out.setRank(in.u32());
    read(in, out.initWaits());
    read_all(in, out.initPeers(in.count()));
    in.skip_index(4);
    read_keyed(in, out.initOpenSends(in.short_count()));
    read_keyed(in, out.initHeld(in.short_count()));
    out.setNextPosition(in.u64());
    in.u64();  // how many halves wait
    out.setRecentEvents(in.u64());
    read_all(in, out.initTimelines(1));
    out.setObserved(in.i64());
  }

  static void read(Input& in, CollectiveEntry::Builder out) {
    out.setComm(in.u64());
    out.setSequence(in.u32());
    out.setBegin(in.i64());
    out.setEnd(in.i64());
    out.setRank(in.u32());
    out.setMember(in.u32());
    out.setFlags(in.u8());
    out.setSite(in.u64());
    out.setWaitsFrom(in.i64());
    out.setSize(in.u32());
    out.setRole(in.u8());
    out.setIsRoot(in.flag());
    out.setHasAllRanks(in.flag());
    out.setThread(in.u8());
  }

  /// The step before a checkpoint had emptied its lists.
  static void read(Input& in, Ledger::Builder out) {
    read_keyed(in, out.initByRank(in.count()));
    read_keyed(in, out.initBySite(in.short_count()));
    in.expect_empty(3);  // statuses, edges and loads
    out.setAnalysed(in.u64());
    in.skip(16);  // counts of sends
    read(in, out.initMatched());
    read(in, out.initLosses());
    in.expect_empty(4);  // stretches, costs, effects and observations
    in.skip(24);         // the shape of a history
    in.expect_empty();
    out.setBlameBytes(in.u64());
  }

  static void read(Input& in, Root::Builder out) {
    out.setPath(in.u64());
    out.setLocation(in.u32());
    out.setShare(in.f32());
  }

  static void read(Input& in, RootCauses::Builder out) {
    read_all(in, out.initRoots(in.count()));
    out.setPathBooked(in.i64());
  }

  static void read(Input& in, Shard::Builder out) {
    read_all(in, out.initRanks(in.count()));
    read_all(in, out.initEntries(in.count()));
    read(in, out.initLedger());
    read(in, out.initRootCauses());
  }

  static void read(Input& in, Part::Builder out) {
    read_keyed(in, out.initJobs(in.count()));
    read_keyed(in, out.initShards(in.count()));
  }
};

}  // namespace

void read_version_1(std::string_view bytes, Part::Builder out) {
  Input in(bytes);
  Version1::read(in, out);
}

}  // namespace waitline::stored
